#include "coding/product/product.h"

#include "coding/product/tiling.h"

#include <fcntl.h>
#include <math.h>

/* For the encoded operands that a rank keeps. */
static const size_t STASH_BYTES = (size_t)1 << 30;

/* The order of a task. */
typedef struct {
    matrix_block panel;
    size_t share;
} share_order;

static covey_status open_stash(product_operands *operands, covey_error *error)
{
    operands->store = stash_create(STASH_BYTES);
    return operands->store ? COVEY_OK : NO_MEMORY(error);
}

static covey_status write_setup(product_operands *operands, const char *stem, buffer *setup,
                                covey_error *error)
{
    buffer_put_string(setup, code_name(operands->scheme.kind));
    buffer_put(setup, &operands->scheme, 1, sizeof operands->scheme);
    TRY(matrix_share(&operands->a, stem, ".a.scratch", setup, error));
    return matrix_share(&operands->b, stem, ".b.scratch", setup, error);
}

static covey_status open_operands(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    product_operands *operands = state;
    if (operands->store) /* the root has it all */
        return COVEY_OK;
    const code_kind *kind = code_find(cursor_string(&setup));
    cursor_copy(&setup, &operands->scheme, sizeof operands->scheme);
    operands->scheme.kind = kind;
    TRY(matrix_open_shared(&operands->a, &setup, error));
    TRY(matrix_open_shared(&operands->b, &setup, error));
    return open_stash(operands, error);
}

static covey_status run_share(void *operands, const task_call *call, covey_error *error)
{
    const share_order *order = (const void *)call->order.next;
    return share_compute(operands, order->panel, order->share, call->control, call->result, error);
}

const stage_kind product_stage = {"product", open_operands, run_share, NULL};

/* The root hands out the duties that the schedule names, and assembles their results. */
typedef struct {
    coordinator *root;
    const tiling_request *request;
    const product_target *target;
    product_report *report;
    arena memory;
    tiling cut;
    schedule *plan;
    assembly *assemblies; /* by panel, as is the next */
    bool *stored;
    size_t stored_count, stored_in_order, rows_flushed;
    bool *outrun; /* by rank: a panel was completed while it was behind */
    bool warned, done;
} dispatcher;

static covey_status begin(dispatcher *self, covey_error *error)
{
    arena *memory = &self->memory;
    TRY(tiling_create(self->request, memory, &self->cut, error));
    self->stored = ARENA_ARRAY(memory, bool, self->cut.rules.panels);
    self->outrun = ARENA_ARRAY(memory, bool, self->request->ranks);
    self->assemblies = ARENA_ARRAY(memory, assembly, self->cut.rules.panels);
    TRY(schedule_create(self->cut.rules, memory, &self->plan, error));
    for (size_t i = 0; i < self->cut.rules.panels; i++)
        self->assemblies[i] = (assembly){
            .scheme = &self->request->scheme, .target = self->target, .panel = self->cut.panels[i]};
    self->report->panels = self->cut.rules.panels;
    return COVEY_OK;
}

static bool assign_one(dispatcher *self, size_t rank, double now)
{
    duty *next = self->root->workers[rank].silent ? NULL : schedule_next(self->plan, rank, now);
    if (!next)
        return false;
    assignment task = {
        .phase = PHASE_MULTIPLY,
        .task = next->panel,
        .label = {.is_backup = next->backs_up, .predicted_seconds = next->expected_seconds}};
    share_order order = {self->cut.panels[next->panel],
                         next->whole ? SHARE_WHOLE_PANEL : next->share};
    buffer_put(&task.order, &order, 1, sizeof order);
    next->ticket = coordinator_assign(self->root, (int)rank, &task);
    return true;
}

static covey_status hand_out(void *user, covey_error *error)
{
    (void)error;
    dispatcher *self = user;
    double now = context_now(self->root->context);
    for (size_t rank = 0; rank < self->request->ranks; rank++)
        schedule_observe(self->plan, rank, self->root->workers[rank].silent, now);
    for (bool more = true; more;) {
        more = false;
        for (size_t rank = 0; rank < self->request->ranks; rank++)
            more |= assign_one(self, rank, now);
    }
    return COVEY_OK;
}

static void cancel_needless(dispatcher *self)
{
    for (size_t rank = 0; rank < self->request->ranks; rank++) {
        for (const duty *needless; (needless = schedule_next_needless(self->plan, rank));) {
            coordinator_cancel(self->root, (int)rank, needless->ticket);
            self->outrun[rank] = true;
        }
        if (rank != ROOT && schedule_pace(self->plan, rank) == PACE_STUCK)
            self->root->workers[rank].passed_over = true;
    }
}

/* Starts the write-back of the rows that are final, so that the last fsync finds little to do. */
static void flush_finished_rows(dispatcher *self)
{
    while (self->stored_in_order < self->cut.rules.panels && self->stored[self->stored_in_order])
        self->stored_in_order++;
    const matrix_writer *c = self->target->file;
    if (!c || self->stored_in_order == self->cut.rules.panels)
        return;
    size_t rows = self->cut.panels[self->stored_in_order].row;
    size_t row_bytes = c->columns * precision_bytes(c->precision);
    if (rows > self->rows_flushed)
        sync_file_range(c->target.descriptor, (off_t)(c->offset + self->rows_flushed * row_bytes),
                        (off_t)((rows - self->rows_flushed) * row_bytes), SYNC_FILE_RANGE_WRITE);
    self->rows_flushed = rows;
}

static void note_stored(dispatcher *self, size_t panel)
{
    self->stored[panel] = true;
    self->done = ++self->stored_count == self->cut.rules.panels;
    flush_finished_rows(self);
    listener_progress(&self->root->audience, "multiplying",
                      (double)self->stored_count / (double)self->cut.rules.panels);
}

static covey_status complete_panel(dispatcher *self, size_t panel, covey_error *error)
{
    schedule_complete(self->plan, panel);
    cancel_needless(self);
    decode_report decoded;
    TRY(assembly_finish(&self->assemblies[panel], self->request->shape.inner, &decoded, error));
    assembly_release(&self->assemblies[panel]);
    if (isinf(decoded.error_estimate)) {
        schedule_reopen(self->plan, panel);
        return COVEY_OK;
    }
    self->report->decoded_blocks += decoded.decoded_blocks;
    self->report->error_estimate = fmax(self->report->error_estimate, decoded.error_estimate);
    note_stored(self, panel);
    return COVEY_OK;
}

static covey_status replace_panel(dispatcher *self, size_t panel, const buffer *result,
                                  covey_error *error)
{
    schedule_complete(self->plan, panel);
    cancel_needless(self);
    TRY(assembly_replace(&self->assemblies[panel], result, error));
    const code_scheme *scheme = &self->request->scheme;
    self->report->recomputed_blocks += scheme->split.m * scheme->split.n;
    self->report->error_estimate =
        fmax(self->report->error_estimate,
             decoder_plain_error(scheme->type, self->request->shape.inner));
    note_stored(self, panel);
    return COVEY_OK;
}

static void note_recomputation(dispatcher *self)
{
    self->report->recomputed_blocks++;
    if (self->warned)
        return;
    self->warned = true;
    listener_warn(&self->root->audience,
                  "the ranks that keep up can't complete every panel with the %s code, so they "
                  "recompute what is missing. A larger --tolerate would avoid that.",
                  code_name(self->request->scheme.kind));
}

static covey_status accept_result(dispatcher *self, const duty *done, buffer *result,
                                  covey_error *error)
{
    if (done->whole)
        return replace_panel(self, done->panel, result, error);
    if (done->recomputes)
        note_recomputation(self);
    if (done->backs_up && self->request->scheme.kind == &code_none)
        self->report->recomputed_blocks++;
    bool ready;
    TRY(assembly_add(&self->assemblies[done->panel], done->share, result, &ready, error));
    if (ready)
        return complete_panel(self, done->panel, error);
    if (schedule_has_enough(self->plan, done->panel) &&
        !schedule_want_more(self->plan, done->panel))
        return FAIL(error, COVEY_FAILED,
                    "all the shares of the %s code together don't decode accurately. Pass a "
                    "smaller --split, or another --code.",
                    code_name(self->request->scheme.kind));
    return COVEY_OK;
}

static covey_status hear(void *user, worker_event *event, covey_error *error)
{
    dispatcher *self = user;
    size_t rank = (size_t)event->rank;
    if (event->kind == EVENT_READY)
        return schedule_join(self->plan, rank, self->root->workers[rank].threads, error);
    if (event->kind != EVENT_DONE && event->kind != EVENT_CANCELLED)
        return COVEY_OK;
    double now = context_now(self->root->context);
    double seconds = event->timing.end - event->timing.start;
    self->report->machine_seconds += seconds;
    duty ended;
    if (!schedule_end(self->plan, rank, event->ticket, event->kind == EVENT_DONE, seconds, now,
                      &ended))
        return COVEY_OK;
    assign_one(self, rank, now); /* so that it doesn't wait while the root decodes */
    coordinator_start_span(self->root, PHASE_DECODE);
    TRY(accept_result(self, &ended, &event->body, error));
    coordinator_end_span(self->root);
    self->report->machine_seconds += context_now(self->root->context) - now;
    return COVEY_OK;
}

static covey_status dispatch(dispatcher *self, covey_error *error)
{
    TRY(begin(self, error));
    event_loop loop = {.hear = hear,
                       .review = hand_out,
                       .review_seconds = POOL_REVIEW_SECONDS,
                       .reviews_news = true,
                       .done = &self->done,
                       .user = self};
    TRY(coordinator_run(self->root, &loop, error));
    for (size_t rank = ROOT + 1; rank < self->request->ranks; rank++)
        if (self->outrun[rank] && schedule_pace(self->plan, rank) != PACE_PROMPT)
            self->root->workers[rank].passed_over = true;
    return COVEY_OK;
}

covey_status product_lead(coordinator *root, product_operands *operands, const product_order *order,
                          product_report *report, covey_error *error)
{
    const covey_context *context = root->context;
    size_t ranks = (size_t)context->size;
    tiling_request request = {.shape = {operands->a.rows, operands->b.columns, operands->a.columns},
                              .scheme = {order->kind, order->split, ranks, order->type},
                              .ranks = ranks,
                              .threads = ranks * coordinator_threads(root)};
    if (order->kind == &code_none) {
        request.fewest = order->split;
        request.scheme.split = (code_split){1, 1, 1};
    }
    operands->scheme = request.scheme;
    TRY(open_stash(operands, error));
    buffer setup = {0};
    covey_status status =
        ranks > 1 ? write_setup(operands, order->scratch_stem, &setup, error) : COVEY_OK;
    double start = context_now(context);
    if (status == COVEY_OK)
        status = coordinator_set_up(root, &product_stage, &setup, error);
    buffer_release(&setup);
    TRY(status);

    dispatcher self = {
        .root = root, .request = &request, .target = &order->target, .report = report};
    status = dispatch(&self, error);
    for (size_t i = 0; self.assemblies && i < self.cut.rules.panels; i++)
        assembly_release(&self.assemblies[i]);
    arena_release(&self.memory);
    report->multiply_seconds = context_now(context) - start;
    return status;
}

void product_release(product_operands *operands)
{
    stash_free(operands->store);
    matrix_close(&operands->a);
    matrix_close(&operands->b);
}
