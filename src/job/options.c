#include "src/job/options.h"

#include <stdlib.h>

static covey_status ask_flag(void *is_stopped, covey_error *error)
{
    return atomic_load((atomic_bool *)is_stopped) ? FAIL(error, COVEY_STOPPED, "stopped on request")
                                                  : COVEY_OK;
}

covey_status covey_options_create(covey_options **options, covey_error *error)
{
    *options = calloc(1, sizeof **options);
    if (!*options)
        return NO_MEMORY(error);
    (*options)->reading.stop = (stop_source){ask_flag, &(*options)->is_stopped};
    return COVEY_OK;
}

void covey_options_stop(covey_options *options)
{
    atomic_store(&options->is_stopped, true);
}

void covey_options_set_oof_receiver(covey_options *options, covey_receiver receive, void *user)
{
    options->oof_receiver = receive;
    options->oof_user = user;
}

void covey_options_set_listener(covey_options *options, covey_listener function, void *user)
{
    options->reading.audience = (listener){function, user};
}

void covey_options_free(covey_options *options)
{
    if (options)
        arena_release(&options->memory);
    free(options);
}

const covey_options *options_or_defaults(const covey_options *options)
{
    static const covey_options defaults = {0};
    return options ? options : &defaults;
}

const read_options *options_reading(const covey_options *options)
{
    return &options_or_defaults(options)->reading;
}

covey_status options_tolerance(const covey_options *options, int ranks, size_t *tolerance,
                               covey_error *error)
{
    optional_whole wanted = options_or_defaults(options)->tolerate;
    *tolerance = wanted.given ? wanted.value : ranks > 1;
    if (*tolerance < (size_t)ranks)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "--tolerate %zu needs at least %zu ranks. With %d, it can be at most %d.",
                     *tolerance, *tolerance + 1, ranks, ranks - 1);
}
