#include "src/base/blas_room.h"
#include "src/base/hdf5_scope.h"
#include "src/base/json.h"
#include "src/base/text.h"
#include "src/report/report_json.h"
#include "src/report/report_outputs.h"

#include <covey/model.h>
#include <covey/report.h>
#include <string.h>

/* Different runs, and what was found in each. */
typedef struct {
    trace **traces;
    analysis *analyses;
    studied_run *runs;
    size_t count;
    arena memory;
} study;

/* Leaves `error` as it is, unless `path` looks like the output of a job. */
static void point_to_trace(const char *path, arena *memory, covey_error *error)
{
    char *output = arena_printf(memory, "%s", path);
    if (output)
        hdf5_split_path(output); /* the output of a product is named as "C.h5:/C" */
    const char *beside = output ? trace_beside(output, memory) : NULL;
    if (!beside)
        return;
    trace *found = NULL;
    if (trace_open(beside, &found, NULL) == COVEY_OK)
        error_format(error, COVEY_BAD_INPUT,
                     "%s is a job's output, not its trace. Pass %s in its place.", path, beside);
    else if (covey_is_model_file(path))
        error_format(error, COVEY_BAD_INPUT,
                     "%s is a model, not a trace. Training writes its trace to %s, unless it has "
                     "--trace or --no-trace.",
                     path, beside);
    trace_close(found);
}

/* Takes `run`. A pattern such as "model.trace.*" may name both forms of one run, which then counts
 * once, in its fuller form. */
static void keep_run(study *all, trace *run)
{
    size_t place = 0;
    while (place < all->count && strcmp(all->traces[place]->run_id, run->run_id) != 0)
        place++;
    trace *kept = all->traces[place];
    if (kept && kept->state == TRACE_FINISHED) {
        trace_close(run);
        return;
    }
    all->count += !kept;
    all->traces[place] = run;
    trace_close(kept);
}

/* A file's name may hold any bytes, and JSON can't. */
static covey_status make_path_utf8(trace *run, arena *memory, covey_error *error)
{
    char *path = arena_printf(memory, "%s", run->path);
    if (!path)
        return NO_MEMORY(error);
    text_make_utf8(path);
    run->path = path;
    return COVEY_OK;
}

static covey_status open_traces(study *all, text_list paths, covey_error *error)
{
    all->traces = ARENA_ARRAY(&all->memory, trace *, paths.count);
    all->analyses = ARENA_ARRAY(&all->memory, analysis, paths.count);
    all->runs = ARENA_ARRAY(&all->memory, studied_run, paths.count);
    if (all->memory.failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < paths.count; i++) {
        trace *run = NULL;
        covey_status status = trace_open(paths.items[i], &run, error);
        if (status == COVEY_BAD_INPUT)
            point_to_trace(paths.items[i], &all->memory, error);
        TRY(status);
        keep_run(all, run);
    }
    return COVEY_OK;
}

static void tell_of_torn_ends(const study *all, const listener *audience)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->traces[i]->has_torn_end)
            listener_warn(audience,
                          "the end of %s is damaged or still being written: the report covers the "
                          "first %.1f s of the job",
                          all->traces[i]->path, all->traces[i]->seconds);
}

/* Where the ranks' spans are interleaved, each thread reads all of them to find its own. That adds
 * a twentieth to the work, so further threads would gain little. */
enum { MOST_THREADS = 32, SPANS_PER_THREAD = 1 << 16 };

static size_t threads_for(const trace *run, const covey_options *options)
{
    size_t most = size_min(blas_default_threads(), MOST_THREADS);
    return options->threads ? options->threads
                            : size_clamp(run->span_count / SPANS_PER_THREAD, 1, most);
}

static covey_status analyse_traces(study *all, const covey_options *options, covey_error *error)
{
    for (size_t i = 0; i < all->count; i++) {
        TRY(make_path_utf8(all->traces[i], &all->memory, error));
        size_t threads = threads_for(all->traces[i], options);
        TRY(analyse(all->traces[i], threads, &all->analyses[i], error));
        all->runs[i] = (studied_run){all->traces[i], &all->analyses[i], threads};
    }
    return COVEY_OK;
}

static void study_release(study *all)
{
    for (size_t i = 0; i < all->count; i++) {
        analysis_release(&all->analyses[i]);
        trace_close(all->traces[i]);
    }
    arena_release(&all->memory);
}

static covey_status make_report(study *all, report_outputs *outputs, text_list paths,
                                const covey_options *options, char **report, covey_error *error)
{
    if (paths.count == 0)
        return BAD_INPUT(error, "a report needs at least one trace");
    TRY(report_outputs_claim(outputs, options, paths, error));
    TRY(open_traces(all, paths, error));
    tell_of_torn_ends(all, &options->reading.audience);
    TRY(analyse_traces(all, options, error));
    TRY(report_outputs_write(outputs, all->runs, all->count, error));
    return report ? json_hand_over(report_describe(all->runs, all->count), report, error)
                  : COVEY_OK;
}

covey_status covey_report(const char *const *paths, size_t count, const covey_options *options,
                          char **report, covey_error *error)
{
    study all = {0};
    report_outputs outputs = {0};
    if (report)
        *report = NULL;
    covey_status status = make_report(&all, &outputs, (text_list){(const char **)paths, count},
                                      options_or_defaults(options), report, error);
    report_outputs_release(&outputs);
    study_release(&all);
    return status;
}
