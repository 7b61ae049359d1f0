#include "src/report/report_json.h"

#include "src/base/json.h"

static const char *null_if_empty(const char *text)
{
    return *text ? text : NULL;
}

static json_t *describe_finding(const finding *found, size_t run)
{
    json_t *ranks = json_array();
    for (size_t i = 0; i < found->rank_count; i++)
        json_push(&ranks, json_integer(found->ranks[i]));
    return json_pack("{ss so ss ss ss? so so so so sI}", "kind", finding_kind_name(found->kind),
                     "ranks", ranks, "location", found->location, "text", found->text, "cause",
                     null_if_empty(found->cause), "factor", json_finite(found->factor),
                     "from_seconds", json_finite(found->from), "until_seconds",
                     json_finite(found->until), "cost_seconds", json_finite(found->cost_seconds),
                     "run", (json_int_t)run);
}

static json_t *describe_run(const trace *run, const analysis *found)
{
    return json_pack("{ss ss ss ss? ss? ss? so so sb sI sI so ss sO* sO*}", "trace", run->path,
                     "job", run->job, "run_id", run->run_id, "slurm_job",
                     null_if_empty(run->slurm_job), "slurm_step", null_if_empty(run->slurm_step),
                     "output", null_if_empty(run->output), "started", json_finite(run->started),
                     "seconds", json_finite(run->seconds), "finished", run->state == TRACE_FINISHED,
                     "ranks", (json_int_t)run->rank_count, "spans", (json_int_t)run->span_count,
                     "balance_saving", json_finite(found->balance_saving), "verdict",
                     found->verdict, "iterations", json_object_get(run->summary, "iterations"),
                     "where", json_object_get(run->summary, "where"));
}

json_t *report_describe(const studied_run *runs, size_t count)
{
    json_t *findings = json_array(), *described = json_array();
    for (size_t run = 0; run < count; run++) {
        const analysis *found = runs[run].found;
        json_push(&described, describe_run(runs[run].run, found));
        for (size_t i = 0; i < found->finding_count; i++)
            json_push(&findings, describe_finding(&found->findings[i], run));
    }
    return json_pack("{so so}", "findings", findings, "runs", described);
}
