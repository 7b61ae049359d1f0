/* The root's main thread serves every round and every batch of predictions, in no span of its own.
 * Where cores are scarce, it takes that time from the root's tasks. */
#include "src/telemetry/analysis/sample.h"
#include "src/telemetry/analysis/thresholds.h"

static size_t common_prefix(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length + (a[length] == b[length]);
}

static size_t nearest_to_root(const trace *run)
{
    size_t nearest = 1, longest = 0;
    for (size_t rank = 1; rank < run->rank_count; rank++) {
        size_t length = common_prefix(run->ranks[0].place.path, run->ranks[rank].place.path);
        if (length > longest) {
            nearest = rank;
            longest = length;
        }
    }
    return nearest;
}

/* Its seconds for a second of CPU time, over the baseline. */
static double off_core_factor(study *self)
{
    const account *kept =
        book_account(&self->parts->paces[CAUSE_COMPUTE], (account_key){.phase = PHASE_CPU_TIME},
                     &self->ranks->cpu_mark);
    return kept && kept->pace > 0 ? kept->seconds / (kept->work * kept->pace) : 1;
}

void acquit_busy_root(study *self)
{
    blame *blamed = &self->ranks[0].blamed;
    bool serves = self->pooled_share < 0.5 || self->phases[PHASE_PREDICT].spans > 0;
    if (!serves || blamed->kind != BLAME_SLOW || self->run->rank_count < 2)
        return;
    bool has_company = self->ranks[nearest_to_root(self->run)].blamed.kind == BLAME_SLOW;
    double on_core = overall_factor(self, CAUSE_COMPUTE, 0) / off_core_factor(self);
    if (!has_company && blamed->cause == CAUSE_COMPUTE && on_core < SLOW_FACTOR)
        *blamed = (blame){.kind = BLAME_NONE};
}
