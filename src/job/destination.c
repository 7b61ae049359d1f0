#include "src/job/destination.h"

#include "src/base/journal.h"
#include "src/base/sizes.h"
#include "src/job/leftovers.h"
#include "src/job/path_guard.h"
#include "src/telemetry/live/publisher.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void note_temporaries(const destination *claimed, const char *path)
{
    if (claimed->context && path)
        context_note_temporaries(claimed->context, path);
}

/* All that any kind of job writes or removes beside each of its files. */
static const char *const beside_output[] = {".partial",
                                            ".partial.spill",
                                            ".table.scratch.spill",
                                            ".journal",
                                            (".journal" JOURNAL_COPY_ENDING),
                                            SIGNPOST_ENDING,
                                            SCRATCH_ENDINGS,
                                            NULL};
static const char *const beside_oof[] = {".partial", NULL};
static const char *const beside_trace[] = {".partial", TRACE_LOG_ENDING, NULL};
static const char *const beside_metrics[] = {".partial", PUBLISHER_ENDING, NULL};

/* Each is NULL if it is not wanted. */
typedef struct {
    const char *output, *oof, *trace, *metrics;
    bool are_taken_over;
} job_paths;

static job_paths paths_with_telemetry(destination *claimed, const covey_options *options)
{
    job_paths paths = {.output = options->output,
                       .oof = claimed->kind == FILE_MODEL ? options->oof : NULL,
                       .metrics = claimed->eye ? options->prometheus : NULL,
                       .are_taken_over = options->take_over};
    if (!options->no_trace && options->trace)
        paths.trace = options->trace;
    else if (!options->no_trace && options->output)
        paths.trace = trace_beside(options->output, &claimed->memory);
    return paths;
}

static covey_status claim_trace(destination *claimed, const char *path, covey_error *error)
{
    TRY(output_claim(&claimed->trace, path, error));
    note_temporaries(claimed, claimed->trace.partial.path);
    if (claimed->record)
        recorder_start_log(claimed->record, &claimed->trace);
    return COVEY_OK;
}

static covey_status claim_metrics(destination *claimed, const char *path, covey_error *error)
{
    claimed->metrics.is_public = true;
    TRY(output_claim(&claimed->metrics, path, error));
    note_temporaries(
        claimed, arena_printf(&claimed->memory, "%s" PUBLISHER_ENDING, claimed->metrics.target));
    note_temporaries(claimed, claimed->metrics.partial.path);
    return watch_publish(claimed->eye, &claimed->metrics, error);
}

/* Claiming empties and removes files, so all paths are checked before the first is claimed. */
static covey_status claim_paths(destination *claimed, job_paths paths, covey_error *error)
{
    if (claimed->memory.failed)
        return NO_MEMORY(error);
    if (paths.output && strcmp(paths.output, "-") == 0)
        return BAD_INPUT(error, "--output needs a path: only predictions go to standard output");
    if (paths.oof && strcmp(paths.oof, "-") == 0)
        return BAD_INPUT(error, "--oof needs a path");
    const planned_output planned[] = {{"output", claimed->kind, paths.output, beside_output},
                                      {"oof", FILE_PREDICTIONS, paths.oof, beside_oof},
                                      {"trace", FILE_TRACE, paths.trace, beside_trace},
                                      {"prometheus", FILE_METRICS, paths.metrics, beside_metrics}};
    TRY(paths_check(planned, COUNT_OF(planned), &claimed->inputs, error));
    claimed->output.allowed = claimed->oof.allowed = claimed->trace.allowed =
        &claimed->inputs.readers;
    claimed->output.takes_over = claimed->oof.takes_over = claimed->trace.takes_over =
        claimed->metrics.takes_over = paths.are_taken_over;
    if (paths.output) {
        TRY(output_claim(&claimed->output, paths.output, error));
        leftovers_reclaim(&claimed->output, &claimed->memory);
    }
    if (paths.oof) {
        TRY(output_claim(&claimed->oof, paths.oof, error));
        note_temporaries(claimed, claimed->oof.partial.path);
    }
    if (paths.trace)
        TRY(claim_trace(claimed, paths.trace, error));
    return paths.metrics ? claim_metrics(claimed, paths.metrics, error) : COVEY_OK;
}

covey_status destination_claim_trace(destination *claimed, const covey_options *options,
                                     covey_error *error)
{
    return claim_paths(claimed, paths_with_telemetry(claimed, options), error);
}

static const char *folder_of(const char *path, arena *memory)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? arena_printf(memory, "%.*s.", (int)(slash + 1 - path), path) : ".";
}

/* A job that was taken over may wake, and make scratch files under the output's name. */
static covey_status choose_scratch_stem(destination *claimed, const covey_options *options,
                                        covey_error *error)
{
    if (options->output && !options->scratch && !options->take_over) {
        claimed->scratch_stem = claimed->output.target;
        return COVEY_OK;
    }
    const char *folder =
        options->scratch ? options->scratch : folder_of(claimed->output.target, &claimed->memory);
    if (!folder)
        return NO_MEMORY(error);
    TRY(file_create_unique(&claimed->scratch_anchor, folder, error));
    claimed->scratch_stem = claimed->scratch_anchor.path;
    if (options->output)
        claimed->signpost =
            leftovers_signpost(&claimed->output, &claimed->scratch_anchor, &claimed->memory);
    return COVEY_OK;
}

/* The partial output comes last, since it is the lock that guards the others. */
static void note_all_temporaries(destination *claimed)
{
    const char *path;
    for (size_t i = 0; (path = leftovers_scratch_path(claimed->scratch_stem, i, &claimed->memory));
         i++)
        note_temporaries(claimed, path);
    note_temporaries(claimed, claimed->scratch_anchor.path);
    note_temporaries(claimed, claimed->signpost);
    note_temporaries(claimed, claimed->output.partial.path);
}

covey_status destination_claim(destination *claimed, const covey_options *options, bool traced,
                               covey_error *error)
{
    job_paths paths =
        traced ? paths_with_telemetry(claimed, options)
               : (job_paths){.output = options->output, .are_taken_over = options->take_over};
    TRY(claim_paths(claimed, paths, error));
    TRY(choose_scratch_stem(claimed, options, error));
    note_all_temporaries(claimed);
    return COVEY_OK;
}

covey_status destination_scratch(const destination *claimed, const char *ending, file *scratch,
                                 covey_error *error)
{
    return file_create_scratch(scratch, claimed->scratch_stem, ending, error);
}

covey_status destination_check_mapped(const destination *claimed, covey_error *error)
{
    for (size_t i = 0; i < COUNT_OF(claimed->mapped); i++)
        if (claimed->mapped[i] && claimed->mapped[i]->path)
            TRY(file_check_unchanged(claimed->mapped[i], error));
    return COVEY_OK;
}

covey_status destination_commit(destination *claimed, covey_error *error)
{
    TRY(destination_check_mapped(claimed, error));
    TRY(inputs_check_complete(&claimed->inputs, error));
    if (claimed->oof.target)
        TRY(output_commit(&claimed->oof, error));
    return claimed->output.target ? output_commit(&claimed->output, error) : COVEY_OK;
}

void destination_release(destination *claimed)
{
    if (claimed->context)
        context_forget_temporaries(claimed->context);
    if (claimed->signpost && file_is_same(claimed->signpost, claimed->scratch_anchor.path))
        unlink(claimed->signpost);
    claimed->signpost = NULL;
    file_release(&claimed->scratch_anchor);
    output_release(&claimed->metrics);
    output_release(&claimed->trace);
    output_release(&claimed->oof);
    output_release(&claimed->output);
    inputs_release(&claimed->inputs);
    arena_release(&claimed->memory);
}
