/* A rank's side of a crew: what it is to do in a step. crew.h has the root's. */
#ifndef COVEY_RUNTIME_CREW_SEAT_H
#define COVEY_RUNTIME_CREW_SEAT_H

#include "src/base/arena.h"
#include "src/runtime/context.h"
#include "src/runtime/exchange.h"
#include "src/runtime/roster.h"

/* The tasks, as call->task. */
enum { CREW_SUM, CREW_FINISH };

/* An order for CREW_SUM starts with this, and then has the absent ranks. */
typedef struct {
    uint64_t grouping; /* counts the changes of who is absent */
    uint64_t sum;      /* 0 for a rehearsal */
    uint64_t slice_count, absent_count;
} crew_order_head;

/* A rank's view of an order for CREW_SUM. */
typedef struct {
    roster team;
    sum_plan sum;
    size_t member;     /* its place in the sum */
    bool is_rehearsal; /* it holds the blocks of which it is the home, and posts nothing */
    const uint32_t *blocks;
    size_t block_count;
} crew_duty;

/* Keeps the duty from step to step. It lives in `memory`; check memory->failed. */
typedef struct crew_seat crew_seat;
crew_seat *crew_seat_make(const covey_context *context, size_t blocks, arena *memory);

/* Takes the crew's part from the start of `order`. The duty lasts until the next call. */
const crew_duty *crew_seat_read(crew_seat *seat, cursor *order);

/* Ends the result of CREW_SUM. Each control_step() while catching up stands for a millisecond. */
typedef struct {
    double catching_up_seconds; /* on blocks that it did not hold in the last step */
    double work; /* the seconds that all else takes a typical core; 0 without blocks */
} crew_effort;

#endif
