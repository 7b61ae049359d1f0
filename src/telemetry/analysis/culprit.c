#include "src/telemetry/analysis/culprit.h"

#include "src/telemetry/analysis/cost.h"
#include "src/telemetry/analysis/wording.h"

#include <string.h>

enum { NODES_NAMED = 8 };

static double median_of(study *self, const culprit *found, size_t field_offset)
{
    size_t count = 0;
    for (size_t i = 0; i < found->rank_count; i++) {
        const blame *blamed = &self->ranks[found->ranks[i]].blamed;
        double value;
        memcpy(&value, (const char *)blamed + field_offset, sizeof value);
        if (blamed->kind == found->kind && !isnan(value))
            self->scratch[count++] = (weighted){(float)value, 1};
    }
    return quantile(self->scratch, count, 0.5);
}

/* What holds for most of the ranks. */
static blame typical_blame(study *self, const culprit *found)
{
    size_t blamed = 0, transfers = 0, recovered = 0;
    for (size_t i = 0; i < found->rank_count; i++) {
        const blame *one = &self->ranks[found->ranks[i]].blamed;
        blamed += one->kind == found->kind;
        transfers += one->cause == CAUSE_TRANSFER;
        recovered += one->recovered;
    }
    return (blame){.kind = found->kind,
                   .cause = 2 * transfers > blamed ? CAUSE_TRANSFER : CAUSE_COMPUTE,
                   .factor = median_of(self, found, offsetof(blame, factor)),
                   .from = within_job(self, median_of(self, found, offsetof(blame, from))),
                   .until = within_job(self, median_of(self, found, offsetof(blame, until))),
                   .recovered = 2 * recovered > blamed};
}

/* True if waiting for a core, on ranks that should have had their own, explains most of the loss.
 */
static bool lost_its_core(const study *self, const culprit *found)
{
    double queued = 0, lost = 0;
    for (size_t i = 0; i < found->rank_count; i++) {
        const rank_study *rank = &self->ranks[found->ranks[i]];
        queued += rank->crowded ? 0 : rank->queued_seconds;
        lost += rank->blamed.lost_seconds;
    }
    return queued > lost / 2;
}

static const char *who(study *self, const culprit *found, const finding *made)
{
    if (found->level == LEVEL_SWITCH)
        return WORDS(self, "%s nodes under %s", found->has_exceptions ? "nearly all" : "all",
                     found->name);
    if (found->level == LEVEL_NODE)
        return found->name;
    const char *ranks = words_for_ranks(self, made->ranks, made->rank_count);
    return found->name[0] ? WORDS(self, "%s on %s", ranks, found->name) : ranks;
}

static const char *what(study *self, const culprit *found, const blame *typical)
{
    if (found->kind == BLAME_FROZEN)
        return "gave no answer";
    if (isnan(typical->factor))
        return "kept falling silent";
    const char *factor = words_for_number(self, typical->factor);
    if (typical->cause == CAUSE_TRANSFER)
        return WORDS(self, "transferred data %s× slower", factor);
    return WORDS(self, "ran %s× slower", factor);
}

static const char *when(study *self, const blame *typical)
{
    const char *from = words_for_number(self, typical->from);
    if (typical->recovered)
        return WORDS(self, "from %s s to %s s", from, words_for_number(self, typical->until));
    if (typical->from < self->first_window + self->window_seconds)
        return "from the start";
    return WORDS(self, "from %s s on", from);
}

/* NULL if there are too many to list. */
static const char *list_nodes(study *self, const culprit *found)
{
    const char *list = "", *previous = NULL;
    for (size_t i = 0, nodes = 0; i < found->rank_count; i++) {
        const char *node = place_node(&self->run->ranks[found->ranks[i]].place);
        if (previous && strcmp(node, previous) == 0)
            continue;
        if (++nodes > NODES_NAMED)
            return NULL;
        list = WORDS(self, "%s%s%s", list, previous ? "," : "", node);
        previous = node;
    }
    return list;
}

static const char *way_to_avoid(study *self, const culprit *found)
{
    const char *nodes = list_nodes(self, found);
    if (!self->run->slurm_job[0])
        return WORDS(self, "try without %s", nodes ? nodes : "these nodes");
    if (nodes)
        return WORDS(self, "try --exclude=%s", nodes);
    return WORDS(self, "try --exclude with the nodes that scontrol show topology lists for %s",
                 found->name);
}

static const char *advice(study *self, const culprit *found, const blame *typical)
{
    bool of_ranks = found->level == LEVEL_RANK;
    if (found->kind == BLAME_FROZEN)
        return of_ranks ? "look for a stopped process, swapping or a hung file system there"
                        : way_to_avoid(self, found);
    if (typical->cause == CAUSE_TRANSFER)
        return of_ranks ? "check its binding to the network card"
                        : WORDS(self, "have the links checked, and %s", way_to_avoid(self, found));
    if (lost_its_core(self, found))
        return WORDS(self, "another process took the CPU, so %s",
                     self->run->slurm_job[0] ? "try --exclusive"
                                             : "end it or bind ranks elsewhere");
    return of_ranks ? "check its core for throttling, a CPU limit or swapping"
                    : way_to_avoid(self, found);
}

/* The root can't hear the others while it stands still, so they may have done the same. */
static void describe_stall(study *self, finding *made)
{
    made->cost_seconds = cost_of_stall(self);
    made->text = WORDS(self,
                       "rank 0, or the whole job, stood still from %s s to %s s and cost %s; look "
                       "for a suspended job, a stopped process or swapping",
                       words_for_number(self, made->from), words_for_number(self, made->until),
                       words_for_cost(self, made->cost_seconds));
}

void report_culprit(study *self, const culprit *found)
{
    static const finding_kind slow_kinds[] = {[LEVEL_RANK] = FINDING_SLOW_RANK,
                                              [LEVEL_NODE] = FINDING_SLOW_NODE,
                                              [LEVEL_SWITCH] = FINDING_SLOW_SWITCH};
    bool frozen = found->kind == BLAME_FROZEN;
    finding *made = add_finding(self, frozen ? FINDING_FROZEN_RANK : slow_kinds[found->level],
                                found->ranks, found->rank_count);
    if (!made)
        return;
    blame typical = typical_blame(self, found);
    if (found->name[0])
        made->location = found->name;
    if (!frozen)
        made->cause = typical.cause == CAUSE_TRANSFER ? "transfer" : "compute";
    made->factor = typical.factor;
    made->from = typical.from;
    made->until = typical.until;
    made->cost_seconds = cost_of(self, found->ranks, found->rank_count);
    made->text = WORDS(self, "%s %s %s and cost %s; %s", who(self, found, made),
                       what(self, found, &typical), when(self, &typical),
                       words_for_cost(self, made->cost_seconds), advice(self, found, &typical));
    if (found->other_end)
        made->text = WORDS(self, "%s; the fault may also lie at the other end, with %s", made->text,
                           found->other_end);
    if (frozen && found->rank_count == 1 && found->ranks[0] == 0 && !self->run->ranks[0].lost)
        describe_stall(self, made);
    for (size_t i = 0; i < found->rank_count; i++)
        self->result->ranks[found->ranks[i]].is_outlier = true;
}
