/* Lets all the ranks of a job parse the CSV file that its root reads, as tasks on the pool. Each
 * rank reads its ranges from the file, and the root takes the results in order. */
#ifndef COVEY_JOB_SHARED_PARSING_H
#define COVEY_JOB_SHARED_PARSING_H

#include "src/job/job.h"
#include "src/table/read/csv_range.h"

/* Zeroed on every rank. */
typedef struct {
    job_handlers others;
    bool is_set_up; /* the latest setup was ours */
    file source;    /* closed on a rank that doesn't see the root's file */

    /* The root's. */
    job_lead *job;
    const char *path;
    range_helpers helpers;
} shared_parsing;

/* On every rank: the handlers to run the job with. They parse, and pass all other setups and
 * tasks on to `others`, which may be zeroed in a job that has none. */
job_handlers shared_parsing_handlers(shared_parsing *self, job_handlers others);

/* On the root: the job's options for reading, with its ranks as helpers for `table`. Preparing a
 * large CSV file with them sets the ranks up. */
read_options shared_parsing_offer(shared_parsing *self, job_lead *job, const covey_table *table);

void shared_parsing_release(shared_parsing *self);

#endif
