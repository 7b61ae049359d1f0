/* Lets all the ranks of a job parse the CSV file that its root reads, as tasks on the pool. Each
 * rank reads its ranges from the file, and the root takes the results in order. */
#ifndef COVEY_JOB_SHARED_PARSING_H
#define COVEY_JOB_SHARED_PARSING_H

#include "src/job/job.h"
#include "src/table/read/csv_range.h"

/* Zeroed on every rank. */
typedef struct {
    file source; /* closed on a rank that doesn't see the root's file */

    /* The root's. */
    job_lead *job;
    range_helpers helpers;
} shared_parsing;

/* For the job's table, with a shared_parsing as its state. */
extern const stage_kind shared_parsing_stage;

/* On the root: the job's options for reading, with its ranks as helpers. Preparing a table with
 * them sets the ranks up, once for each large CSV file. */
read_options shared_parsing_offer(shared_parsing *self, job_lead *job);

#endif
