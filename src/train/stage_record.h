/* The `stages` of a training job's summary, which say what the tasks in its trace were. A span's
 * family leads to its stage and member, and its task's number to the shard and the fold. */
#ifndef COVEY_TRAIN_STAGE_RECORD_H
#define COVEY_TRAIN_STAGE_RECORD_H

#include "src/job/job.h"
#include "src/train/member_list.h"

/* Begins the stage that the calls below add to. It is named by the first word of `activity`. */
covey_status stage_record_begin(job_lead *job, const char *activity, covey_error *error);

covey_status stage_record_family(job_lead *job, uint32_t family, const listed_member *member,
                                 covey_error *error);

/* Call for each of the pool's tasks, in order. */
covey_status stage_record_task(job_lead *job, const listed_fit *fit, covey_error *error);

#endif
