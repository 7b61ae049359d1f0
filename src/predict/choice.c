#include "src/predict/choice.h"

#include "src/base/json.h"

covey_status choice_weigh(mode_choice *choice, covey_error *error)
{
    forecast_estimate_modes(&choice->work, &choice->cluster, choice->modes);
    if (choice->measured)
        TRY(forecast_correct_modes(shipped_jobs(), &choice->work, &choice->cluster, choice->modes,
                                   error));
    for (mode_kind kind = 0; kind < MODE_COUNT; kind++) {
        mode_forecast *forecast = &choice->modes[kind];
        const prediction_mode *mode;
        forecast->applies &= mode_named(mode_kind_name(kind), &mode, NULL) == COVEY_OK;
        if (!forecast->applies)
            continue;
        forecast->memory_bytes =
            mode->bytes_needed(choice->model, choice->cluster.rank_count, choice->threads);
        forecast->fits = forecast->memory_bytes <= choice->limit.bytes;
    }
    choice->verdict = forecast_pick_mode(choice->modes);
    return COVEY_OK;
}

static json_t *describe_workload(const inference_workload *work)
{
    const row_cost *row = &work->row_seconds;
    const wide_work *wide = &work->wide;
    json_t *row_seconds = json_pack("{sf sf sf sf sf sf}", "sweeps", row->sweeps, "descents",
                                    row->descents, "products", row->products, "rest", row->rest,
                                    "input", row->input, "output", row->output);
    json_t *wide_layers = json_pack("{sf sf}", "layers", wide->layers, "weights", wide->weights);
    return json_pack("{sf sf so sf sf sf sf sf sf sf so}", "rows", work->rows, "chunk_rows",
                     work->chunk_rows, "row_seconds", row_seconds, "sum_bytes", work->sum_bytes,
                     "output_bytes", work->output_bytes, "model_bytes", work->model_bytes, "levels",
                     work->levels, "members", work->members, "folds", work->folds, "heaviest_fold",
                     work->heaviest_fold, "wide", wide_layers);
}

static json_t *describe_ranks(const inference_cluster *cluster)
{
    json_t *ranks = json_array();
    for (size_t r = 0; r < cluster->rank_count; r++) {
        const node_speed *rank = &cluster->ranks[r];
        json_push(&ranks, json_pack("{sf sf sf sf sf}", "sweeps", rank->sweeps, "descents",
                                    rank->descents, "products", rank->products, "cores",
                                    rank->cores, "threads", rank->threads));
    }
    return ranks;
}

static json_t *describe_mode(const mode_choice *choice, mode_kind kind)
{
    const mode_forecast *mode = &choice->modes[kind];
    const mode_parts *parts = &mode->estimate;
    json_t *estimate = json_pack("{sf sf sf sf}", "load", parts->load, "compute", parts->compute,
                                 "transfer", parts->transfer, "write", parts->write);
    return json_pack("{ss sf so sf sI sb}", "mode", mode_kind_name(kind), "seconds",
                     choice_seconds(choice, kind), "estimate_seconds", estimate, "correction",
                     mode->seconds / mode_parts_seconds(parts), "memory_bytes",
                     (json_int_t)mode->memory_bytes, "fits", mode->fits);
}

json_t *choice_describe(const mode_choice *choice)
{
    const inference_cluster *cluster = &choice->cluster;
    json_t *modes = json_array();
    for (mode_kind kind = 0; kind < MODE_COUNT; kind++)
        if (choice->modes[kind].applies)
            json_push(&modes, describe_mode(choice, kind));
    json_t *link = json_pack("{sf sf}", "latency", cluster->link.latency, "bandwidth",
                             cluster->link.bandwidth);
    return json_pack("{ss so sf sf sf sb so so sI so}", "reason", choice->verdict.reason, "modes",
                     modes, "read_seconds", choice->reading_seconds, "probe_seconds",
                     choice->probing_seconds, "memory_limit_bytes", (double)choice->limit.bytes,
                     "measured", choice->measured, "rank_speeds", describe_ranks(cluster), "link",
                     link, "tolerance", (json_int_t)cluster->tolerance, "workload",
                     describe_workload(&choice->work));
}

json_t *choice_describe_seconds(const mode_choice *choice)
{
    json_t *seconds = json_object();
    for (mode_kind kind = 0; kind < MODE_COUNT; kind++)
        if (choice->modes[kind].applies &&
            json_object_set_new(seconds, mode_kind_name(kind),
                                json_real(choice_seconds(choice, kind))) != 0) {
            json_decref(seconds);
            return NULL;
        }
    return seconds;
}
