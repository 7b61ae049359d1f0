/* Members with span=all: the stage of a training job in which all ranks train one model at a time.
 * The root runs the optimiser on its main thread, and each of its steps is a round on the crew. */
#ifndef COVEY_WORKFLOW_SPANNING_SPANNING_H
#define COVEY_WORKFLOW_SPANNING_SPANNING_H

#include "src/workflow/roster.h"
#include "src/workflow/spanning/method.h"

/* Refuses members that can't be trained as they ask, before anything is trained. */
covey_status spanning_check(const job_lead *job, const training_data *data, const preset *members,
                            covey_error *error);

/* The job's handlers call these for every briefing after the first, and for the tasks that follow.
 */
covey_status spanning_take_briefing(spanning_rank *self, cursor briefing, buffer *reply,
                                    covey_error *error);
covey_status spanning_run(spanning_rank *self, const task_call *call, covey_error *error);

/* Not while a task runs. */
void spanning_release(spanning_rank *self);

/* Trains the member behind one of the roster's fits, and writes what fit_task_run() would. */
covey_status spanning_fit(spanning_lead *lead, const roster *list, size_t fit, buffer *result,
                          covey_error *error);

#endif
