#include "src/telemetry/analysis/cost.h"

#include "src/telemetry/analysis/rounds.h"

static void charge_last_rank(study *self, const round_study *round, void *user)
{
    (void)user;
    blame *blamed = &self->ranks[round->last_rank].blamed;
    if (blamed->kind != BLAME_NONE && round->end > blamed->from && round->start < blamed->until)
        blamed->round_seconds += round_delay(self, round);
}

/* NULL if no rank was slow or frozen. */
static rank_study *worst_rank(study *self)
{
    rank_study *worst = NULL;
    for (rank_study *rank = self->ranks; rank < self->ranks + self->run->rank_count; rank++)
        if ((rank->blamed.kind == BLAME_SLOW || rank->blamed.kind == BLAME_FROZEN) &&
            (!worst || rank->blamed.lost_seconds > worst->blamed.lost_seconds))
            worst = rank;
    return worst;
}

/* The groups of a gradient code may differ in size. A round that does without a rank of a large
 * group then waits for a small one, whose ranks have more rows each. */
static void charge_detours(study *self)
{
    rank_study *absent = worst_rank(self);
    const buffer *rounds = &self->phases[PHASE_GRADIENT].rounds;
    for (size_t i = 0; absent && i < BUFFER_COUNT(rounds, round_study); i++) {
        round_study *round = &BUFFER_ITEMS(rounds, round_study)[i];
        round->is_detour = round->results > 1 && round->results < self->run->rank_count &&
                           &self->ranks[round->last_rank] != absent &&
                           round->end > absent->blamed.from && round->start < absent->blamed.until;
        if (round->is_detour)
            absent->blamed.round_seconds +=
                round->stands_for * (round->most_dealt - round->least_dealt);
    }
}

void cost_prepare(study *self)
{
    if (self->is_program)
        charge_program(self);
    rounds_visit(self, charge_last_rank, NULL);
    charge_detours(self);
    for (const rank_study *rank = self->ranks; rank < self->ranks + self->run->rank_count; rank++)
        if (rank->blamed.kind == BLAME_NONE)
            self->healthy_finish = fmax(self->healthy_finish, rank->last_result);
}

/* A round costs what it waited. In a pool the other threads make up for lost time, so it is shared
 * out among all, except for the tail in which the others had nothing left to do. */
double cost_of(const study *self, const uint32_t *ranks, size_t count)
{
    double in_rounds = 0, lost = 0, most_lost = 0, threads = 0, finish = 0;
    for (size_t i = 0; i < count; i++) {
        const rank_study *rank = &self->ranks[ranks[i]];
        double lost_in_pools = rank->blamed.lost_seconds * self->pooled_share;
        in_rounds += rank->blamed.round_seconds;
        lost += lost_in_pools;
        most_lost = fmax(most_lost, lost_in_pools);
        threads += threads_of(self, ranks[i]);
        finish = fmax(finish, fmin(rank->last_result, rank->blamed.until));
    }
    double tail = self->healthy_finish > 0 ? fmax(0, finish - self->healthy_finish) : 0;
    double in_pools = lost / self->threads + fmin(tail, most_lost) * (1 - threads / self->threads);
    return within_job(self, in_rounds + in_pools);
}

/* Nobody makes up for the root: the others finish what they have, and then wait for orders. */
double cost_of_stall(const study *self)
{
    const blame *stall = &self->ranks[0].blamed;
    double worked = 0;
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        worked += self->ranks[rank].worked_in_stall;
    return within_job(self, stall->until - stall->from - worked / self->threads);
}
