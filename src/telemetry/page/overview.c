#include "src/telemetry/page/overview.h"

#include "src/base/json.h"

/* A lone rank is a number, and consecutive ones are [first, last]. */
static json_t *describe_ranges(const uint32_t *ranks, size_t count)
{
    json_t *ranges = json_array();
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        json_push(&ranges, first == last ? json_integer(ranks[first])
                                         : json_pack("[II]", (json_int_t)ranks[first],
                                                     (json_int_t)ranks[last]));
    }
    return ranges;
}

static json_t *describe_findings(const analysis *found)
{
    json_t *findings = json_array();
    for (size_t i = 0; i < found->finding_count; i++) {
        const finding *one = &found->findings[i];
        json_push(&findings,
                  json_pack("{ss ss ss ss so so so so so}", "kind", finding_kind_name(one->kind),
                            "text", one->text, "location", one->location, "cause", one->cause,
                            "factor", json_finite(one->factor), "ranks",
                            describe_ranges(one->ranks, one->rank_count), "from",
                            json_finite(one->from), "until", json_finite(one->until), "cost",
                            json_finite(one->cost_seconds)));
    }
    return findings;
}

static json_t *describe_phases(void)
{
    json_t *names = json_array();
    for (job_phase phase = 0; phase < PHASE_COUNT; phase++)
        json_push(&names, json_string(phase_name(phase)));
    return names;
}

/* Lists, such as that of the tasks, grow with the job, and the page needs only three of them. */
static json_t *describe_summary(json_t *summary)
{
    json_t *kept = json_object(), *value;
    const char *key;
    json_object_foreach (summary, key, value) {
        bool is_list = json_is_array(value) || json_is_object(value);
        if (!is_list && json_object_set(kept, key, value) != 0) {
            json_decref(kept);
            return NULL;
        }
    }
    return kept;
}

json_t *overview_describe(const studied_run *studied)
{
    const trace *run = studied->run;
    const analysis *found = studied->found;
    return json_pack(
        "{ss ss ss ss ss so so sb sI sI ss so so so so sO? sO? sO?}", "job", run->job, "path",
        run->path, "output", run->output, "slurmJob", run->slurm_job, "slurmStep", run->slurm_step,
        "started",
        run->started > 0 && run->started < 1e12 ? json_integer((json_int_t)run->started)
                                                : json_null(),
        "seconds", json_finite(run->seconds), "finished", run->state == TRACE_FINISHED, "rankCount",
        (json_int_t)run->rank_count, "spanCount", (json_int_t)run->span_count, "verdict",
        found->verdict, "balanceSaving", json_finite(found->balance_saving), "findings",
        describe_findings(found), "phases", describe_phases(), "summary",
        describe_summary(run->summary), "members", json_object_get(run->summary, "members"),
        "stages", json_object_get(run->summary, "stages"), "calls",
        json_object_get(run->summary, "calls"));
}
