#include "src/job/job.h"

#include "src/base/json.h"
#include "src/telemetry/counter_choice.h"

covey_status lead_report(job_lead *job, json_t *object, covey_error *error)
{
    return json_object_update_new(job->summary, object) == 0 ? COVEY_OK : NO_MEMORY(error);
}

static json_t *describe_traffic(shard_traffic total)
{
    return json_pack("{s{sI sI sI sI}}", "shard_cache", "hits", (json_int_t)total.hits, "misses",
                     (json_int_t)total.misses, "bytes_read", (json_int_t)total.bytes_read,
                     "from_peers", (json_int_t)total.from_peers);
}

static covey_status summarise(job_lead *job, double seconds, covey_error *error)
{
    covey_context *context = job->root.context;
    json_t *passed_over = json_array();
    for (int rank = 0; rank < context->size; rank++)
        if (job->root.workers[rank].passed_over)
            json_push(&passed_over, json_integer(rank));
    TRY(lead_report(job,
                    json_pack("{si sf so sI sI}", "ranks", context->size, "seconds", seconds,
                              "not_waited_for", passed_over, "decoded_blocks",
                              (json_int_t)job->decoded_blocks, "recomputed_blocks",
                              (json_int_t)job->recomputed_blocks),
                    error));
    if (job->caches_shards)
        TRY(lead_report(job, describe_traffic(job->root.record.traffic), error));
    return COVEY_OK;
}

/* The summary names the trace, in which it is stored too, only if that is saved. */
static covey_status save_and_hand_over(job_lead *job, covey_error *error)
{
    recorder *record = &job->root.record;
    TRY(lead_report(job, json_pack("{ss}", "trace", record->about.path), error));
    if (!recorder_finish(record, job->summary, &job->files.trace))
        json_object_del(job->summary, "trace");
    return json_hand_over(json_incref(job->summary), &job->root.context->summary, error);
}

static covey_status ask_coordinator(void *root, covey_error *error)
{
    return coordinator_check_stop(root, error);
}

static covey_status begin_and_lead(job_lead *job, covey_context *context, const job_plan *plan,
                                   covey_error *error)
{
    TRY(coordinator_begin(&job->root, context, plan->stages, job->options->threads, *job->audience,
                          error));
    if (!job->options->no_trace)
        TRY(counters_choose(job->options->counters, &job->root.record.counters, error));
    TRY(recorder_describe(&job->root.record, plan->name, job->options->output, *job->audience,
                          error));
    TRY(watch_create(&job->files.eye, &job->root.record.about, *job->audience, error));
    recorder_observe(&job->root.record, watch_observer(job->files.eye));
    return job->summary ? plan->lead(job, plan->user, error) : NO_MEMORY(error);
}

covey_status job_run(covey_context *context, const job_plan *plan, const covey_options *options,
                     covey_error *error)
{
    if (context->rank != ROOT)
        return worker_serve(context, plan->stages, error);

    covey_options stoppable = *options_or_defaults(options);
    job_lead job = {.options = &stoppable,
                    .files = {.context = context, .record = &job.root.record},
                    .audience = &options_reading(options)->audience,
                    .summary = json_object()};
    stoppable.reading.stop = (stop_source){ask_coordinator, &job.root};
    covey_error outcome = {0};
    outcome.status = begin_and_lead(&job, context, plan, &outcome);
    if (outcome.status != COVEY_OK) /* a change would be the real cause, of whatever went wrong */
        destination_check_mapped(&job.files, &outcome);
    double seconds = lead_now(&job) - job.root.record.origin;
    watch_hush(job.files.eye);
    coordinator_dismiss(&job.root, &outcome);
    if (outcome.status == COVEY_OK)
        outcome.status = summarise(&job, seconds, &outcome);
    if (outcome.status == COVEY_OK)
        outcome.status = save_and_hand_over(&job, &outcome);
    else
        recorder_give_up(&job.root.record, outcome.status);
    if (outcome.status != COVEY_OK && error)
        *error = outcome;

    watch_finish(job.files.eye, outcome.status);
    json_decref(job.summary);
    destination_release(&job.files);
    coordinator_release(&job.root);
    return outcome.status;
}
