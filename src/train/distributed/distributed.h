/* Members with span=all: the stage of a training job in which all ranks train one model at a time.
 * The root leads each on its main thread, step by step. */
#ifndef COVEY_TRAIN_DISTRIBUTED_DISTRIBUTED_H
#define COVEY_TRAIN_DISTRIBUTED_DISTRIBUTED_H

#include "src/train/distributed/method.h"
#include "src/train/member_list.h"

/* Refuses members that can't be trained as they ask, before anything is trained. */
covey_status distributed_check(const job_lead *job, const training_data *data,
                               const preset *members, covey_error *error);

enum { DISTRIBUTED_STAGE_COUNT = 5 };

/* Fills that many rows of the job's table. */
void distributed_list_stages(distributed_rank *self, job_stage *rows);

/* Trains the member behind one of the list's fits, and writes what fit_task_run() would. */
covey_status distributed_fit(distributed_root *lead, const member_list *list, size_t fit,
                             buffer *result, covey_error *error);

#endif
