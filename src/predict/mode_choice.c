#include "src/predict/mode_choice.h"

#include "src/predict/choice.h"
#include "src/predict/choice_probe.h"

/* A job that is estimated to be shorter than this is not worth measuring for. */
static const double SHORTEST_MEASURED_JOB = 0.2;

/* The longest probes span several periods of a cgroup's quota. */
static const double PROBED_SHARE = 0.02, SHORTEST_PROBE = 0.016, LONGEST_PROBE = 0.4;

static covey_status outline_job(prediction *self, node_speed *ranks, mode_choice *choice,
                                covey_error *error)
{
    const covey_context *context = self->job->root.context;
    const spill_entry *first = BUFFER_ITEMS(&self->parked.entries, spill_entry);
    *choice = (mode_choice){
        .model = self->model,
        .work = workload_of(self->model, self->parked.rows, first ? first->rows : 0,
                            layout_is_text(self->encoder.layout)),
        .cluster = {.ranks = ranks, .rank_count = (size_t)context->size, .link = LINK_NOMINAL},
        .threads = prediction_threads(self),
        .limit = context_memory_limit(context, self->job->options->memory_limit),
        .reading_seconds = lead_now(self->job) - self->job->root.record.origin};
    for (int rank = 0; rank < context->size; rank++)
        ranks[rank] = node_speed_nominal(choice->threads);
    return options_tolerance(self->job->options, context->size, &choice->cluster.tolerance, error);
}

static covey_status measure_and_weigh(prediction *self, node_speed *ranks, mode_choice *choice,
                                      covey_error *error)
{
    double start = lead_now(self->job);
    double seconds = PROBED_SHARE * choice->modes[choice->verdict.mode].seconds;
    TRY(choice_probe(self, fmin(fmax(seconds, SHORTEST_PROBE), LONGEST_PROBE), ranks,
                     &choice->cluster.link, error));
    choice->measured = true;
    TRY(choice_weigh(choice, error));
    choice->probing_seconds = lead_now(self->job) - start;
    return COVEY_OK;
}

covey_status mode_choose(prediction *self, const prediction_mode **mode, covey_error *error)
{
    size_t rank_count = (size_t)self->job->root.context->size;
    node_speed *ranks = ARENA_ARRAY(&self->memory, node_speed, rank_count);
    if (!ranks)
        return NO_MEMORY(error);
    mode_choice choice;
    TRY(outline_job(self, ranks, &choice, error));
    TRY(choice_weigh(&choice, error));
    if (rank_count > 1 && self->parked.rows > 0 &&
        choice.modes[choice.verdict.mode].seconds > SHORTEST_MEASURED_JOB)
        TRY(measure_and_weigh(self, ranks, &choice, error));
    TRY(lead_report(self->job,
                    json_pack("{so so}", "predicted_seconds", choice_describe_seconds(&choice),
                              "choice", choice_describe(&choice)),
                    error));
    return mode_named(mode_kind_name(choice.verdict.mode), mode, error);
}
