/* Lets all the ranks of a job run the passes of src/table/store/sharing.h, as tasks on the pool. */
#ifndef COVEY_JOB_SHARED_PASSES_H
#define COVEY_JOB_SHARED_PASSES_H

#include "src/job/job.h"
#include "src/table/store/sharing.h"

/* Set the first two on every rank, and zero the rest. */
typedef struct {
    const shared_function *own; /* the job's functions beside the table's, up to a NULL; or NULL */
    void *state;                /* the `job` of their tasks */

    shared_function run; /* NULL on a rank that doesn't see the root's files */
    file source, scratch, target;
    bool target_is_kept;
    buffer common;

    /* The root's. */
    job_lead *job;
    table_helpers helpers;
    bool has_noted;
} shared_passes;

/* For the job's table, with a shared_passes as its state. Each pass sets the ranks up anew. */
extern const stage_kind shared_passes_stage;

/* On the root, which claims its destination before they are used. NULL if it is a lone thread. */
const table_helpers *shared_passes_offer(shared_passes *self, job_lead *job);

/* A name may lead to another file on another node, or by the time that a frozen rank wakes. So the
 * root puts a new token into a file that others are to write, and they join it only if that is
 * there.
 */
uint64_t shared_token(void);
bool shared_join(file *joined, const char *path, uint64_t offset, uint64_t token);

#endif
