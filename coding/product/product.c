#include "coding/product/product.h"

#include "coding/product/chores.h"

#include <math.h>

/* The root hands out the duties that the schedule names, and notes what becomes of them. */
typedef struct {
    coordinator *root;
    const tiling_request *request;
    product_report *report;
    arena memory;
    tiling cut;
    schedule *plan;
    ledger book;
    permit_book permits;
    chore_list chores;
    bool *outrun;     /* by rank: a panel was completed while it was behind */
    bool *was_silent; /* by rank, at the last review */
    size_t steps_told;
    bool warned, done;
} dispatcher;

static covey_status begin(dispatcher *self, covey_error *error)
{
    arena *memory = &self->memory;
    TRY(tiling_create(self->request, memory, &self->cut, error));
    self->outrun = ARENA_ARRAY(memory, bool, self->request->ranks);
    self->was_silent = ARENA_ARRAY(memory, bool, self->request->ranks);
    TRY(schedule_create(self->cut.rules, memory, &self->plan, error));
    TRY(ledger_begin(&self->book, &self->cut, &self->request->scheme,
                     target_pages(self->permits.target), self->plan, memory, error));
    self->chores = (chore_list){.root = self->root, .book = &self->book, .permits = &self->permits};
    self->report->panels = self->cut.rules.panels;
    return chores_begin(&self->chores, memory, error);
}

static bool assign_share(dispatcher *self, size_t rank, double now)
{
    duty *next = self->root->workers[rank].silent ? NULL : schedule_next(self->plan, rank, now);
    if (!next)
        return false;
    task_order order = {.panel = self->cut.panels[next->panel],
                        .share = next->whole ? SHARE_WHOLE_PANEL : next->share};
    chores_send(&self->chores, next, order, NULL);
    self->chores.share_seconds = next->expected_seconds;
    return true;
}

static void cancel_needless(dispatcher *self, size_t rank)
{
    for (const duty *needless; (needless = schedule_next_needless(self->plan, rank));) {
        coordinator_cancel(self->root, (int)rank, needless->ticket);
        self->outrun[rank] = true;
    }
}

static void pass_over_the_stuck(dispatcher *self)
{
    for (size_t rank = 0; rank < self->request->ranks; rank++) {
        cancel_needless(self, rank);
        if (rank != ROOT && schedule_pace(self->plan, rank) == PACE_STUCK)
            self->root->workers[rank].passed_over = true;
    }
}

static covey_status hand_out(void *user, covey_error *error)
{
    dispatcher *self = user;
    double now = context_now(self->root->context);
    for (size_t rank = 0; rank < self->request->ranks; rank++) {
        bool silent = self->root->workers[rank].silent;
        schedule_observe(self->plan, rank, silent, now);
        if (silent && !self->was_silent[rank])
            TRY(chores_lose(&self->chores, rank, error));
        self->was_silent[rank] = silent;
    }
    cancel_needless(self, ROOT);
    TRY(chores_review(&self->chores, now, error));
    for (bool more = true; more;) {
        more = false;
        for (size_t rank = 0; rank < self->request->ranks; rank++)
            more |= assign_share(self, rank, now);
    }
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

static covey_status accept_share(dispatcher *self, const duty *done, covey_error *error)
{
    const code_scheme *scheme = &self->request->scheme;
    if (done->whole)
        self->report->recomputed_blocks += scheme->split.m * scheme->split.n;
    else if (done->recomputes)
        note_recomputation(self);
    else if (done->backs_up && scheme->kind == &code_none)
        self->report->recomputed_blocks++;
    TRY(ledger_add_share(&self->book, done, error));
    const panel_record *panel = &self->book.panels[done->panel];
    if (panel->whole.ticket)
        self->report->error_estimate =
            fmax(self->report->error_estimate,
                 decoder_plain_error(scheme->type, self->request->shape.inner));
    if (panel->whole.ticket || panel->decodable)
        pass_over_the_stuck(self);
    return COVEY_OK;
}

static void tell_progress(dispatcher *self)
{
    const ledger *book = &self->book;
    size_t steps = book->whole_count + book->stored_count;
    self->done = book->stored_count == book->segment_count;
    if (steps <= self->steps_told && !self->done)
        return;
    self->steps_told = steps;
    double all = (double)(self->cut.rules.panels + book->segment_count);
    listener_progress(&self->root->audience, "multiplying", self->done ? 1 : (double)steps / all);
}

static covey_status hear(void *user, worker_event *event, covey_error *error)
{
    dispatcher *self = user;
    holding task = {(size_t)event->rank, event->ticket};
    if (event->kind == EVENT_READY)
        return schedule_join(self->plan, task.rank, self->root->workers[task.rank].threads, error);
    bool finished = event->kind == EVENT_DONE;
    if (!finished && event->kind != EVENT_CANCELLED)
        return COVEY_OK;
    double now = context_now(self->root->context);
    double seconds = event->timing.end - event->timing.start;
    self->report->machine_seconds += seconds;
    self->was_silent[task.rank] = false;
    if (finished)
        ledger_note_done(&self->book, task);
    duty ended;
    if (schedule_end(self->plan, task.rank, task.ticket, finished, seconds, now, &ended))
        TRY(accept_share(self, &ended, error));
    else if (ended.kind == DUTY_SHARE)
        ledger_drop(&self->book, task);
    else
        TRY(chores_hear(&self->chores, &ended,
                        finished ? BUFFER_ITEMS(&event->body, chore_outcome) : NULL, seconds,
                        error));
    tell_progress(self);
    return COVEY_OK;
}

static covey_status check_stop(void *root, covey_error *error)
{
    return coordinator_check_stop(root, error);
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
    self->report->decoded_blocks = self->chores.decoded_blocks;
    self->report->error_estimate = fmax(self->report->error_estimate, self->chores.error_estimate);
    return permits_seal(&self->permits, &(stop_source){check_stop, self->root}, error);
}

covey_status product_lead(coordinator *root, product_state *state, const product_order *order,
                          product_report *report, covey_error *error)
{
    const covey_context *context = root->context;
    product_operands *operands = &state->operands;
    size_t ranks = (size_t)context->size;
    product_shape shape = {operands->a.rows, operands->b.columns, operands->a.columns};
    tiling_request request =
        tiling_request_for(shape, (code_scheme){order->kind, order->split, ranks, order->type},
                           coordinator_threads(root));
    operands->scheme = request.scheme;
    buffer setup = {0};
    covey_status status =
        product_describe(state, &order->target, ranks, order->scratch_stem, &setup, error);
    double start = context_now(context);
    if (status == COVEY_OK)
        status = coordinator_set_up(root, &product_stage, &setup, error);
    buffer_release(&setup);
    TRY(status);

    dispatcher self = {
        .root = root, .request = &request, .report = report, .permits.target = &order->target};
    state->permits = &self.permits;
    status = dispatch(&self, error);
    state->permits = NULL;
    chores_release(&self.chores);
    permits_release(&self.permits);
    ledger_release(&self.book);
    arena_release(&self.memory);
    report->multiply_seconds = context_now(context) - start;
    return status;
}
