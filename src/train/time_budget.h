/* Keeping to --time-limit. Predictions choose the members, and deadlines make up for their errors:
 * a fit that overruns its allowance ends with the model that it has so far. */
#ifndef COVEY_TRAIN_TIME_BUDGET_H
#define COVEY_TRAIN_TIME_BUDGET_H

#include "src/job/job.h"
#include "src/train/member_list.h"

/* On the context's clock. Both are infinite without a limit. */
typedef struct {
    double pooled_deadline; /* leaves the distributed members their time */
    double deadline;        /* of all fits; leaves time to combine them and write the model */
} time_budget;

/* The fits that can run at once. */
double time_budget_slots(const job_lead *job);

/* For a list that has this share of the time that is left. */
time_budget time_budget_of(const job_lead *job, const member_list *list, double share);

/* The same, after dropping the members that don't fit, the least useful first. The first of each
 * output always stays, and its estimates shrink to the time that it will get. */
covey_status time_budget_choose_members(time_budget *budget, const job_lead *job, member_list *list,
                                        double share, covey_error *error);

/* The seconds that a task of `predicted` seconds may take, when `left` remain until the deadline
 * and all unfinished tasks are expected to end in `needed`. */
double time_budget_allowance(double predicted, double needed, double left, double tasks_per_rank);

/* What a task gets even after the deadline: nothing, unless cutting it would ruin a member and save
 * next to no time. `unshrunk` is its predicted time without any limit. */
double time_budget_least_allowance(double unshrunk, double tasks_per_rank);

#endif
