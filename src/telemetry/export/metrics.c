#include "src/telemetry/export/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

job_metrics metrics_begin(const trace *run, job_state state)
{
    return (job_metrics){.job = run->job,
                         .run_id = run->run_id,
                         .slurm_job = run->slurm_job,
                         .output = run->output,
                         .state = state,
                         .started = run->started,
                         .seconds = run->seconds,
                         .ranks = run->rank_count};
}

void metrics_add_span(job_metrics *metrics, const span *timed)
{
    metrics->phase_seconds[timed->phase] += timed->end - timed->start;
    metrics->tasks_done += timed->ending == SPAN_DONE && timed->task != NO_TASK;
}

static bool is_worse(const troubled_node *node, const troubled_node *other)
{
    if ((node->silent_ranks > 0) != (other->silent_ranks > 0))
        return node->silent_ranks > 0;
    return node->slowdown > other->slowdown;
}

static void offer_node(job_metrics *metrics, const troubled_node *offered)
{
    troubled_node *mildest = metrics->nodes;
    for (troubled_node *kept = metrics->nodes; kept < metrics->nodes + metrics->node_count;
         kept++) {
        if (strcmp(place_node(&kept->place), place_node(&offered->place)) == 0) {
            kept->slowdown = fmax(kept->slowdown, offered->slowdown);
            kept->silent_ranks += offered->silent_ranks;
            return;
        }
        if (is_worse(mildest, kept))
            mildest = kept;
    }
    if (metrics->node_count < TROUBLED_NODE_LIMIT)
        metrics->nodes[metrics->node_count++] = *offered;
    else if (is_worse(offered, mildest))
        *mildest = *offered;
}

void metrics_set_health(job_metrics *metrics, const rank_facts *ranks, const rank_health *health)
{
    metrics->slow_ranks = metrics->silent_ranks = metrics->node_count = 0;
    for (size_t rank = 0; rank < metrics->ranks; rank++) {
        const rank_health *its = &health[rank];
        metrics->slow_ranks += its->slowdown != 0;
        metrics->silent_ranks += its->silent;
        if (its->slowdown > 0 || its->silent)
            offer_node(metrics, &(troubled_node){ranks[rank].place, its->slowdown, its->silent});
    }
}

static covey_status add_spans(void *metrics, const span *spans, size_t count, covey_error *error)
{
    (void)error;
    for (size_t i = 0; i < count; i++)
        metrics_add_span(metrics, &spans[i]);
    return COVEY_OK;
}

static void blame_ranks(const finding *found, rank_health *health)
{
    for (size_t i = 0; i < found->rank_count; i++) {
        rank_health *its = &health[found->ranks[i]];
        its->silent |= found->kind == FINDING_FROZEN_RANK;
        if (finding_is_slowness(found))
            its->slowdown = found->factor;
    }
}

covey_status metrics_of_run(const studied_run *studied, job_metrics *metrics, covey_error *error)
{
    const trace *run = studied->run;
    rank_health *health = calloc(run->rank_count + 1, sizeof *health);
    if (!health)
        return NO_MEMORY(error);
    *metrics = metrics_begin(run, run->state == TRACE_FINISHED ? JOB_FINISHED : JOB_UNFINISHED);
    metrics->found = studied->found;
    for (size_t i = 0; i < studied->found->finding_count; i++)
        blame_ranks(&studied->found->findings[i], health);
    metrics_set_health(metrics, run->ranks, health);
    free(health);
    return trace_visit(run, FIELDS_TASK, add_spans, metrics, error);
}
