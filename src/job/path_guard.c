#include "src/job/path_guard.h"

#include "src/telemetry/trace.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char folder[PATH_MAX];
    const char *name;
} split_path;

static split_path split(const char *path)
{
    const char *slash = strrchr(path, '/');
    split_path parts = {.name = slash ? slash + 1 : path};
    snprintf(parts.folder, sizeof parts.folder, "%.*s.", (int)(parts.name - path), path);
    return parts;
}

/* True when both lead to one file, or would if it existed. */
static bool paths_collide(const char *path, const char *other)
{
    split_path one = split(path), two = split(other);
    return file_is_same(path, other) ||
           (strcmp(one.name, two.name) == 0 && file_is_same(one.folder, two.folder));
}

const char *path_beside(const char *path, const char *ending, arena *memory)
{
    char *target = realpath(path, NULL); /* outputs are written through a link */
    const char *beside = arena_printf(memory, "%s%s", target ? target : path, ending);
    free(target);
    return beside;
}

typedef struct {
    const planned_output *owner;
    const char *path;
    const char *ending; /* NULL for the output itself */
} written_file;

static void list_files(const planned_output *output, buffer *files, arena *memory)
{
    buffer_put(files, &(written_file){output, output->path, NULL}, 1, sizeof(written_file));
    for (const char *const *ending = output->endings; *ending; ending++)
        buffer_put(files,
                   &(written_file){output, path_beside(output->path, *ending, memory), *ending}, 1,
                   sizeof(written_file));
}

static covey_status check_spares_inputs(written_file written, const input_set *inputs,
                                        covey_error *error)
{
    const planned_output *owner = written.owner;
    for (size_t i = 0; i < inputs_count(inputs); i++) {
        const char *input = inputs_at(inputs, i)->path;
        if (!paths_collide(written.path, input))
            continue;
        if (!written.ending)
            return BAD_INPUT(error, "%s is an input of this command. Choose another --%s.",
                             owner->path, owner->flag);
        return BAD_INPUT(error,
                         "%s is an input of this command, and writing %s would replace it. Choose "
                         "another --%s.",
                         input, owner->path, owner->flag);
    }
    return COVEY_OK;
}

/* Beside an output may lie whatever a killed job can leave under that name. */
static bool may_replace(written_file written, file_kind found)
{
    file_kind own = written.owner->kind;
    if (found == FILE_NOTHING)
        return true;
    if (!written.ending) /* a database is added to, and has its own checks */
        return found == own || own == FILE_DATABASE || file_is_placeholder(written.path, own);
    if (strcmp(written.ending, TRACE_LOG_ENDING) == 0)
        return found == FILE_LIVE_LOG || found == FILE_BLANK;
    if (strncmp(written.ending, ".partial", strlen(".partial")) == 0 &&
        !strstr(written.ending, ".spill"))
        return found == own || found == FILE_BLANK || found == FILE_DAMAGED_HDF5;
    if (found == FILE_TABLE || found == FILE_MATRIX || found == FILE_DAMAGED_HDF5)
        return strstr(written.ending, ".scratch");
    return found == FILE_BLANK || found == FILE_OTHER;
}

/* A forgotten name makes `-o *.trace.h5` take the first trace for the output. */
static covey_status check_kind(written_file written, covey_error *error)
{
    file_kind found = file_kind_of(written.path);
    if (may_replace(written, found))
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s is %s, which writing %s would replace. Remove it, or choose another --%s.",
                     written.path, file_kind_phrase(found),
                     written.ending ? written.owner->path : file_kind_phrase(written.owner->kind),
                     written.owner->flag);
}

static covey_status check_files(const written_file *files, size_t count, const input_set *inputs,
                                covey_error *error)
{
    for (const written_file *one = files; one < files + count; one++) {
        TRY(check_spares_inputs(*one, inputs, error));
        for (const written_file *earlier = files; earlier->owner != one->owner; earlier++)
            if (paths_collide(one->path, earlier->path))
                return BAD_INPUT(error, "%s can't be both a file of --%s and one of --%s",
                                 one->path, earlier->owner->flag, one->owner->flag);
    }
    for (const written_file *one = files; one < files + count; one++)
        TRY(check_kind(*one, error));
    return COVEY_OK;
}

covey_status paths_check(const planned_output *outputs, size_t count, const input_set *inputs,
                         covey_error *error)
{
    arena memory = {0};
    buffer files = {0};
    for (size_t i = 0; i < count; i++)
        if (outputs[i].path)
            list_files(&outputs[i], &files, &memory);
    covey_status status = memory.failed ? NO_MEMORY(error) : buffer_status(&files, error);
    if (status == COVEY_OK && files.size > 0)
        status = check_files(BUFFER_ITEMS(&files, written_file), BUFFER_COUNT(&files, written_file),
                             inputs, error);
    buffer_release(&files);
    arena_release(&memory);
    return status;
}

covey_status path_claim(output_file *output, file_kind kind, const char *path,
                        const input_set *inputs, covey_error *error)
{
    planned_output planned = {"output", kind, path, (const char *[]){".partial", NULL}};
    TRY(paths_check(&planned, 1, inputs, error));
    return output_claim(output, path, error);
}

covey_status path_check_standard_output(const input_set *inputs, covey_error *error)
{
    struct stat about; /* a terminal or a socket may well be both */
    bool is_file = fstat(STDOUT_FILENO, &about) == 0 && S_ISREG(about.st_mode);
    for (size_t i = 0; is_file && i < inputs_count(inputs); i++)
        if (file_is_same("/dev/stdout", inputs_at(inputs, i)->path))
            return BAD_INPUT(error, "%s is an input of this command, and its standard output too",
                             inputs_at(inputs, i)->path);
    return COVEY_OK;
}
