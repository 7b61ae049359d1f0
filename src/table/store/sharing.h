/* Work on a table that other ranks can do for its owner, who alone decides and reports.
 *
 * A *pass* is a list of tasks, whose results the owner takes in order. The bulk stays in files. A
 * task may run twice, anywhere and at any later time, so it writes only to a slot that its own
 * order has reserved, or to pages of a target that get the same bytes from every copy.
 */
#ifndef COVEY_TABLE_STORE_SHARING_H
#define COVEY_TABLE_STORE_SHARING_H

#include "src/base/control.h"
#include "src/table/store/spill.h"

typedef struct {
    const file *source, *scratch, *target;
    cursor common, order; /* both aligned to 8 */
    buffer *result;       /* empty */
    task_control *control;
    void *job; /* what the job keeps on this rank */
} shared_task;

/* Safe from several threads. */
typedef covey_status (*shared_function)(const shared_task *task, covey_error *error);

typedef struct {
    shared_function run;
    size_t count;
    void *job;
    buffer common; /* to all tasks; taken by the calls below */

    spill *parked;
    const file *source;    /* to read; may be NULL */
    const file *target;    /* to write; may be NULL */
    uint64_t target_bytes; /* its final size */
    bool target_is_kept;   /* it is no scratch file */

    size_t owner_bytes; /* the memory that the owner's process needs without the tasks */
    size_t task_bytes;  /* about the most that a task takes, or its result */

    /* The most that a healthy rank should need for a task, if they are too few or too unlike to
     * tell a late one by the others. Otherwise 0. */
    double usual_seconds;

    /* May be called at any time, and again for each further copy of a task. */
    void (*order)(void *user, size_t task, buffer *order);
    covey_status (*take)(void *user, size_t task, cursor result, covey_error *error);
    void *user;
} shared_pass;

typedef struct table_helpers {
    /* Runs all of the pass, or else none and leaves `*has_run` false. */
    covey_status (*run)(void *user, const shared_pass *pass, bool *has_run, covey_error *error);

    /* Makes a temporary file that the helpers can open. Only one may exist at a time. */
    covey_status (*create_scratch)(void *user, file *scratch, covey_error *error);
    void *user;
    size_t task_bytes; /* of text or cells for each task; 0 to suit the table */
} table_helpers;

/* For work that its owner does better by other means if there is no help. `helpers` may be NULL. */
covey_status pass_offer(const table_helpers *helpers, shared_pass *pass, bool *has_run,
                        covey_error *error);

/* Runs the pass on this thread, if it has one task or no help. */
covey_status pass_run(const table_helpers *helpers, shared_pass *pass, const stop_source *stop,
                      covey_error *error);

/* Orders one task and runs it on this thread. */
covey_status pass_run_task(const shared_pass *pass, size_t task, buffer *result,
                           covey_error *error);

/* Writes the whole pages among these bytes of the task's target. The rest goes into its result, for
 * pass_write_edges(), since two clients of NFS that write into one page undo each other's work. */
covey_status task_write_pages(const shared_task *task, uint64_t offset, const void *bytes,
                              size_t size, covey_error *error);
covey_status pass_write_edges(const file *target, cursor result, covey_error *error);

#endif
