/* What a training job needs on a rank, and how the rank divides its limit. docs/planning.md gives
 * the rules. None of this may affect the model. */
#ifndef COVEY_TRAIN_MEMORY_BUDGET_H
#define COVEY_TRAIN_MEMORY_BUDGET_H

#include "src/base/memory_limit.h"
#include "src/job/options.h"
#include "src/train/member_list.h"

/* In bytes, and the same whatever the limit. */
typedef struct {
    double standing;      /* on every rank throughout: the process and the hold-out */
    double levels;        /* the part of that which the levels of categories take */
    double shard, shards; /* one shard with its labels, and all of them */
    double fit;           /* the most that a fit works in, beside its shard */
    double copy;          /* the most that a fit adds if it copies its shard */
    double stacked;       /* the stackers' table */
    double distributed, distributed_table; /* on every rank, and to be divided among them */
    double distributed_vector; /* a gradient, which each thread and each peer's answer adds */
    double spillable, distributed_spillable; /* of a pooled fit, and divided among the ranks */

    double leading;   /* on the root throughout: the member list, and results on their way in */
    double labelling; /* on the root, before the fits */
    double ending;    /* on the root, after them */
    size_t hungriest; /* the member of the largest fit */
} memory_needs;

/* What a fit with an estimate works in, without a copy of its shard. */
size_t memory_of_fit(const training_data *data, const member_list *list, const listed_fit *fit);

/* For a member list with estimates. */
memory_needs memory_needs_of(const training_data *data, const member_list *list,
                             const covey_options *options);

/* The share of the table that a rank reads for a member with span=all. */
double memory_distributed_share(const covey_options *options, size_t ranks);

/* What a rank must hold for the distributed members. */
double memory_distributed_bytes(const memory_needs *needs, const covey_options *options,
                                size_t ranks, size_t threads);

/* Fails with the amount needed, and the way out, if the options give a limit that is too small. */
covey_status memory_check(const memory_needs *needs, const member_list *list,
                          const covey_options *options, size_t ranks, size_t threads,
                          covey_error *error);

/* What the root may keep of results under this limit. */
double memory_result_room(double limit);

typedef struct {
    size_t limit, threads;
    bool is_root, is_alone; /* on its node */
} rank_means;

typedef struct {
    size_t results; /* on the root; any beyond this go to a scratch file */
    size_t cache, fits;
    size_t slots;  /* how many of the largest fits run at once */
    bool may_copy; /* fits may copy their shard */
    size_t spare;  /* for each fit, of what it could spill */
    double room;   /* the cache, the fits and their copies together */
} memory_budget;

/* A limit that is too small gives the budget of one shard and one fit. */
memory_budget memory_divide(const memory_needs *needs, rank_means rank);

#endif
