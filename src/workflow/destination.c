#include "src/workflow/destination.h"

#include "src/telemetry/live/publisher.h"
#include "src/workflow/path_guard.h"
#include "src/workflow/resume/leftovers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void note_litter(const destination *claimed, const char *path)
{
    if (claimed->context && path)
        context_note_litter(claimed->context, path);
}

static bool is_among(const char *path, text_list inputs)
{
    for (size_t i = 0; i < inputs.count; i++)
        if (inputs.items[i] && file_is_same(path, inputs.items[i]))
            return true;
    return false;
}

static covey_status claim_unless_input(output_file *output, const char *path, text_list inputs,
                                       covey_error *error)
{
    if (strcmp(path, "-") == 0)
        return BAD_INPUT(error, "--output needs a path: only predictions go to standard output");
    if (is_among(path, inputs))
        return BAD_INPUT(error, "%s is an input of this job. Choose another output.", path);
    return output_claim(output, path, error);
}

/* The live log replaces whatever has its name. */
static covey_status check_log_is_free(destination *claimed, text_list inputs, covey_error *error)
{
    const char *log = arena_printf(&claimed->memory, "%s" TRACE_LOG_ENDING, claimed->trace.target);
    const char *partial = log ? arena_printf(&claimed->memory, "%s.partial", log) : NULL;
    if (!partial)
        return NO_MEMORY(error);
    bool is_output = claimed->output.target && file_is_same(partial, claimed->output.partial.path);
    if (is_output || is_among(log, inputs))
        return BAD_INPUT(error, "the trace's live log would replace %s. Choose another --trace.",
                         log);
    return COVEY_OK;
}

static covey_status claim_trace(destination *claimed, const covey_options *options,
                                text_list inputs, covey_error *error)
{
    if (options->no_trace || (!options->trace && !options->output))
        return COVEY_OK;
    const char *path =
        options->trace ? options->trace : trace_beside(options->output, &claimed->memory);
    const char *partial = path ? arena_printf(&claimed->memory, "%s.partial", path) : NULL;
    if (!partial)
        return NO_MEMORY(error);
    if (options->output && file_is_same(partial, claimed->output.partial.path))
        return BAD_INPUT(error, "%s can't be both the output and the trace", path);
    TRY(claim_unless_input(&claimed->trace, path, inputs, error));
    note_litter(claimed, claimed->trace.partial.path);
    TRY(check_log_is_free(claimed, inputs, error));
    if (claimed->record)
        recorder_start_log(claimed->record, &claimed->trace);
    return COVEY_OK;
}

static covey_status claim_metrics(destination *claimed, const char *path, text_list inputs,
                                  covey_error *error)
{
    if (is_among(path, inputs) || paths_collide(path, claimed->output.target) ||
        paths_collide(path, claimed->trace.target) ||
        paths_collide(path, claimed->record->log_path))
        return BAD_INPUT(error, "%s is another file of this job. Choose another --prometheus.",
                         path);
    TRY(path_check_replaceable(path, "prometheus", error));
    TRY(output_claim(&claimed->metrics, path, error));
    note_litter(claimed,
                arena_printf(&claimed->memory, "%s" PUBLISHER_ENDING, claimed->metrics.target));
    note_litter(claimed, claimed->metrics.partial.path);
    return watch_publish(claimed->eye, &claimed->metrics, error);
}

covey_status destination_claim_trace(destination *claimed, const covey_options *options,
                                     text_list inputs, covey_error *error)
{
    TRY(claim_trace(claimed, options, inputs, error));
    if (claimed->eye && options->prometheus)
        TRY(claim_metrics(claimed, options->prometheus, inputs, error));
    return COVEY_OK;
}

static covey_status choose_scratch_stem(destination *claimed, const covey_options *options,
                                        covey_error *error)
{
    if (options->output && !options->scratch) {
        claimed->scratch_stem = claimed->output.target;
        return COVEY_OK;
    }
    const char *folder = options->scratch ? options->scratch : ".";
    TRY(file_create_unique(&claimed->scratch_anchor, folder, error));
    claimed->scratch_stem = claimed->scratch_anchor.path;
    if (options->output)
        claimed->signpost =
            leftovers_signpost(&claimed->output, &claimed->scratch_anchor, &claimed->memory);
    return COVEY_OK;
}

/* The partial output comes last, since it is the lock that guards the others. */
static void note_all_litter(destination *claimed)
{
    const char *path;
    for (size_t i = 0; (path = leftovers_scratch_path(claimed->scratch_stem, i, &claimed->memory));
         i++)
        note_litter(claimed, path);
    note_litter(claimed, claimed->scratch_anchor.path);
    note_litter(claimed, claimed->signpost);
    note_litter(claimed, claimed->output.partial.path);
}

covey_status destination_claim(destination *claimed, const covey_options *options, bool traced,
                               text_list inputs, covey_error *error)
{
    if (options->output) {
        TRY(claim_unless_input(&claimed->output, options->output, inputs, error));
        leftovers_reclaim(&claimed->output, &claimed->memory);
    }
    if (traced)
        TRY(destination_claim_trace(claimed, options, inputs, error));
    TRY(choose_scratch_stem(claimed, options, error));
    note_all_litter(claimed);
    return COVEY_OK;
}

covey_status destination_scratch(const destination *claimed, const char *ending, file *scratch,
                                 covey_error *error)
{
    return file_create_scratch(scratch, claimed->scratch_stem, ending, error);
}

void destination_release(destination *claimed)
{
    if (claimed->context)
        context_forget_litter(claimed->context);
    file_release(&claimed->scratch_anchor);
    if (claimed->signpost)
        unlink(claimed->signpost);
    claimed->signpost = NULL;
    output_release(&claimed->metrics);
    output_release(&claimed->trace);
    output_release(&claimed->output);
    arena_release(&claimed->memory);
}
