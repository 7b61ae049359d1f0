/* In a program, a slow rank matters only if the others wait for it. */
#include "src/telemetry/analysis/study.h"

/* Times as long as the typical rank that it must compute. */
static const double AWAITED_FACTOR = 1.25;

static double typical_seconds(study *self, size_t window)
{
    size_t count = 0;
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        if (self->ranks[rank].blamed.kind == BLAME_NONE)
            self->scratch[count++] = (weighted){self->computation[rank][window].seconds, 1};
    return count ? quantile(self->scratch, count, 0.5) : 0;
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
    double typical[WINDOWS];
    for (size_t window = 0; window < WINDOWS; window++)
        typical[window] = typical_seconds(self, window);
    for (size_t rank = 0; rank < self->run->rank_count; rank++) {
        blame *blamed = &self->ranks[rank].blamed;
        double own = 0, others = 0;
        for (size_t window = 0; window < WINDOWS; window++) {
            if (window_start(self, window + 1) > blamed->from &&
                window_start(self, window) < blamed->until) {
                own += self->computation[rank][window].seconds;
                others += typical[window];
            }
        }
        if (blamed->kind == BLAME_SLOW && !isnan(blamed->factor) && own < AWAITED_FACTOR * others)
            *blamed = (blame){.kind = BLAME_NONE};
    }
    acquit_suspended_job(self);
}
