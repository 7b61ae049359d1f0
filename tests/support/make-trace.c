/* Writes the trace of an imaginary job. See USAGE. */
#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/telemetry/recorder.h"
#include "tests/support/synthetic_trace.h"

#include <stdio.h>
#include <string.h>

static const char USAGE[] =
    "usage: make-trace OUT.h5 [SETTING=VALUE]... [FAULT=FIRST_RANK,RANKS,FACTOR,FROM[,SPELL]]...\n"
    "  settings: ranks spans (a rank) per-node per-switch per-group seconds rounds (0 or 1)\n"
    "            noise seed prefix (of nodes' names) per-turn (spans, if ranks are interleaved)\n"
    "  faults:   slow transfer frozen moving files crowded foreign work\n";

static bool read_fault(planted_fault *fault, const char *name, char *value)
{
    static const char *const names[] = {"",      "slow",    "transfer", "frozen", "moving",
                                        "files", "crowded", "foreign",  "work"};
    double numbers[] = {0, 1, 4, 0, 5};
    char *rest = NULL;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        const char *field = strtok_r(i ? NULL : value, ",", &rest);
        if (field && (!text_to_number(field, &numbers[i]) || numbers[i] < 0))
            return false;
    }
    *fault = (planted_fault){.first_rank = (size_t)numbers[0],
                             .rank_count = (size_t)numbers[1],
                             .factor = numbers[2],
                             .from = numbers[3],
                             .spell = numbers[4]};
    for (size_t kind = 0; kind < COUNT_OF(names); kind++)
        if (strcmp(name, names[kind]) == 0)
            fault->kind = (fault_kind)kind;
    return fault->kind != FAULT_NONE && fault->factor > 0 && fault->spell > 0;
}

static bool read_setting(synthetic_job *job, const char *name, const char *value)
{
    double number = 0;
    if (strcmp(name, "prefix") == 0) {
        job->node_prefix = value;
        return true;
    }
    if (!text_to_number(value, &number) || number < 0)
        return false;
    if (strcmp(name, "ranks") == 0)
        job->ranks = (size_t)number;
    else if (strcmp(name, "spans") == 0)
        job->spans_per_rank = (size_t)number;
    else if (strcmp(name, "per-node") == 0)
        job->ranks_per_node = (size_t)number;
    else if (strcmp(name, "per-switch") == 0)
        job->nodes_per_switch = (size_t)number;
    else if (strcmp(name, "per-group") == 0)
        job->switches_per_group = (size_t)number;
    else if (strcmp(name, "per-turn") == 0)
        job->spans_per_turn = (size_t)number;
    else if (strcmp(name, "seconds") == 0)
        job->seconds = number;
    else if (strcmp(name, "rounds") == 0)
        job->in_rounds = number > 0;
    else if (strcmp(name, "noise") == 0)
        job->noise = number;
    else if (strcmp(name, "seed") == 0)
        job->seed = (uint64_t)number;
    else
        return false;
    return true;
}

static bool read_job(synthetic_job *job, char **words)
{
    for (size_t faults = 0; *words; words++) {
        char *value = strchr(*words, '=');
        if (!value)
            return false;
        *value++ = '\0';
        if (!read_setting(job, *words, value) &&
            (faults == MOST_FAULTS || !read_fault(&job->faults[faults++], *words, value)))
            return false;
    }
    return job->ranks && job->spans_per_rank && job->ranks_per_node && job->seconds > 0;
}

int main(int count, char **words)
{
    synthetic_job job = synthetic_job_of(8);
    if (count < 2 || !read_job(&job, words + 2)) {
        fputs(USAGE, stderr);
        return 2;
    }
    covey_error error = {0};
    output_file output = {0};
    trace *run = synthetic_trace(&job);
    covey_status status = run ? output_claim(&output, words[1], &error) : NO_MEMORY(&error);
    if (status == COVEY_OK)
        status = trace_write(run, &output.partial, &error);
    if (status == COVEY_OK)
        status = output_commit(&output, &error);
    if (status == COVEY_OK)
        printf("%zu\n", run->span_count);
    else
        fprintf(stderr, "make-trace: %s\n", error.message);
    output_release(&output);
    trace_close(run);
    return status != COVEY_OK;
}
