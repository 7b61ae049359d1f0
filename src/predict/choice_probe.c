#include "src/predict/choice_probe.h"

#include "src/base/sizes.h"
#include "src/runtime/pace.h"

/* A rank's tasks, in this order. Links are measured while slower ranks are still at their speeds,
 * and only to a few ranks, since more would measure a queue at the root. */
enum { SPEED, FIRST_PING, SECOND_PING, FIRST_PARCEL, SECOND_PARCEL, PROBED };

enum { LINKS_MEASURED = 4, PARCELS_AWAITED = 2, PARCEL_BYTES = 1 << 20 };

/* The time for ranks to open the job's files and for the links' probes, beside that of the speed's.
 * Once half have answered, those that are late by then are frozen, or too slow to matter. */
static const double LONGEST_START = 1;

static covey_status answer_probe(void *state, const task_call *call, covey_error *error)
{
    (void)state;
    if (call->task >= FIRST_PARCEL)
        buffer_extend(call->result, PARCEL_BYTES, 1);
    if (call->task != SPEED)
        return COVEY_OK;
    const double *seconds = (const void *)call->order.next;
    node_speed speed;
    TRY(node_speed_measure(call->threads, *seconds, &speed, error));
    buffer_put(call->result, &speed, 1, sizeof speed);
    return COVEY_OK;
}

const stage_kind probe_stage = {.name = "probe", .run = answer_probe};

typedef struct {
    size_t probe; /* that is under way */
    double asked_at;
} probe_seat;

typedef struct {
    coordinator *root;
    double seconds, start;
    double usual_seconds; /* until half of the ranks had answered; 0 before */
    probe_seat *seats;    /* by rank */
    node_speed *ranks;
    size_t answered, parcels;
    bool done;

    /* The best round trips, since the others measure a rank's pauses. */
    double ping_seconds, parcel_seconds;
} probing;

static void ask(probing *self, int rank, size_t probe)
{
    self->seats[rank] = (probe_seat){probe, clock_now()};
    if (probe == PROBED)
        return;
    assignment task = {
        .phase = PHASE_PROBE, .task = probe, .threads = self->root->workers[rank].threads};
    buffer_put(&task.order, &self->seconds, 1, sizeof self->seconds);
    coordinator_assign(self->root, rank, &task);
}

/* The last ranks are the likeliest to be on another node. */
static bool link_is_measured(const probing *self, int rank)
{
    return rank != ROOT && rank + LINKS_MEASURED >= self->root->context->size;
}

static void take_answer(probing *self, const worker_event *event)
{
    probe_seat seat = self->seats[event->rank];
    double round_trip = clock_now() - seat.asked_at;
    if (seat.probe == SPEED) {
        self->ranks[event->rank] = *BUFFER_ITEMS(&event->body, node_speed);
        if (++self->answered == divide_up((size_t)self->root->context->size, 2))
            self->usual_seconds = clock_now() - self->start;
    } else if (seat.probe >= FIRST_PARCEL) {
        self->parcels++;
        self->parcel_seconds = fmin(self->parcel_seconds, round_trip);
    } else {
        self->ping_seconds = fmin(self->ping_seconds, round_trip);
    }
    ask(self, event->rank, link_is_measured(self, event->rank) ? seat.probe + 1 : PROBED);
}

static covey_status hear(void *user, worker_event *event, covey_error *error)
{
    (void)error;
    probing *self = user;
    if (event->kind == EVENT_READY)
        ask(self, event->rank, SPEED);
    else if (event->kind == EVENT_DONE)
        take_answer(self, event);
    self->done =
        self->answered == (size_t)self->root->context->size && self->parcels >= PARCELS_AWAITED;
    return COVEY_OK;
}

static covey_status review(void *user, covey_error *error)
{
    (void)error;
    probing *self = user;
    double waited = clock_now() - self->start;
    self->done = self->seats[ROOT].probe == PROBED &&
                 (waited > LONGEST_START + NODE_SPEED_OVERRUN * self->seconds ||
                  pace_is_overdue(self->usual_seconds, waited));
    return COVEY_OK;
}

covey_status choice_probe(prediction *self, double seconds, node_speed *ranks, link_speed *link,
                          covey_error *error)
{
    coordinator *root = &self->job->root;
    size_t rank_count = (size_t)root->context->size;
    probing probes = {.root = root,
                      .seconds = seconds,
                      .seats = ARENA_ARRAY(&self->memory, probe_seat, rank_count),
                      .ranks = ranks,
                      .ping_seconds = INFINITY,
                      .parcel_seconds = INFINITY};
    if (!probes.seats)
        return NO_MEMORY(error);
    for (size_t rank = 0; rank < rank_count; rank++)
        ranks[rank].cores = 0;
    TRY(coordinator_set_up(root, &probe_stage, NULL, error));
    probes.start = clock_now();
    event_loop loop = {hear, review, POOL_REVIEW_SECONDS, .done = &probes.done, .user = &probes};
    TRY(coordinator_run(root, &loop, error));
    if (probes.parcels > 0) {
        double travel =
            fmax(probes.parcel_seconds - probes.ping_seconds, probes.parcel_seconds / 2);
        *link = (link_speed){probes.ping_seconds, PARCEL_BYTES / travel};
    }
    return COVEY_OK;
}
