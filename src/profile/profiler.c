/* Prepares a rank for profiling: checks what would fail later, and makes its board. */
#include "src/profile/profiler.h"

#include "src/base/clock.h"
#include "src/base/companion.h"
#include "src/base/text.h"
#include "src/job/options.h"
#include "src/job/path_guard.h"
#include "src/profile/program.h"
#include "src/telemetry/counter_choice.h"
#include "src/telemetry/live/publisher.h"
#include "src/telemetry/trace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char preloaded_name[] = "covey-profile.so", preload_setting[] = "LD_PRELOAD=";

/* The monitors of a job that was aborted outlive it by a moment. */
static covey_status check_with_patience(const char *path, covey_error *error)
{
    if (output_check(path, NULL) == COVEY_OK)
        return COVEY_OK;
    clock_sleep(0.5);
    return output_check(path, error);
}

/* Rank 0 claims the outputs only once MPI has started. A refusal then, or by one rank alone, would
 * leave the others waiting for it. So all check them now, and touch nothing. */
static covey_status check_outputs(covey_profiler *self, const covey_options *options,
                                  covey_error *error)
{
    if (!options->output || strcmp(options->output, "-") == 0)
        return BAD_INPUT(error, "a profile needs a path for its trace, such as job.trace.h5");
    const planned_output planned[] = {{"output", FILE_TRACE, options->output,
                                       (const char *[]){".partial", TRACE_LOG_ENDING, NULL}},
                                      {"prometheus", FILE_METRICS, options->prometheus,
                                       (const char *[]){".partial", PUBLISHER_ENDING, NULL}}};
    TRY(paths_check(planned, 2, &(input_set){0}, error));
    for (size_t i = 0; i < 2; i++)
        if (planned[i].path && (i == 0 || self->speaks))
            TRY(check_with_patience(planned[i].path, error));
    self->target = path_beside(options->output, "", &self->memory);
    self->folder = path_beside(options->output, TRACE_LOG_ENDING, &self->memory);
    if (options->prometheus)
        self->metrics = arena_printf(&self->memory, "%s", options->prometheus);
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status make_board(covey_profiler *self, const covey_options *options,
                               covey_error *error)
{
    self->descriptor = memfd_create("covey-profile", 0);
    void *mapped =
        self->descriptor < 0 || ftruncate(self->descriptor, sizeof(board)) != 0
            ? MAP_FAILED
            : mmap(NULL, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, self->descriptor, 0);
    if (mapped == MAP_FAILED)
        return FAIL(error, COVEY_FAILED, "cannot share memory with the program: %s",
                    strerror(errno));
    self->shared = mapped;
    self->shared->launched = getpid();
    sem_init(&self->shared->wake, true, 0);
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&self->shared->busy, &kind);
    pthread_mutexattr_destroy(&kind);
    return counters_choose(options->counters, &self->shared->counters, error);
}

/* The user's own preloads stay first, as a sanitiser's must. */
static covey_status extend_environment(covey_profiler *self, covey_launch *launch,
                                       covey_error *error)
{
    const char *const *environment = launch->environment;
    char library[PATH_MAX];
    if (!companion_find(preloaded_name, library))
        return FAIL(error, COVEY_FAILED, "this installation of Covey lacks %s", library);
    if (strpbrk(library, " :"))
        return FAIL(error, COVEY_FAILED,
                    "cannot preload %s: LD_PRELOAD has no room for a space or colon in a path",
                    library);
    size_t count = 0, kept = 0;
    while (environment[count])
        count++;
    const char **extended = ARENA_ARRAY(&self->memory, const char *, count + 3);
    const char *preloads = "";
    for (size_t i = 0; extended && i < count; i++) {
        if (text_starts_with(environment[i], preload_setting))
            preloads = environment[i] + strlen(preload_setting);
        else if (!text_starts_with(environment[i], BOARD_VARIABLE "="))
            extended[kept++] = environment[i];
    }
    if (extended) {
        extended[kept++] = arena_printf(&self->memory, "%s%s%s%s", preload_setting, preloads,
                                        *preloads ? ":" : "", library);
        extended[kept] = arena_printf(&self->memory, BOARD_VARIABLE "=/proc/%d/fd/%d", getpid(),
                                      self->descriptor);
        launch->environment = extended;
    }
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status prepare(covey_profiler *self, covey_launch *launch,
                            const covey_options *options, covey_error *error)
{
    TRY(program_find(self->program, &self->memory, &launch->path, error));
    TRY(check_outputs(self, options, error));
    const char *obstacle = program_obstacle(launch->path);
    if (obstacle && self->speaks)
        listener_warn(&self->audience, "cannot attach to %s, which %s. It runs without a trace.",
                      self->program, obstacle);
    if (obstacle)
        return COVEY_OK;
    TRY(make_board(self, options, error));
    TRY(extend_environment(self, launch, error));
    self->shared->may_start = !self->speaks;
    return COVEY_OK;
}

covey_status covey_profiler_create(covey_launch *launch, const covey_options *options,
                                   covey_profiler **created, covey_error *error)
{
    options = options_or_defaults(options);
    covey_profiler *self = *created = malloc(sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = (covey_profiler){.descriptor = -1,
                             .program = launch->path,
                             .speaks = launch->is_first,
                             .audience = options->reading.audience};
    covey_status status = prepare(self, launch, options, error);
    if (status != COVEY_OK) {
        covey_profiler_free(self);
        *created = NULL;
    }
    return status;
}

void covey_profiler_free(covey_profiler *profiler)
{
    if (!profiler)
        return;
    if (profiler->shared)
        munmap(profiler->shared, sizeof(board));
    if (profiler->descriptor >= 0)
        close(profiler->descriptor);
    arena_release(&profiler->memory);
    free(profiler);
}
