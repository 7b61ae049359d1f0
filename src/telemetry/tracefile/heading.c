#include "src/telemetry/tracefile/heading.h"

#include "src/base/json.h"

json_t *heading_of(const trace *run)
{
    json_t *phases = json_array(), *counters = json_array();
    for (size_t i = 0; i < PHASE_COUNT; i++)
        json_push(&phases, json_string(phase_name((job_phase)i)));
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        json_push(&counters, json_pack("s?", run->counter_names[i]));
    return json_pack("{ss ss ss ss ss ss sf sf sb sI so so so}", "job", run->job, "version",
                     covey_version(), "run_id", run->run_id, "slurm_job", run->slurm_job,
                     "slurm_step", run->slurm_step, "output", run->output, "started", run->started,
                     "seconds", run->seconds, "finished", run->state == TRACE_FINISHED, "ranks",
                     (json_int_t)run->rank_count, "phases", phases, "counters", counters, "summary",
                     run->summary ? json_incref(run->summary) : json_object());
}

covey_status heading_read(json_t *heading, trace *run, covey_error *error)
{
    int finished;
    json_int_t ranks;
    json_t *counters;
    json_error_t fault;
    if (json_unpack_ex(heading, &fault, 0, "{ss ss ss ss ss sF sF sb sI so so}", "job", &run->job,
                       "run_id", &run->run_id, "slurm_job", &run->slurm_job, "slurm_step",
                       &run->slurm_step, "output", &run->output, "started", &run->started,
                       "seconds", &run->seconds, "finished", &finished, "ranks", &ranks, "counters",
                       &counters, "summary", &run->summary) != 0)
        return BAD_INPUT(error, "%s is damaged: in its manifest, %s", run->path, fault.text);
    if (ranks < 1 || ranks > TRACE_RANK_LIMIT || !is_job_length(run->seconds) ||
        !json_is_object(run->summary) || !json_is_array(counters))
        return BAD_INPUT(error, "%s is damaged: its manifest describes no job", run->path);
    run->state = finished ? TRACE_FINISHED : TRACE_UNFINISHED;
    run->rank_count = (size_t)ranks;
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        run->counter_names[i] = json_string_value(json_array_get(counters, i));
    return COVEY_OK;
}
