/* Weighing some members by their outputs for the rows that they held out, on any rank. */
#ifndef COVEY_TRAIN_WEIGHING_H
#define COVEY_TRAIN_WEIGHING_H

#include "ensembles/combiner.h"
#include "src/train/member_list.h"

/* Gives the outputs of the member's fits for the rows that they held out: with folds those of all
 * shards, one after another, and otherwise those of the hold-out. They may live in `memory`. */
covey_status assemble_out_of_fold(const training_data *data, const member_list *list,
                                  const listed_member *member, arena *memory, const float **outputs,
                                  covey_error *error);

/* The arrays of `combined` follow the order of `candidates`, and live in `memory`. `*offset` is set
 * if their output is a quantile. With helpers, it ends the stage in force. */
covey_status weighing_combine(const training_data *data, const member_list *list,
                              listed_member *const *candidates, size_t count, arena *memory,
                              combination *combined, double *offset, covey_error *error);

/* Its shared_function, whose `job` is the rank's training_data. */
covey_status weighing_run(const shared_task *task, covey_error *error);

#endif
