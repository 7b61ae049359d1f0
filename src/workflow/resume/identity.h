/* What the result of a fit depends on: two fits with equal identities and keys give equal bytes.
 * Names and times of files, ranks, threads, the schedule and the time limit have no part in it. */
#ifndef COVEY_WORKFLOW_RESUME_IDENTITY_H
#define COVEY_WORKFLOW_RESUME_IDENTITY_H

#include "src/workflow/roster.h"

/* What all fits of a job share, as hashes. They are apart so that a message can name the one that
 * changed. */
typedef struct {
    uint64_t release, table, design, hold_out;
} job_identity;

/* Reads the tables through, unless they have stored checksums. */
covey_status job_identify(const training_data *data, job_identity *identity, covey_error *error);

/* Such as "another table", or NULL if they are equal. */
const char *job_identity_difference(const job_identity *identity, const job_identity *other);

/* What is particular to one fit. `learner` is a hash of the member and of its learner version. */
typedef struct {
    uint64_t shard, fold, seed, learner;
} fit_key;

fit_key fit_key_of(const fit_order *order);

#endif
