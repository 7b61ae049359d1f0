#include "src/cli/status_file.h"

#include "src/cli/arguments.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define LOST_START "rank "

enum { START_TIME_FIELD = 22 }; /* of /proc/PID/stat */

/* Copies, since the threads that use them outlive the call. Empty if they are not ours to write. */
static struct {
    char status[PATH_MAX], lost[PATH_MAX];
} paths;

typedef struct {
    char text[8];
    size_t file_size;
} opening;

/* Empty for whatever is not a regular file. NFS shows the latest only to those who open a file. */
static opening opening_of(const char *path)
{
    opening start = {0};
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return start;
    FILE *in = fopen(path, "re");
    if (in) {
        start.text[fread(start.text, 1, sizeof start.text - 1, in)] = '\0';
        fstat(fileno(in), &about);
        fclose(in);
    }
    start.file_size = (size_t)about.st_size;
    return start;
}

static bool holds_something_else(const char *path)
{
    opening start = opening_of(path);
    return start.file_size > strspn(start.text, "0123456789\n") ||
           start.file_size > strlen("255\n");
}

static bool names_lost_rank(const char *path)
{
    return strncmp(opening_of(path).text, LOST_START, strlen(LOST_START)) == 0;
}

static void write_line(const char *path, const char *line)
{
    FILE *out = fopen(path, "we");
    bool written = out && fprintf(out, "%s\n", line) > 0;
    if (!out || fclose(out) != 0 || !written)
        fprintf(stderr, "covey: warning: cannot write %s: %s\n", path, strerror(errno));
}

static void write_status(const char *path, int exit_status)
{
    char line[16];
    snprintf(line, sizeof line, "%d", exit_status);
    write_line(path, line);
}

static bool is_taken(const invocation *call)
{
    const char *path = call->status_file;
    return holds_something_else(path) || (call->output && strcmp(path, call->output) == 0);
}

static void empty(const char *path)
{
    if (truncate(path, 0) != 0 && errno == EACCES)
        unlink(path);
}

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* In seconds, from before its program was loaded; 0 if the kernel won't tell. */
static double age_of_process(void)
{
    char line[1024] = "";
    FILE *in = fopen("/proc/self/stat", "re");
    const char *field = in && fgets(line, sizeof line, in) ? strrchr(line, ')') : NULL;
    if (in)
        fclose(in);
    for (int number = 2; field && number < START_TIME_FIELD; number++)
        field = strchr(field + 1, ' ');
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return field ? seconds_of(now) - strtod(field, NULL) / (double)sysconf(_SC_CLK_TCK) : 0;
}

/* A launcher may wake a frozen rank in order to end it. */
static bool has_slept_through_the_end(void)
{
    struct stat note;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return names_lost_rank(paths.lost) && stat(paths.lost, &note) == 0 &&
           age_of_process() > 1 + fabs(seconds_of(now) - seconds_of(note.st_mtim));
}

void status_file_clear(const invocation *call)
{
    const char *path = call->status_file;
    if (!path || is_taken(call) || strlen(path) + sizeof ".lost" > PATH_MAX)
        return;
    snprintf(paths.status, PATH_MAX, "%s", path);
    snprintf(paths.lost, PATH_MAX, "%s.lost", path);
    if (has_slept_through_the_end())
        return;
    empty(path);
    if (names_lost_rank(paths.lost))
        empty(paths.lost);
}

covey_status status_file_check(const invocation *call, covey_error *error)
{
    const char *path = call->status_file;
    int taken = call->is_root && path && is_taken(call);
    MPI_Bcast(&taken, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (!taken)
        return COVEY_OK;
    return error ? usage_error(error, "--status-file would replace %s. Choose another name.",
                               path ? path : "a file")
                 : COVEY_BAD_INPUT;
}

void status_file_write(const invocation *call, int exit_status)
{
    const char *path = call->status_file;
    if (!path)
        return;
    if (is_taken(call)) {
        fprintf(stderr, "covey: warning: %s is kept, so it does not get the status\n", path);
        return;
    }
    static bool has_written;
    if (!has_written && *paths.status && *opening_of(path).text == '0')
        return; /* since it was emptied, a job that took this one over has succeeded */
    has_written = true;
    write_status(path, exit_status);
}

int status_file_write_for_root(int exit_status)
{
    if (!*paths.status || holds_something_else(paths.status))
        return exit_status;
    opening earlier = opening_of(paths.status);
    if (*earlier.text)
        return (int)strtol(earlier.text, NULL, 10);
    write_status(paths.status, exit_status);
    return exit_status;
}

bool status_file_names_lost_rank(void)
{
    return names_lost_rank(paths.lost);
}

void status_file_note_lost_rank(int rank, const char *node)
{
    char line[320];
    snprintf(line, sizeof line, LOST_START "%d %s", rank, node);
    if (*paths.lost && opening_of(paths.lost).file_size == 0)
        write_line(paths.lost, line);
}
