#include "src/profile/program.h"

#include "src/base/files.h"
#include "src/base/text.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_executable(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) && access(path, X_OK) == 0;
}

static bool is_launcher(const char *name)
{
    const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
    static const char *const launchers[] = {"mpiexec", "mpirun", "srun"};
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (strcspn(base, ".") == strlen(launchers[i]) && text_starts_with(base, launchers[i]))
            return true;
    return false;
}

covey_status program_find(const char *name, arena *memory, const char **path, covey_error *error)
{
    if (is_launcher(name))
        return BAD_INPUT(error,
                         "covey profile runs on each rank, so the launcher comes first: %s ... "
                         "covey profile -o JOB.trace.h5 -- PROGRAM",
                         name);
    *path = name;
    if (strchr(name, '/'))
        return is_executable(name) ? COVEY_OK
                                   : BAD_INPUT(error, "cannot run %s: %s", name,
                                               strerror(access(name, F_OK) ? errno : EACCES));
    for (const char *folder = getenv("PATH"); folder;) {
        int length = (int)strcspn(folder, ":");
        *path = arena_printf(memory, "%.*s%s/%s", length, folder, length ? "" : ".", name);
        if (!*path || is_executable(*path))
            return *path ? COVEY_OK : NO_MEMORY(error);
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return BAD_INPUT(error,
                     "cannot run %s: it is not on the PATH. For one in this folder, write ./%s",
                     name, name);
}

static const char *obstacle_in(const file *source)
{
    ElfW(Ehdr) header;
    if (file_read(source, 0, &header, sizeof header, NULL) != COVEY_OK ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return "is a 32-bit program";
    ElfW(Phdr) segment;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (file_read(source, header.e_phoff + i * sizeof segment, &segment, sizeof segment,
                      NULL) != COVEY_OK ||
            segment.p_type == PT_INTERP)
            return NULL;
    return "is linked statically";
}

const char *program_obstacle(const char *path)
{
    struct stat about;
    if (stat(path, &about) == 0 && (((about.st_mode & S_ISUID) && about.st_uid != getuid()) ||
                                    ((about.st_mode & S_ISGID) && about.st_gid != getgid())))
        return "runs as another user or group";
    file source = {0};
    const char *obstacle = file_open(&source, path, NULL) == COVEY_OK ? obstacle_in(&source) : NULL;
    file_release(&source);
    return obstacle;
}
