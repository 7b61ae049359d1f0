#include "src/job/shared_passes.h"

#include "src/base/random.h"
#include "src/job/pass_policy.h"
#include "src/runtime/pool.h"
#include "src/table/read/csv_range.h"
#include "src/table/read/scan.h"
#include "src/table/store/storage_block.h"

#include <errno.h>
#include <malloc.h>
#include <unistd.h>

/* Results wait on the root while an earlier one is late, so only so many tasks may be under way. */
enum { TASKS_AHEAD_PER_THREAD = 16 };

static const shared_function table_functions[] = {csv_range_parse, scan_run, storage_block_run};

static shared_function function_at(const shared_passes *self, size_t index)
{
    size_t count = COUNT_OF(table_functions);
    return index < count ? table_functions[index] : self->own ? self->own[index - count] : NULL;
}

/* A set-up is this, and the paths of the scratch file, the source and the target. */
typedef struct {
    uint64_t function, token;
    spill_extent common;
    uint64_t in_scratch, in_target; /* where the token is */
    file_stamp source;
    bool target_is_kept;
} pass_setup;

uint64_t shared_token(void)
{
    return random_derive((uint64_t)(clock_now() * 1e9), (uint64_t)getpid()) | 1;
}

bool shared_join(file *joined, const char *path, uint64_t offset, uint64_t token)
{
    uint64_t found;
    return file_join(joined, path, NULL) == COVEY_OK &&
           file_read(joined, offset, &found, sizeof found, NULL) == COVEY_OK && found == token;
}

static bool open_files(shared_passes *self, const pass_setup *head, cursor paths)
{
    const char *scratch = cursor_string(&paths), *source = cursor_string(&paths);
    const char *target = cursor_string(&paths);
    void *common = buffer_extend(&self->common, head->common.size, 1);
    return common && shared_join(&self->scratch, scratch, head->in_scratch, head->token) &&
           file_read(&self->scratch, head->common.offset, common, head->common.size, NULL) ==
               COVEY_OK &&
           (!*source || (file_open(&self->source, source, NULL) == COVEY_OK &&
                         stamps_agree(head->source, self->source.stamp))) &&
           (!*target || shared_join(&self->target, target, head->in_target, head->token));
}

/* Only the root has to see a table, so a rank that doesn't is no failure: it replies with a mark.
 */
static covey_status join_pass(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)error;
    shared_passes *self = state;
    pass_setup head;
    cursor_copy(&setup, &head, sizeof head);
    self->target_is_kept = head.target_is_kept;
    self->run = open_files(self, &head, setup) ? function_at(self, head.function) : NULL;
    if (!self->run)
        buffer_put_u32(reply, 0);
    return COVEY_OK;
}

static bool has_written(shared_passes *self)
{
    return !self->target.path || file_settle(&self->target, self->target_is_kept, NULL) == COVEY_OK;
}

/* A result ends with whether the task succeeded. The root runs one that did not itself, and so
 * finds the failure that it would have found alone, and none that comes of being late. */
static covey_status run_task(void *state, const task_call *call, covey_error *error)
{
    shared_passes *self = state;
    shared_task task = {&self->source, &self->scratch, &self->target, cursor_over(&self->common),
                        call->order,   call->result,   call->control, self->state};
    bool succeeded = self->run && self->run(&task, &(covey_error){0}) == COVEY_OK &&
                     !call->result->failed && has_written(self);
    if (!succeeded)
        buffer_release(call->result);
    buffer_put(call->result, &succeeded, 1, sizeof succeeded);
    return control_check(call->control, error);
}

/* What the threads have freed would count against the next stage's memory. */
static void leave_pass(void *state)
{
    shared_passes *self = state;
    file_release(&self->source);
    file_release(&self->scratch);
    file_release(&self->target);
    buffer_release(&self->common);
    malloc_trim(0);
}

const stage_kind shared_passes_stage = {"table", join_pass, run_task, leave_pass};

/* The root's side of one pass. */
typedef struct {
    shared_passes *stage;
    coordinator *root;
    const shared_pass *pass;
    arena memory;
    uint32_t family;
    size_t window, taken;
    buffer *waiting; /* the result of task i is at i % window */
} pass_lead;

static void order_task(void *user, size_t task, buffer *order)
{
    const shared_pass *pass = ((const pass_lead *)user)->pass;
    pass->order(pass->user, task, order);
}

static task_label label_task(void *user, size_t task)
{
    (void)task;
    return (task_label){.family = ((const pass_lead *)user)->family};
}

static covey_status accept_task(void *user, size_t task, buffer *result, const span *timing,
                                covey_error *error)
{
    (void)timing;
    pass_lead *self = user;
    self->waiting[task % self->window] = buffer_take(result);
    for (buffer *next; (next = &self->waiting[self->taken % self->window])->size > 0;) {
        bool succeeded = next->data[--next->size];
        if (!succeeded)
            TRY(pass_run_task(self->pass, self->taken, next, error));
        TRY(self->pass->take(self->pass->user, self->taken++, cursor_over(next), error));
        buffer_release(next);
    }
    return COVEY_OK;
}

static size_t thread_count(const coordinator *root)
{
    return (size_t)root->context->size * coordinator_threads(root);
}

/* A task that runs on the root takes about twice its result. */
static size_t window_for(const job_lead *job, const shared_pass *pass)
{
    memory_limit limit = context_memory_limit(job->root.context, job->options->memory_limit);
    size_t spare = limit.bytes - size_min(limit.bytes, pass->owner_bytes);
    return size_min(spare / (2 * pass->task_bytes + 1),
                    TASKS_AHEAD_PER_THREAD * thread_count(&job->root));
}

static const char *shared_path(const file *opened, arena *memory)
{
    return opened ? path_for_other_ranks(opened->path, memory) : "";
}

static covey_status set_up_ranks(pass_lead *self, covey_error *error)
{
    const shared_pass *pass = self->pass;
    pass_setup head = {.token = shared_token(), .target_is_kept = pass->target_is_kept};
    while (function_at(self->stage, head.function) != pass->run)
        head.function++;
    spill_extent token;
    TRY(spill_put(pass->parked, &head.token, sizeof head.token, &token, error));
    TRY(spill_put(pass->parked, pass->common.data, pass->common.size, &head.common, error));
    TRY(file_publish(pass->parked->scratch, error));
    head.in_scratch = token.offset;
    if (pass->source)
        head.source = pass->source->stamp;
    if (pass->target) {
        head.in_target = pass->target_bytes;
        TRY(file_write(pass->target, head.in_target, &head.token, sizeof head.token, error));
        TRY(file_publish(pass->target, error));
    }
    buffer setup = {0};
    buffer_put(&setup, &head, 1, sizeof head);
    buffer_put_string(&setup, shared_path(pass->parked->scratch, &self->memory));
    buffer_put_string(&setup, shared_path(pass->source, &self->memory));
    buffer_put_string(&setup, shared_path(pass->target, &self->memory));
    return coordinator_set_up(self->root, &shared_passes_stage, &setup, error);
}

static void note_blind_rank(const pass_lead *self)
{
    const shared_pass *pass = self->pass;
    const file *other = pass->source ? pass->source : pass->target;
    for (int rank = 0; !self->stage->has_noted && rank < self->root->context->size; rank++) {
        const worker_state *each = &self->root->workers[rank];
        self->stage->has_noted = each->ready && each->reply.size > 0;
        if (self->stage->has_noted)
            listener_note(self->stage->job->audience,
                          "rank %d does not see the same %s or scratch files, so the root did its "
                          "share. A file system that all nodes share would be faster.",
                          rank, other ? other->path : "table");
    }
}

static covey_status run_stage(pass_lead *self, covey_error *error)
{
    const shared_pass *pass = self->pass;
    size_t threads = thread_count(self->root);
    self->family = coordinator_new_families(self->root, 1);
    self->waiting = ARENA_ARRAY(&self->memory, buffer, self->window);
    pool_plan plan = {.phase = pass->target ? PHASE_WRITE : PHASE_READ,
                      .task_count = pass->count,
                      .queued_ahead =
                          size_min(size_min(self->window, pass->count) / threads / 4, 3),
                      .order = order_task,
                      .label = label_task,
                      .accept = accept_task,
                      .user = self};
    TRY(pass_policy_create(self->root, (queue_rules){pass->count, self->window},
                           pass->usual_seconds, &self->memory, &plan.policy, error));
    TRY(set_up_ranks(self, error));
    TRY(pool_run(self->root, &plan, error));
    note_blind_rank(self);
    if (pass->job && self->root->workers[ROOT].unanswered > 0) /* the root goes on to change that */
        TRY(coordinator_leave_stage(self->root, error));
    if (pass->target && ftruncate(pass->target->descriptor, (off_t)pass->target_bytes) != 0)
        return FAIL(error, COVEY_FAILED, "cannot write %s: %s", pass->target->path,
                    strerror(errno));
    return COVEY_OK;
}

/* With no memory to spare, the root goes on alone. A span of its own work pauses meanwhile. */
static covey_status run_pass(void *user, const shared_pass *pass, bool *has_run, covey_error *error)
{
    shared_passes *stage = user;
    coordinator *root = &stage->job->root;
    pass_lead self = {stage, root, pass, .window = window_for(stage->job, pass)};
    *has_run = self.window >= 2;
    if (!*has_run)
        return COVEY_OK;
    bool was_timed = root->timer.running;
    job_phase phase = (job_phase)root->timer.open.phase;
    coordinator_end_span(root);
    covey_status status = run_stage(&self, error);
    if (was_timed)
        coordinator_start_span(root, phase);
    for (size_t i = 0; self.waiting && i < self.window; i++)
        buffer_release(&self.waiting[i]);
    arena_release(&self.memory);
    return status;
}

static covey_status create_scratch(void *user, file *scratch, covey_error *error)
{
    return destination_scratch(&((shared_passes *)user)->job->files, ".rows.scratch", scratch,
                               error);
}

const table_helpers *shared_passes_offer(shared_passes *self, job_lead *job)
{
    self->job = job;
    self->helpers = (table_helpers){run_pass, create_scratch, self, 0};
    return thread_count(&job->root) > 1 ? &self->helpers : NULL;
}
