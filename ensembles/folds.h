/* Which rows are held out of which fit. Everything here is a pure function of the seed and the
 * data, and the rows of a group always stay together. */
#ifndef COVEY_ENSEMBLES_FOLDS_H
#define COVEY_ENSEMBLES_FOLDS_H

#include "ensembles/labels.h"

enum { FOLD_LIMIT = 1000, NEVER_HELD_OUT = UINT16_MAX, HOLD_OUT_ROWS = 100000 };

/* Beside a global hold-out, a fit of this fold learns from all rows. */
enum { REFIT_FOLD = 1 };

typedef struct {
    size_t count;         /* of fits that each member gets: at least one */
    const uint16_t *fold; /* for each row of the shard, the fit that holds it out */
} fold_plan;

/* Deals the usable rows into `wanted` stratified folds, or into fewer if there are fewer rows or
 * groups than that. No fold is empty. With one fold, nothing is held out. */
covey_status folds_assign(const shard_labels *labels, objective goal, size_t wanted, arena *memory,
                          fold_plan *plan, covey_error *error);

/* Sets `newest_bin` in a design that has its time column. An earlier model's bins put all later
 * times into one. Where that has most of the rows, they are held out at random. */
covey_status folds_find_newest(training_design *design, const prepared_table *table,
                               const char *source, bool has_earlier_bins, covey_error *error);

/* One fit, which holds out the shard's part of the global hold-out. That is about a tenth of the
 * table, up to about HOLD_OUT_ROWS; or with --time about the newest fifth. */
covey_status folds_around_hold_out(const training_design *design, const shard_labels *labels,
                                   arena *memory, fold_plan *plan, covey_error *error);

/* Appends the rows of the global hold-out to `chosen`, as shard_row, in ascending order: the
 * argument of table_prepare_subset(). A table of a few groups may give none. */
covey_status folds_list_hold_out(const training_design *design, const prepared_table *table,
                                 const char *source, buffer *chosen, covey_error *error);

/* Those of one shard. */
covey_status folds_list_shard_hold_out(const training_design *design, const prepared_table *table,
                                       size_t shard, const char *source, buffer *chosen,
                                       covey_error *error);

/* The usable rows of a shard, ascending, as one fit sees them. */
typedef struct {
    const uint32_t *training, *held_out;
    size_t training_count, held_out_count;
} fold_rows;

covey_status folds_split(const fold_plan *plan, const shard_labels *labels, size_t fold,
                         arena *memory, fold_rows *split, covey_error *error);

#endif
