#include "coding/product/dispatch.h"

#include <fcntl.h>
#include <math.h>

/* With no news for this long, see whether a rank has fallen behind. */
static const double REVIEW_SECONDS = 0.02;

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
    bool *silent, *outrun; /* by rank; outrun if a panel was completed while it was behind */
    bool warned;
} dispatcher;

static covey_status begin(dispatcher *self, covey_error *error)
{
    arena *memory = &self->memory;
    TRY(tiling_create(self->request, memory, &self->cut, error));
    self->stored = ARENA_ARRAY(memory, bool, self->cut.rules.panels);
    self->silent = ARENA_ARRAY(memory, bool, self->request->ranks);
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
    duty *next = self->silent[rank] ? NULL : schedule_next(self->plan, rank, now);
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

/* Call it only when no message is waiting, or a busy root would take the others for slow. */
static void hand_out(dispatcher *self)
{
    double now = context_now(self->root->context);
    for (size_t rank = 0; rank < self->request->ranks; rank++) {
        self->silent[rank] = coordinator_is_silent(self->root, (int)rank);
        schedule_observe(self->plan, rank, self->silent[rank], now);
    }
    for (bool more = true; more;) {
        more = false;
        for (size_t rank = 0; rank < self->request->ranks; rank++)
            more |= assign_one(self, rank, now);
    }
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
    self->stored_count++;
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

static covey_status hear(dispatcher *self, worker_event *event, covey_error *error)
{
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

static covey_status run(dispatcher *self, covey_error *error)
{
    TRY(begin(self, error));
    for (double patience = 0; self->stored_count < self->cut.rules.panels;) {
        worker_event event;
        TRY(coordinator_poll(self->root, patience, &event, error));
        covey_status status = hear(self, &event, error);
        buffer_release(&event.body);
        TRY(status);
        if (event.kind == EVENT_QUIET)
            hand_out(self);
        patience = event.kind == EVENT_QUIET ? REVIEW_SECONDS : 0;
    }
    for (size_t rank = ROOT + 1; rank < self->request->ranks; rank++)
        if (self->outrun[rank] && schedule_pace(self->plan, rank) != PACE_PROMPT)
            self->root->workers[rank].passed_over = true;
    return COVEY_OK;
}

covey_status dispatch_panels(coordinator *root, const tiling_request *request,
                             const product_target *target, product_report *report,
                             covey_error *error)
{
    dispatcher self = {.root = root, .request = request, .target = target, .report = report};
    covey_status status = run(&self, error);
    for (size_t i = 0; self.assemblies && i < self.cut.rules.panels; i++)
        assembly_release(&self.assemblies[i]);
    arena_release(&self.memory);
    return status;
}
