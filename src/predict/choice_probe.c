#include "src/predict/choice_probe.h"

/* A rank's tasks, in this order. Links are measured while slower ranks are still at their speeds,
 * and only to a few ranks, since more would measure a queue at the root. */
enum { SPEED, FIRST_PING, SECOND_PING, FIRST_PARCEL, SECOND_PARCEL, PROBED };

enum { LINKS_MEASURED = 4, PARCELS_AWAITED = 2, PARCEL_BYTES = 1 << 20 };

/* The time for ranks to open the job's files and for the links' probes, beside that of the speed's.
 * It shrinks once most have answered: the others are then frozen, or too slow to matter. */
static const double LONGEST_START = 1, STRAGGLER_FACTOR = 2;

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
    double seconds;
    probe_seat *seats; /* by rank */
    node_speed *ranks;
    size_t answered, parcels;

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
        self->answered++;
    } else if (seat.probe >= FIRST_PARCEL) {
        self->parcels++;
        self->parcel_seconds = fmin(self->parcel_seconds, round_trip);
    } else {
        self->ping_seconds = fmin(self->ping_seconds, round_trip);
    }
    ask(self, event->rank, link_is_measured(self, event->rank) ? seat.probe + 1 : PROBED);
}

static covey_status gather(probing *self, covey_error *error)
{
    size_t ranks = (size_t)self->root->context->size;
    double start = clock_now(), longest = NODE_SPEED_OVERRUN * self->seconds;
    double deadline = start + LONGEST_START + longest;
    while (self->answered < ranks || self->parcels < PARCELS_AWAITED) {
        bool root_answered = self->seats[ROOT].probe == PROBED;
        double now = clock_now();
        if (2 * self->answered >= ranks)
            deadline = fmin(deadline, start + STRAGGLER_FACTOR * (now - start) + longest);
        worker_event event;
        TRY(coordinator_poll(self->root, root_answered ? deadline - now : longest, &event, error));
        if (event.kind == EVENT_READY)
            ask(self, event.rank, SPEED);
        else if (event.kind == EVENT_DONE)
            take_answer(self, &event);
        buffer_release(&event.body);
        if (event.kind == EVENT_QUIET && root_answered)
            break;
    }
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
    TRY(gather(&probes, error));
    if (probes.parcels > 0) {
        double travel =
            fmax(probes.parcel_seconds - probes.ping_seconds, probes.parcel_seconds / 2);
        *link = (link_speed){probes.ping_seconds, PARCEL_BYTES / travel};
    }
    return COVEY_OK;
}
