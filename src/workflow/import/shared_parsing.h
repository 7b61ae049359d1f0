/* Lets all the ranks of a job parse the CSV file that its root reads, as tasks on the pool. Each
 * rank reads its ranges from the file, and the root takes the results in order. */
#ifndef COVEY_WORKFLOW_IMPORT_SHARED_PARSING_H
#define COVEY_WORKFLOW_IMPORT_SHARED_PARSING_H

#include "src/table/csv_range.h"
#include "src/workflow/lead.h"

/* Zeroed on every rank. */
typedef struct {
    file source;

    /* The root's. */
    job_lead *job;
    const char *path;
    range_helpers helpers;
} shared_parsing;

/* On the root: `reading`, with the job's ranks as helpers for `table` if there are any. Reading a
 * large CSV with these options briefs the crew, whose handlers must then be the two below. */
read_options shared_parsing_offer(shared_parsing *self, job_lead *job, const covey_table *table,
                                  read_options reading);

/* job_handlers whose state is a shared_parsing. */
covey_status shared_parsing_brief(void *state, cursor briefing, buffer *reply, covey_error *error);
covey_status shared_parsing_run(void *state, const task_call *call, covey_error *error);

void shared_parsing_release(shared_parsing *self);

#endif
