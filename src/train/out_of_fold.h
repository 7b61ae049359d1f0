/* The ensemble's predictions for the training rows, each from the fits that held it out. */
#ifndef COVEY_TRAIN_OUT_OF_FOLD_H
#define COVEY_TRAIN_OUT_OF_FOLD_H

#include "ensembles/model.h"
#include "src/job/job.h"
#include "src/train/member_list.h"

/* A zeroed one is empty. */
typedef struct {
    arena memory;
    buffer hold_out; /* of shard_row: the rows that have outputs, unless there are folds */
    double *outputs; /* the members' weighted sums, as inference_finish_row() takes them */
} out_of_fold;

/* Once the members are listed: refuses --oof if the job holds none of its rows out. */
covey_status out_of_fold_check(const job_lead *job, const training_data *data,
                               const member_list *list, covey_error *error);

/* Sums the members by their weights, if the options ask for it and that is not done yet. */
covey_status out_of_fold_gather(out_of_fold *self, const job_lead *job, const training_data *data,
                                const member_list *list, covey_error *error);

/* Gives what was gathered to the file and the receiver, in input order. */
covey_status out_of_fold_deliver(out_of_fold *self, const job_lead *job, const training_data *data,
                                 const covey_model *model, covey_error *error);

void out_of_fold_release(out_of_fold *self);

#endif
