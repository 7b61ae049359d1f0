#include "coding/product/chores.h"

#include <math.h>

/* A holder gets this long to answer, and more for its bytes at this rate, since giving up on it
 * costs all that it holds. */
static const double ANSWER_SECONDS = 0.25, SLOWEST_BYTES_PER_SECOND = 20e6;

/* Giving up on a rank that may be writing can cost a copy of C, so it gets as long as that takes.
 */
static const double WRITER_SECONDS = 1.5, COPIED_BYTES_PER_SECOND = 200e6;

/* One that wrote late gets stores only as a last resort, for this many times as long as it took. */
static const double SHUNNING = 20, SHUNNED_LOAD = 1e9;

#define NO_RANK SIZE_MAX

typedef struct chore {
    holding task; /* the one that counts */
    double bytes, began;
    int attempts;
} chore;

covey_status chores_begin(chore_list *self, arena *memory, covey_error *error)
{
    const product_rules *rules = &self->book->cut->rules;
    self->decodings = ARENA_ARRAY(memory, chore, rules->panels);
    self->storings = ARENA_ARRAY(memory, chore, self->book->segment_count);
    self->shunned_until = ARENA_ARRAY(memory, double, rules->ranks);
    self->paces = pace_create(rules->ranks, memory);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

void chores_send(chore_list *self, duty *started, task_order order, const buffer *inputs)
{
    static const job_phase phases[] = {
        [DUTY_SHARE] = PHASE_MULTIPLY, [DUTY_DECODE] = PHASE_DECODE, [DUTY_STORE] = PHASE_WRITE};
    assignment task = {.phase = phases[started->kind], .task = started->panel};
    if (started->kind == DUTY_SHARE)
        task.label = (task_label){.is_backup = started->backs_up,
                                  .predicted_seconds = started->expected_seconds};
    order.kind = started->kind;
    order.ticket = started->ticket = self->root->tickets + 1;
    order.input_count = inputs ? BUFFER_COUNT(inputs, task_input) : 0;
    buffer_put(&task.order, &order, 1, sizeof order);
    if (inputs)
        buffer_put(&task.order, inputs->data, inputs->size, 1);
    ledger_list_litter(self->book, (holding){started->rank, started->ticket}, &task.order);
    coordinator_assign(self->root, (int)started->rank, &task);
}

static chore *chore_of(const chore_list *self, duty_kind kind, size_t index)
{
    return kind == DUTY_DECODE ? &self->decodings[index] : &self->storings[index];
}

static bool is_ready(const chore_list *self, duty_kind kind, size_t index)
{
    if (kind == DUTY_DECODE)
        return self->book->panels[index].decodable;
    return self->book->segments[index].missing == 0 && !self->book->segments[index].stored;
}

static double bytes_of(const chore_list *self, matrix_block block)
{
    return (double)(block.rows * block.columns * precision_bytes(self->book->scheme->type));
}

static void list_shares(chore_list *self, size_t panel)
{
    const ledger *book = self->book;
    matrix_block block = share_block(book->scheme->split, book->cut->panels[panel], 0, 0);
    for (size_t share = 0; share < book->cut->rules.shares; share++) {
        holding held = book->panels[panel].shares[share];
        task_input input = {held.rank, held.ticket, share, block, 0};
        buffer_put(&self->inputs, &input, held.ticket != 0, sizeof input);
    }
}

static void list_panels(chore_list *self, size_t index)
{
    const ledger *book = self->book;
    const segment *place = &book->segments[index].place;
    for (size_t panel = place->first_panel; panel < place->end_panel; panel++) {
        holding held = book->panels[panel].whole;
        matrix_block part = ledger_overlap(book, index, panel);
        task_input input = {held.rank, held.ticket, 0, part,
                            part.row - book->cut->panels[panel].row};
        buffer_put(&self->inputs, &input, part.rows > 0, sizeof input);
    }
}

/* Returns the bytes of all the inputs, and names the rank with the one that has most of them. */
static double weigh_inputs(const chore_list *self, size_t *chief)
{
    const task_input *inputs = BUFFER_ITEMS(&self->inputs, task_input);
    size_t count = BUFFER_COUNT(&self->inputs, task_input);
    double bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += bytes_of(self, inputs[i].part);
    *chief = NO_RANK;
    for (size_t i = 0; i < count; i++)
        if (bytes_of(self, inputs[i].part) > bytes / 2)
            *chief = inputs[i].rank;
    return bytes;
}

static bool is_prompt(const chore_list *self, size_t rank)
{
    return schedule_pace(self->book->plan, rank) == PACE_PROMPT;
}

static bool is_shunned(const chore_list *self, duty_kind kind, size_t rank)
{
    return kind == DUTY_STORE && context_now(self->root->context) < self->shunned_until[rank];
}

/* Equals take turns. The root fetches for others only if none of them is prompt. */
static size_t least_busy(chore_list *self, duty_kind kind)
{
    size_t others = self->book->cut->rules.ranks - 1, best = ROOT;
    double least = INFINITY;
    for (size_t turn = 0; turn < others && least > 0; turn++) {
        size_t rank = 1 + (self->last_rank + turn) % others;
        double load = schedule_load(self->book->plan, rank) +
                      (is_shunned(self, kind, rank) ? SHUNNED_LOAD : 0);
        if (is_prompt(self, rank) && (best == ROOT || load < least)) {
            best = rank;
            least = load;
        }
    }
    return best;
}

static size_t choose_rank(chore_list *self, duty_kind kind, size_t chief)
{
    if (kind == DUTY_STORE && !self->permits->target->file)
        return ROOT;
    return chief != NO_RANK && is_prompt(self, chief) && !is_shunned(self, kind, chief)
               ? chief
               : least_busy(self, kind);
}

/* Each attempt is twice as patient, so that a machine on which all is slow gets there too. */
static double patience_for(const chore_list *self, const chore *wanted)
{
    double moving = fmax(wanted->bytes / SLOWEST_BYTES_PER_SECOND,
                         2 * pace_expected_seconds(self->paces, wanted->bytes));
    return ldexp(ANSWER_SECONDS + self->share_seconds + moving, wanted->attempts);
}

static covey_status start(chore_list *self, duty_kind kind, size_t index, double now,
                          covey_error *error)
{
    chore *wanted = chore_of(self, kind, index);
    self->inputs.size = 0;
    (kind == DUTY_DECODE ? list_shares : list_panels)(self, index);
    TRY(buffer_status(&self->inputs, error));
    size_t chief;
    wanted->bytes = weigh_inputs(self, &chief);
    size_t rank = choose_rank(self, kind, chief);
    if (isinf(schedule_load(self->book->plan, rank)))
        return COVEY_OK;

    const int *node_of = self->root->context->node_of;
    task_order order = {.patience = patience_for(self, wanted),
                        .syncs = node_of[rank] != node_of[ROOT]};
    if (kind == DUTY_DECODE)
        order.panel = self->book->cut->panels[index];
    else
        order.entries = self->book->segments[index].place.entries;
    /* So the rank is not late while it waits for a holder. */
    duty started = {
        .kind = kind, .rank = rank, .panel = index, .expected_seconds = order.patience / 2};
    chores_send(self, &started, order, &self->inputs);
    schedule_add_chore(self->book->plan, started, now);
    *wanted = (chore){{rank, started.ticket}, wanted->bytes, now, wanted->attempts + 1};
    self->last_rank = rank;
    return kind == DUTY_STORE ? permits_offer(self->permits, started.ticket, order.entries, error)
                              : COVEY_OK;
}

static void call_off(chore_list *self, chore *begun)
{
    coordinator_cancel(self->root, (int)begun->task.rank, begun->task.ticket);
    permits_withdraw(self->permits, begun->task.ticket);
    begun->task = (holding){0};
}

static bool is_late(const chore_list *self, duty_kind kind, const chore *begun, double now)
{
    size_t rank = begun->task.rank;
    if (is_prompt(self, rank) || (kind == DUTY_STORE && !self->permits->target->file))
        return false;
    double copying = (double)self->permits->size / COPIED_BYTES_PER_SECOND;
    return !permits_is_granted(self->permits, begun->task.ticket) ||
           self->root->workers[rank].silent || now - begun->began > WRITER_SECONDS + copying;
}

/* Only these segments can be ready. */
static size_t end_of_open_segments(const ledger *book)
{
    size_t end = book->first_unstored;
    while (end < book->segment_count && book->segments[end].place.end_panel <= book->open_end)
        end++;
    return end;
}

static covey_status review(chore_list *self, duty_kind kind, size_t first, size_t end, double now,
                           covey_error *error)
{
    for (size_t index = first; index < end; index++) {
        chore *wanted = chore_of(self, kind, index);
        if (wanted->task.ticket && is_late(self, kind, wanted, now))
            call_off(self, wanted);
        if (!wanted->task.ticket && is_ready(self, kind, index))
            TRY(start(self, kind, index, now, error));
    }
    return COVEY_OK;
}

covey_status chores_review(chore_list *self, double now, covey_error *error)
{
    const ledger *book = self->book;
    TRY(review(self, DUTY_STORE, book->first_unstored, end_of_open_segments(book), now, error));
    return review(self, DUTY_DECODE, book->first_open, book->open_end, now, error);
}

static void call_off_unready(chore_list *self, duty_kind kind, size_t first, size_t end)
{
    for (size_t index = first; index < end; index++)
        if (chore_of(self, kind, index)->task.ticket && !is_ready(self, kind, index))
            call_off(self, chore_of(self, kind, index));
}

covey_status chores_lose(chore_list *self, size_t rank, covey_error *error)
{
    const ledger *book = self->book;
    TRY(ledger_lose(self->book, rank, error));
    call_off_unready(self, DUTY_STORE, book->first_unstored, end_of_open_segments(book));
    call_off_unready(self, DUTY_DECODE, book->first_open, book->open_end);
    return COVEY_OK;
}

static void note_decoded(chore_list *self, size_t panel, holding result, decode_report decoded)
{
    if (isinf(decoded.error_estimate)) {
        ledger_drop(self->book, result);
        ledger_distrust(self->book, panel);
        return;
    }
    ledger_add_decoded(self->book, panel, result);
    self->decoded_blocks += decoded.decoded_blocks;
    self->error_estimate = fmax(self->error_estimate, decoded.error_estimate);
}

covey_status chores_hear(chore_list *self, const duty *ended, const chore_outcome *outcome,
                         double seconds, covey_error *error)
{
    holding result = {ended->rank, ended->ticket};
    chore *wanted = chore_of(self, ended->kind, ended->panel);
    bool counts = wanted->task.ticket == ended->ticket;
    bool done = counts && outcome && outcome->verdict == CHORE_DONE;
    permits_close(self->permits, ended->ticket, done);
    if (ended->kind == DUTY_STORE && pace_is_overdue(ended->expected_seconds, seconds))
        self->shunned_until[ended->rank] = context_now(self->root->context) + SHUNNING * seconds;
    if (counts)
        wanted->task = (holding){0};
    if (!done) {
        ledger_drop(self->book, result);
        bool unanswered = counts && outcome && outcome->verdict == CHORE_UNANSWERED;
        return unanswered ? chores_lose(self, outcome->holder, error) : COVEY_OK;
    }
    pace_note(self->paces, (int)ended->rank, wanted->bytes, seconds, true);
    if (ended->kind == DUTY_DECODE)
        note_decoded(self, ended->panel, result, outcome->decoded);
    else
        ledger_note_stored(self->book, ended->panel);
    return COVEY_OK;
}

void chores_release(chore_list *self)
{
    buffer_release(&self->inputs);
}
