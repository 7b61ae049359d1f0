#include "src/cli/status_file.h"

#include "src/cli/arguments.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool holds_something_else(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return false;
    char text[sizeof "255\n"] = "";
    FILE *in = fopen(path, "r");
    if (in) {
        text[fread(text, 1, sizeof text - 1, in)] = '\0';
        fclose(in);
    }
    return (size_t)about.st_size > strspn(text, "0123456789\n");
}

static bool is_taken(const invocation *call)
{
    const char *path = call->status_file;
    return holds_something_else(path) || (call->output && strcmp(path, call->output) == 0);
}

void status_file_clear(const invocation *call)
{
    if (call->status_file && !is_taken(call) && truncate(call->status_file, 0) != 0 &&
        errno == EACCES)
        unlink(call->status_file);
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
    FILE *out = fopen(path, "w");
    bool written = out && fprintf(out, "%d\n", exit_status) > 0;
    if (!out || fclose(out) != 0 || !written)
        fprintf(stderr, "covey: warning: cannot write %s: %s\n", path, strerror(errno));
}
