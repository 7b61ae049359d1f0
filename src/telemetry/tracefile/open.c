/* Which file a path stands for: a finished trace, or the live log of a later run. */
#include "src/telemetry/tracefile/log.h"
#include "src/telemetry/tracefile/rank_logs.h"
#include "src/telemetry/tracefile/read.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_folder(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static covey_status open_live(const char *path, trace **opened, covey_error *error)
{
    return (is_folder(path) ? rank_logs_open : trace_log_open)(path, opened, error);
}

/* A job that is killed as it ends may leave both files of one run. */
static bool supersedes(const trace *finished, const trace *logged)
{
    return strcmp(finished->run_id, logged->run_id) == 0 || finished->started > logged->started;
}

static covey_status open_newer(const char *path, const char *log_path, trace **opened,
                               covey_error *error)
{
    trace *logged = NULL, *finished = NULL;
    covey_status status = open_live(log_path, &logged, error);
    if (status != COVEY_OK) {
        /* The log is tried first, since it goes when the trace appears. NFS may keep its folder. */
        bool is_gone =
            access(log_path, F_OK) != 0 || (is_folder(log_path) && access(path, F_OK) == 0);
        return is_gone ? finished_trace_open(path, opened, error) : status;
    }
    bool is_stale =
        finished_trace_open(path, &finished, NULL) == COVEY_OK && supersedes(finished, logged);
    *opened = is_stale ? finished : logged;
    trace_close(is_stale ? logged : finished);
    return COVEY_OK;
}

covey_status trace_open(const char *path, trace **opened, covey_error *error)
{
    *opened = NULL;
    if (journal_is(path, &trace_log_format) || is_folder(path))
        return open_live(path, opened, error);
    arena memory = {0};
    char *target = realpath(path, NULL); /* jobs write through a link */
    const char *log_path = arena_printf(&memory, "%s" TRACE_LOG_ENDING, target ? target : path);
    covey_status status = log_path ? open_newer(path, log_path, opened, error) : NO_MEMORY(error);
    free(target);
    arena_release(&memory);
    return status;
}

const char *trace_beside(const char *output, arena *memory)
{
    const char *ending = strrchr(output, '.');
    size_t length =
        ending && strcmp(ending, ".h5") == 0 ? (size_t)(ending - output) : strlen(output);
    return arena_printf(memory, "%.*s.trace.h5", (int)length, output);
}
