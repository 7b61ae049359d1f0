/* Sums between real ranks, of which one freezes or slows down, and recovers. */
#include "src/runtime/crew.h"
#include "tests/support/ranks.h"

#include <signal.h>

/* A slice is too large for MPI to send without its receiver. */
enum { BLOCKS = 12, SLICES = 3, SLICE_WORDS = 20000 };
static const double BLOCK_SECONDS = 2e-3, PATIENCE_SECONDS = 100;

typedef struct {
    covey_context *context;
    arena memory;
    crew_seat *seat;
    pthread_mutex_t lock;

    /* The rest is the root's. */
    coordinator root;
    rounds series;
    crew *ranks;
    int watched_rank;
    double watched_block_seconds;
    uint64_t step, total, parcels;
    bool counted, rehearsed;
} trial;

static covey_status sum_blocks(trial *self, const task_call *call)
{
    cursor order = call->order;
    const crew_duty *duty = crew_seat_read(self->seat, &order);
    uint64_t step = cursor_u64(&order), sum = 0;
    clock_sleep(cursor_f64(&order) * (double)duty->block_count);
    for (size_t i = 0; i < duty->block_count; i++)
        sum += step << duty->blocks[i];
    buffer_put_u64(call->result, call->parcels.left > 0);
    buffer_put(call->result, &(crew_effort){0, BLOCK_SECONDS * (double)duty->block_count}, 1,
               sizeof(crew_effort));
    if (duty->is_rehearsal)
        return COVEY_OK;
    buffer parts[SLICES] = {0}, parcel = {0};
    for (size_t slice = 0; slice < duty->sum.slice_count; slice++)
        for (size_t word = 0; word < SLICE_WORDS; word++)
            buffer_put_u64(&parts[slice], sum);
    exchange_post_parts(call->posts, &duty->sum, duty->member, parts);
    buffer_put_u64(&parcel, step);
    exchange_post_parcel(call->posts, ROOT, &parcel);
    return COVEY_OK;
}

static covey_status run(void *state, const task_call *call, covey_error *error)
{
    trial *self = state;
    pthread_mutex_lock(&self->lock);
    covey_status status = control_check(call->control, error);
    if (status == COVEY_OK && call->task == CREW_SUM)
        status = sum_blocks(self, call);
    else if (status == COVEY_OK)
        buffer_put(call->result, call->order.next + call->order.left - 8, 1, 8);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static const stage_kind trial_stage = {"trial", NULL, run, NULL};

static void begin(void *user, bool regroups)
{
    (void)regroups;
    trial *self = user;
    self->counted = false;
    self->total = 0;
}

static void write_order(void *user, int rank, buffer *order)
{
    const trial *self = user;
    buffer_put_u64(order, self->step);
    buffer_put_f64(order, rank == self->watched_rank ? self->watched_block_seconds : BLOCK_SECONDS);
}

static void note_sum(void *user, int rank, cursor result, bool counts)
{
    trial *self = user;
    self->parcels += cursor_u64(&result);
    self->counted |= rank == self->watched_rank && counts;
    self->rehearsed |= rank == self->watched_rank && !counts;
}

static void check_total(void *user, cursor result)
{
    trial *self = user;
    self->total = cursor_u64(&result);
    CHECK(self->total == self->step * ((1U << BLOCKS) - 1));
}

static void take_steps_until(trial *self, const bool *flag, bool wanted)
{
    double deadline = clock_now() + PATIENCE_SECONDS;
    do {
        self->step++;
        crew_step step = {begin, write_order, note_sum, check_total, self};
        CHECK(crew_run(self->ranks, &step, NULL) == COVEY_OK);
        CHECK(self->total > 0 && clock_now() < deadline);
    } while (*flag != wanted);
}

static void slow_down(trial *self)
{
    self->watched_block_seconds = 20 * BLOCK_SECONDS;
    self->rehearsed = false;
    take_steps_until(self, &self->rehearsed, true);
    CHECK(!self->counted);
}

static void recover(trial *self)
{
    self->watched_block_seconds = BLOCK_SECONDS;
    take_steps_until(self, &self->counted, true);
}

static void lead(trial *self, pid_t last_process)
{
    CHECK(coordinator_set_up(&self->root, &trial_stage, NULL, NULL) == COVEY_OK);
    CHECK(rounds_begin(&self->series, &self->root, NULL) == COVEY_OK);
    self->ranks = crew_make(&self->series, BLOCKS, SLICES, &self->memory);
    self->watched_block_seconds = BLOCK_SECONDS;
    for (int i = 0; i < 5; i++)
        take_steps_until(self, &self->counted, true);
    CHECK(self->parcels > 0);
    if (self->watched_rank == ROOT)
        return;

    ranks_freeze(last_process);
    take_steps_until(self, &self->counted, false);
    CHECK(crew_moved_blocks(self->ranks) > 0);
    kill(last_process, SIGCONT);
    take_steps_until(self, &self->counted, true);

    slow_down(self);
    recover(self);

    self->watched_rank = ROOT;
    slow_down(self);
    if (self->context->size == 2) {
        ranks_freeze(last_process);
        take_steps_until(self, &self->counted, true);
        kill(last_process, SIGCONT);
    }
    recover(self);
}

/* The second job shows that nothing of the first one's sums is taken for its own. */
int main(void)
{
    covey_context *context = ranks_begin();
    pid_t last_process = process_of_rank(context->size - 1);
    for (size_t threads = 1; threads <= 2; threads++) {
        trial self = {context, .lock = PTHREAD_MUTEX_INITIALIZER,
                      .watched_rank = context->size - 1};
        self.seat = crew_seat_make(context, BLOCKS, &self.memory);
        job_stage stages[] = {{&trial_stage, &self}, {0}};
        if (context->rank == ROOT) {
            CHECK(coordinator_begin(&self.root, context, stages, threads, (listener){0}, NULL) ==
                  COVEY_OK);
            lead(&self, last_process);
            coordinator_dismiss(&self.root, &(covey_error){0});
            rounds_release(&self.series);
            coordinator_release(&self.root);
        } else {
            CHECK(worker_serve(context, stages, NULL) == COVEY_OK);
        }
        arena_release(&self.memory);
    }
    return ranks_end(context);
}
