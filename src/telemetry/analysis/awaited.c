/* A program's ranks wait for each other, so a slow one matters by how long it makes the rest wait.
 */
#include "src/telemetry/analysis/study.h"
#include "src/telemetry/analysis/thresholds.h"

/* The part of each window in which even the busiest rank would be in MPI, if all were healthy. */
static void find_slack(const study *self, double slack[WINDOWS])
{
    for (size_t window = 0; window < WINDOWS; window++) {
        double busiest = 0;
        for (size_t rank = 0; rank < self->run->rank_count; rank++) {
            effort made = self->computation[rank][window];
            bool is_healthy = self->ranks[rank].blamed.kind == BLAME_NONE;
            busiest = fmax(busiest, is_healthy ? made.seconds : made.expected);
        }
        slack[window] = self->window_seconds - busiest;
    }
}

static double delay_by(const study *self, size_t rank, size_t window, const double slack[WINDOWS])
{
    const blame *blamed = &self->ranks[rank].blamed;
    effort made = self->windows[CAUSE_COMPUTE][rank][window];
    bool is_slow = (blamed->kind == BLAME_SLOW || blamed->kind == BLAME_MOVING) &&
                   window_start(self, window + 1) > blamed->from &&
                   window_start(self, window) < blamed->until;
    return is_slow ? fmax(0, fmin(made.seconds - made.expected, slack[window])) : 0;
}

/* If all ranks stood still, the job was suspended, and rank 0 stands for it. */
static void acquit_suspended_job(study *self)
{
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        if (self->ranks[rank].blamed.kind != BLAME_FROZEN ||
            self->run->ranks[rank].lost != self->run->ranks[0].lost)
            return;
    for (size_t rank = 1; rank < self->run->rank_count; rank++)
        self->ranks[rank].blamed = (blame){.kind = BLAME_NONE};
}

void acquit_the_unawaited(study *self)
{
    double slack[WINDOWS];
    find_slack(self, slack);
    for (size_t rank = 0; rank < self->run->rank_count; rank++) {
        blame *blamed = &self->ranks[rank].blamed;
        double delay = 0;
        for (size_t window = 0; window < WINDOWS; window++)
            delay += delay_by(self, rank, window, slack);
        if (blamed->kind == BLAME_SLOW && delay < LEAST_SLOW_SHARE * (blamed->until - blamed->from))
            *blamed = (blame){.kind = BLAME_NONE};
    }
    acquit_suspended_job(self);
}

/* A window is charged to its worst rank alone. */
void charge_program(study *self)
{
    size_t ranks = self->run->rank_count, frozen = 0;
    double slack[WINDOWS];
    find_slack(self, slack);
    for (size_t window = 0; window < WINDOWS; window++) {
        size_t worst = 0;
        for (size_t rank = 1; rank < ranks; rank++)
            if (delay_by(self, rank, window, slack) > delay_by(self, worst, window, slack))
                worst = rank;
        self->ranks[worst].blamed.round_seconds += delay_by(self, worst, window, slack);
    }
    for (size_t rank = 0; rank < ranks; rank++)
        frozen += self->ranks[rank].blamed.kind == BLAME_FROZEN;
    for (rank_study *rank = self->ranks; rank < self->ranks + ranks; rank++)
        if (rank->blamed.kind == BLAME_FROZEN)
            rank->blamed.round_seconds = (rank->blamed.until - rank->blamed.from) / (double)frozen;
}
