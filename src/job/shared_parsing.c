#include "src/job/shared_parsing.h"

#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"

/* Results wait on the root while an earlier one is late, so only so many ranges may be under way.
 */
enum { RANGES_AHEAD_PER_THREAD = 8, RANGES_AHEAD_LIMIT = 64 };

typedef struct {
    buffer bytes;
    bool arrived;
} waiting_result;

typedef struct {
    const range_pass *pass;
    size_t window, taken;
    waiting_result *waiting; /* that of range i is at i % window */
} ordered_results;

/* Only the root has to see a table, so a rank that doesn't is no failure: it replies with a mark,
 * and leaves its ranges to the root. */
static covey_status open_source(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)error;
    file *source = &((shared_parsing *)state)->source;
    file_stamp expected;
    cursor_copy(&setup, &expected, sizeof expected);
    if (file_open(source, cursor_string(&setup), NULL) != COVEY_OK ||
        !stamps_agree(expected, source->stamp)) {
        file_release(source);
        buffer_put_u32(reply, 0);
    }
    return COVEY_OK;
}

static covey_status parse_range(void *state, const task_call *call, covey_error *error)
{
    const file *source = &((const shared_parsing *)state)->source;
    return source->path ? csv_range_parse(source, call->order, call->result, error) : COVEY_OK;
}

static void close_source(void *state)
{
    file_release(&((shared_parsing *)state)->source);
}

const stage_kind shared_parsing_stage = {"parse", open_source, parse_range, close_source};

static void order_range(void *user, size_t range, buffer *order)
{
    const range_pass *pass = ((const ordered_results *)user)->pass;
    pass->order(pass->user, range, order);
}

static covey_status accept_range(void *user, size_t range, buffer *result, const span *timing,
                                 covey_error *error)
{
    (void)timing;
    ordered_results *self = user;
    self->waiting[range % self->window] = (waiting_result){buffer_take(result), true};
    for (waiting_result *next; (next = &self->waiting[self->taken % self->window])->arrived;) {
        TRY(self->pass->take(self->pass->user, self->taken++, cursor_over(&next->bytes), error));
        buffer_release(&next->bytes);
        next->arrived = false;
    }
    return COVEY_OK;
}

static size_t thread_count(const coordinator *root)
{
    return (size_t)root->context->size * coordinator_threads(root);
}

/* A range that is being parsed on the root takes about twice its result. */
static size_t window_for(const job_lead *job, const range_pass *pass)
{
    memory_limit limit = context_memory_limit(job->root.context, job->options->memory_limit);
    size_t spare = limit.bytes - size_min(limit.bytes, pass->reader_bytes);
    size_t useful =
        size_min(RANGES_AHEAD_PER_THREAD * thread_count(&job->root), RANGES_AHEAD_LIMIT);
    return size_min(spare / (2 * pass->result_bytes), useful);
}

static covey_status set_up_ranks(const shared_parsing *self, const char *path, arena *memory,
                                 covey_error *error)
{
    buffer setup = {0};
    file_stamp stamp = stamp_of_path(path);
    buffer_put(&setup, &stamp, 1, sizeof stamp);
    buffer_put_string(&setup, path_for_other_ranks(path, memory));
    return coordinator_set_up(&self->job->root, &shared_parsing_stage, &setup, error);
}

static void note_blind_rank(const shared_parsing *self, const char *path)
{
    const coordinator *root = &self->job->root;
    int rank = 0;
    while (rank < root->context->size &&
           !(root->workers[rank].ready && root->workers[rank].reply.size > 0))
        rank++;
    if (rank < root->context->size)
        listener_note(self->job->audience,
                      "rank %d does not see the same %s, so the root parsed its share. A file "
                      "system that all nodes share would be faster.",
                      rank, path);
}

static covey_status run_stage(const shared_parsing *self, ordered_results *results, arena *memory,
                              covey_error *error)
{
    coordinator *root = &self->job->root;
    pool_plan plan = {.phase = PHASE_READ,
                      .task_count = results->pass->count,
                      .queued_ahead = results->window >= 4 * thread_count(root) ? 2 : 0,
                      .order = order_range,
                      .accept = accept_range,
                      .user = results};
    queue_rules rules = {.task_count = plan.task_count, .window = results->window};
    TRY(queue_policy_create(rules, (size_t)root->context->size, memory, &plan.policy, error));
    TRY(set_up_ranks(self, results->pass->path, memory, error));
    TRY(pool_run(root, &plan, error));
    note_blind_rank(self, results->pass->path);
    return COVEY_OK;
}

/* With no memory to spare, the reader goes on alone. */
static covey_status run_pass(void *user, const range_pass *pass, covey_error *error)
{
    const shared_parsing *self = user;
    ordered_results results = {.pass = pass, .window = window_for(self->job, pass)};
    if (results.window < 2)
        return COVEY_OK;
    arena memory = {0};
    results.waiting = ARENA_ARRAY(&memory, waiting_result, results.window);
    covey_status status =
        results.waiting ? run_stage(self, &results, &memory, error) : NO_MEMORY(error);
    for (size_t i = 0; results.waiting && i < results.window; i++)
        buffer_release(&results.waiting[i].bytes);
    arena_release(&memory);
    return status;
}

read_options shared_parsing_offer(shared_parsing *self, job_lead *job)
{
    read_options reading = job->options->reading;
    self->job = job;
    self->helpers.run = run_pass;
    self->helpers.user = self;
    if (thread_count(&job->root) > 1)
        reading.helpers = &self->helpers;
    return reading;
}
