#include "src/telemetry/export/prometheus.h"

#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/telemetry/export/text_output.h"

#include <math.h>

/* Where the samples of one metric and one job go. */
typedef struct {
    FILE *out;
    const char *metric;
    const job_metrics *job;
} series;

void prometheus_put_heading(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void prometheus_put_label(FILE *out, char before, const char *name, const char *value)
{
    fprintf(out, "%c%s=\"", before, name);
    for (const char *at = value; *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            fputc('\\', out);
        fputc(*at == '\n' ? 'n' : *at, out);
    }
    fputc('"', out);
}

/* `label` may be NULL. What is not known has no sample. */
static void put_sample(const series *to, const char *label, const char *text, double value)
{
    if (!isfinite(value))
        return;
    fputs(to->metric, to->out);
    prometheus_put_label(to->out, '{', "run_id", to->job->run_id);
    prometheus_put_label(to->out, ',', "slurm_job", to->job->slurm_job);
    prometheus_put_label(to->out, ',', "command",
                         to->job->job); /* "job" is Prometheus's own label */
    if (label)
        prometheus_put_label(to->out, ',', label, text);
    fprintf(to->out, "} %s\n", text_from_number(value).text);
}

static void put_info(const series *to)
{
    put_sample(to, "output", to->job->output, 1);
}

static void put_state(const series *to)
{
    static const char *const names[JOB_STATE_COUNT] = {[JOB_RUNNING] = "running",
                                                       [JOB_FINISHED] = "finished",
                                                       [JOB_FAILED] = "failed",
                                                       [JOB_STOPPED] = "stopped",
                                                       [JOB_UNFINISHED] = "unfinished"};
    for (job_state state = 0; state < JOB_STATE_COUNT; state++)
        put_sample(to, "state", names[state], state == to->job->state);
}

static void put_start(const series *to)
{
    put_sample(to, NULL, NULL, to->job->started);
}

static void put_heartbeat(const series *to)
{
    put_sample(to, NULL, NULL, to->job->started + to->job->seconds);
}

static void put_ranks(const series *to)
{
    put_sample(to, NULL, NULL, (double)to->job->ranks);
}

static void put_slow_ranks(const series *to)
{
    put_sample(to, NULL, NULL, (double)to->job->slow_ranks);
}

static void put_silent_ranks(const series *to)
{
    put_sample(to, NULL, NULL, (double)to->job->silent_ranks);
}

static void put_tasks(const series *to)
{
    put_sample(to, NULL, NULL, (double)to->job->tasks_done);
}

static void put_phases(const series *to)
{
    for (job_phase phase = 0; phase < PHASE_COUNT; phase++)
        put_sample(to, "phase", phase_name(phase), to->job->phase_seconds[phase]);
}

static void put_slow_nodes(const series *to)
{
    for (size_t i = 0; i < to->job->node_count; i++) {
        const troubled_node *node = &to->job->nodes[i];
        if (node->slowdown > 0)
            put_sample(to, "node", place_node(&node->place), node->slowdown);
    }
}

static void put_silent_nodes(const series *to)
{
    for (size_t i = 0; i < to->job->node_count; i++) {
        const troubled_node *node = &to->job->nodes[i];
        if (node->silent_ranks > 0)
            put_sample(to, "node", place_node(&node->place), (double)node->silent_ranks);
    }
}

static void put_findings(const series *to)
{
    const analysis *found = to->job->found;
    for (finding_kind kind = 0; found && kind < FINDING_KIND_COUNT; kind++) {
        size_t count = 0;
        for (size_t i = 0; i < found->finding_count; i++)
            count += found->findings[i].kind == kind;
        put_sample(to, "kind", finding_kind_name(kind), (double)count);
    }
}

static void put_costs(const series *to)
{
    const analysis *found = to->job->found;
    for (finding_kind kind = 0; found && kind < FINDING_KIND_COUNT; kind++) {
        double seconds = 0;
        for (size_t i = 0; i < found->finding_count; i++)
            if (found->findings[i].kind == kind)
                seconds += found->findings[i].cost_seconds;
        put_sample(to, "kind", finding_kind_name(kind), seconds);
    }
}

static const struct {
    const char *name, *type, *help;
    void (*put)(const series *to);
} families[] = {
    {"covey_job_info", "gauge", "Always 1, with the job's output as a label.", put_info},
    {"covey_job_state", "gauge", "1 for the state that the job is in, else 0.", put_state},
    {"covey_job_start_time_seconds", "gauge", "Unix time at which the job began.", put_start},
    {"covey_job_heartbeat_time_seconds", "gauge", "Unix time at which the job was last alive.",
     put_heartbeat},
    {"covey_job_ranks", "gauge", "MPI ranks of the job.", put_ranks},
    {"covey_job_slow_ranks", "gauge", "Ranks that are slow.", put_slow_ranks},
    {"covey_job_silent_ranks", "gauge", "Ranks that do not answer.", put_silent_ranks},
    {"covey_job_tasks_total", "counter", "Tasks that were done.", put_tasks},
    {"covey_job_phase_seconds_total", "counter", "Time in a phase, summed over all threads.",
     put_phases},
    {"covey_node_slowdown_ratio", "gauge", "How many times slower a node's slowest rank is.",
     put_slow_nodes},
    {"covey_node_silent_ranks", "gauge", "A node's ranks that do not answer.", put_silent_nodes},
    {"covey_job_findings", "gauge", "Findings of a report.", put_findings},
    {"covey_job_finding_cost_seconds", "gauge", "The time that those findings cost.", put_costs},
};

typedef struct {
    const job_metrics *items;
    size_t count;
} job_list;

/* The format wants all samples of a metric together. */
static covey_status write_families(FILE *out, const void *subject, covey_error *error)
{
    (void)error;
    const job_list *jobs = subject;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const char *name = families[i].name;
        prometheus_put_heading(out, name, families[i].type, families[i].help);
        for (size_t job = 0; job < jobs->count; job++)
            families[i].put(&(series){out, name, &jobs->items[job]});
    }
    return COVEY_OK;
}

covey_status prometheus_write(const job_metrics *jobs, size_t count, const file *target,
                              covey_error *error)
{
    return text_output(target, write_families, &(job_list){jobs, count}, error);
}
