#include "src/runtime/crew_seat.h"

#include <string.h>

struct crew_seat {
    int rank;
    uint64_t grouping;
    bool *absent;
    int *members;
    uint32_t *blocks;
    crew_duty duty;
};

crew_seat *crew_seat_make(const covey_context *context, size_t blocks, arena *memory)
{
    size_t ranks = (size_t)context->size;
    crew_seat made = {.rank = context->rank,
                      .absent = ARENA_ARRAY(memory, bool, ranks),
                      .members = ARENA_ARRAY(memory, int, ranks),
                      .blocks = ARENA_ARRAY(memory, uint32_t, blocks)};
    made.duty = (crew_duty){{ranks, blocks, made.absent}, .blocks = made.blocks};
    return arena_copy(memory, &made, 1, sizeof made);
}

static void work_out_duty(crew_seat *seat, const uint64_t *absentees, size_t count)
{
    crew_duty *duty = &seat->duty;
    memset(seat->absent, 0, duty->team.ranks * sizeof *seat->absent);
    for (size_t i = 0; i < count; i++)
        seat->absent[absentees[i]] = true;
    duty->is_rehearsal = seat->absent[seat->rank];
    duty->sum = (sum_plan){.members = seat->members};
    for (int rank = 0; rank < (int)duty->team.ranks; rank++) {
        if (rank == seat->rank)
            duty->member = duty->sum.member_count;
        if (!seat->absent[rank])
            seat->members[duty->sum.member_count++] = rank;
    }
    duty->block_count = 0;
    for (uint32_t block = 0; block < duty->team.blocks; block++)
        if (seat->rank == (duty->is_rehearsal ? roster_home(&duty->team, block)
                                              : roster_holder(&duty->team, block, 0)))
            seat->blocks[duty->block_count++] = block;
}

const crew_duty *crew_seat_read(crew_seat *seat, cursor *order)
{
    crew_order_head head;
    cursor_copy(order, &head, sizeof head);
    const uint64_t *absentees = cursor_take(order, head.absent_count, sizeof *absentees);
    if (head.grouping != seat->grouping)
        work_out_duty(seat, absentees, head.absent_count);
    seat->grouping = head.grouping;
    seat->duty.sum.number = head.sum;
    seat->duty.sum.slice_count = head.slice_count;
    return &seat->duty;
}
