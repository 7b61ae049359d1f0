#include "predictor/inference/mode_forecast.h"

#include "predictor/model/residual.h"
#include "src/base/sizes.h"

#include <string.h>

/* A job that overruns its allocation is lost, and one that ends early only was asked too much for.
 * So a forecast that is too short costs twice as much. */
static const char LOSS[] = "asymmetric:2";

/* Timed runs are noisy, and larger trees or steps do worse on jobs that were left out. */
static const char BOOSTER[] = "gbt:trees=40,rate=0.08,leaves=3,min_leaf=15,l2=10";

/* A run that is further off its estimate met an accident, which should not bend the trend. */
static const double LARGEST_MISS = 2.5;

/* What a mode must gain over a better-behaved one, as a factor and in seconds. `data` suffers least
 * from a rank that slows down later. */
static const double GAIN_NEEDED = 1.08, SECONDS_WORTH_SAVING = 0.05;

static const recorded_job shipped[] = {
#include "predictor/inference/shipped_jobs.inc"
};

job_records shipped_jobs(void)
{
    return (job_records){shipped, COUNT_OF(shipped)};
}

void forecast_estimate_modes(const inference_workload *work, const inference_cluster *cluster,
                             mode_forecast modes[MODE_COUNT])
{
    for (mode_kind mode = 0; mode < MODE_COUNT; mode++) {
        mode_forecast *made = &modes[mode];
        *made = (mode_forecast){.applies = mode_applies(mode, work, cluster->rank_count)};
        if (made->applies)
            made->estimate = mode_estimate(mode, work, cluster);
        made->seconds = mode_parts_seconds(&made->estimate);
    }
}

typedef struct {
    double share;      /* of their threads' time that the ranks get */
    double unevenness; /* 0 when the slowest rank is as fast as the mean, and 1 when it is silent */
} cluster_traits;

static cluster_traits traits_of(const inference_cluster *cluster)
{
    double cores = 0, threads = 0, fewest = INFINITY;
    for (size_t r = 0; r < cluster->rank_count; r++) {
        cores += cluster->ranks[r].cores;
        threads += cluster->ranks[r].threads;
        fewest = fmin(fewest, cluster->ranks[r].cores);
    }
    return (cluster_traits){cores / threads, 1 - fewest * (double)cluster->rank_count / cores};
}

/* Nearly all inputs are shares of a whole. So a wrong constant in the estimate shows as a trend,
 * and a job far larger than the recorded ones still lies among them. One model serves all modes,
 * since what it learns of the members then cancels when they are compared. */
static size_t describe(mode_kind mode, const inference_workload *work,
                       const inference_cluster *cluster, const mode_parts *parts, double *inputs)
{
    const row_cost *row = &work->row_seconds;
    double seconds = mode_parts_seconds(parts), ranks = log2((double)cluster->rank_count);
    double row_total =
        row->sweeps + row->descents + row->products + row->rest + row->input + row->output;
    double divided = mode == MODE_MODEL, coded = mode == MODE_CODED;
    cluster_traits traits = traits_of(cluster);
    const double described[] = {
        divided,
        coded,
        parts->load / seconds,
        parts->transfer / seconds,
        parts->write / seconds,
        row->sweeps / row_total,
        row->descents / row_total,
        row->products / row_total,
        row->rest / row_total,
        row->input / row_total,
        row->output / row_total,
        fmin(work->chunk_rows * (double)cluster->rank_count / work->rows, 1),
        ranks,
        traits.share,
        traits.unevenness,
        divided * ranks,
        divided * traits.unevenness,
        divided * work->heaviest_fold,
        coded * ranks,
        coded * traits.unevenness,
        coded * traits.share,
    };
    _Static_assert(COUNT_OF(described) <= INPUT_LIMIT, "the trend takes no more inputs");
    memcpy(inputs, described, sizeof described);
    return COUNT_OF(described);
}

/* The target is the logarithm of a run's time over its estimate. */
static covey_status learn(job_records records, arena *memory, residual *fitted, covey_error *error)
{
    size_t most = records.count * MODE_COUNT;
    double *inputs = ARENA_ARRAY(memory, double, most *INPUT_LIMIT);
    double *targets = ARENA_ARRAY(memory, double, most);
    double *misses = ARENA_ARRAY(memory, double, most);
    uint64_t *groups = ARENA_ARRAY(memory, uint64_t, most);
    if (memory->failed)
        return NO_MEMORY(error);
    regression_rows rows = {.inputs = inputs, .targets = targets, .groups = groups};
    for (size_t j = 0; j < records.count; j++) {
        const recorded_job *job = &records.jobs[j];
        inference_cluster cluster = recorded_cluster(job);
        for (mode_kind mode = 0; mode < MODE_COUNT; mode++) {
            if (job->seconds[mode] <= 0)
                continue;
            mode_parts parts = mode_estimate(mode, &job->work, &cluster);
            rows.width =
                describe(mode, &job->work, &cluster, &parts, inputs + rows.count * rows.width);
            double miss = job->seconds[mode] / mode_parts_seconds(&parts);
            targets[rows.count] = log(fmin(fmax(miss, 1 / LARGEST_MISS), LARGEST_MISS));
            groups[rows.count++] = j;
        }
    }
    objective goal;
    if (!objective_parse(LOSS, 0, &goal))
        return FAIL(error, COVEY_FAILED, "there is no objective \"%s\"", LOSS);
    return residual_fit(&rows, BOOSTER, goal, memory, fitted, misses, error);
}

covey_status forecast_correct_modes(job_records records, const inference_workload *work,
                                    const inference_cluster *cluster,
                                    mode_forecast modes[MODE_COUNT], covey_error *error)
{
    arena memory = {0};
    residual fitted = {0};
    covey_status status = learn(records, &memory, &fitted, error);
    for (mode_kind mode = 0; status == COVEY_OK && mode < MODE_COUNT; mode++) {
        if (!modes[mode].applies)
            continue;
        double inputs[INPUT_LIMIT];
        describe(mode, work, cluster, &modes[mode].estimate, inputs);
        double correction = residual_predict(&fitted, inputs);
        modes[mode].seconds = mode_parts_seconds(&modes[mode].estimate) * exp(correction);
    }
    arena_release(&memory);
    return status;
}

static mode_kind smallest_mode(const mode_forecast *modes)
{
    mode_kind smallest = MODE_DATA;
    for (mode_kind mode = 0; mode < MODE_COUNT; mode++)
        if (modes[mode].applies && modes[mode].memory_bytes < modes[smallest].memory_bytes)
            smallest = mode;
    return smallest;
}

static bool clearly_beats(const mode_forecast *modes, mode_kind mode, mode_kind rival)
{
    return modes[mode].seconds * GAIN_NEEDED + SECONDS_WORTH_SAVING < modes[rival].seconds;
}

static const char *reason_for(const mode_forecast *modes, mode_kind picked)
{
    const char *reason = "no other mode applies to this model on these ranks";
    for (mode_kind mode = 0; mode < MODE_COUNT; mode++)
        if (modes[mode].applies && mode != picked)
            reason = "it is predicted to be the fastest";
    for (mode_kind mode = 0; mode < MODE_COUNT; mode++) {
        if (!modes[mode].applies || modes[mode].seconds >= modes[picked].seconds)
            continue;
        if (!modes[mode].fits)
            return "a faster mode does not fit in memory";
        reason = "the modes are about equally fast, and this one suffers least from a slow rank";
    }
    return reason;
}

mode_verdict forecast_pick_mode(const mode_forecast modes[MODE_COUNT])
{
    mode_kind picked = MODE_COUNT;
    for (mode_kind mode = 0; mode < MODE_COUNT; mode++)
        if (modes[mode].applies && modes[mode].fits &&
            (picked == MODE_COUNT || clearly_beats(modes, mode, picked)))
            picked = mode;
    if (picked == MODE_COUNT)
        return (mode_verdict){smallest_mode(modes),
                              "no mode fits in memory, and this one needs the least"};
    return (mode_verdict){picked, reason_for(modes, picked)};
}
