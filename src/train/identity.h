/* What a fit is asked to do: two fits with equal identities and keys can stand in for each other,
 * and within a release they give equal bytes. Names and times of files, ranks, threads, the
 * schedule and the time limit have no part in it.
 *
 * Nor has the release, so that an upgrade loses no work. These hashes, and which rows each fold
 * holds out, are therefore part of the journal's format. */
#ifndef COVEY_TRAIN_IDENTITY_H
#define COVEY_TRAIN_IDENTITY_H

#include "src/train/member_list.h"

/* What all fits of a job share, as hashes. They are apart so that a message can name the one that
 * changed. */
typedef struct {
    uint64_t table, design, hold_out;
} job_identity;

/* Reads the tables through, unless they have stored checksums. */
covey_status job_identify(const training_data *data, job_identity *identity, covey_error *error);

/* Such as "another table", or NULL if they are equal. */
const char *job_identity_difference(const job_identity *identity, const job_identity *other);

/* What is particular to one fit. `member` is a hash of the member as spelled. */
typedef struct {
    uint64_t shard, fold, seed, member;
} fit_key;

fit_key fit_key_of(const fit_order *order);

#endif
