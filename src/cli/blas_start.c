/* Getting past the start of OpenBLAS under `ulimit -v` or `ulimit -d`.
 *
 * As it is loaded, OpenBLAS maps a large buffer for each core, and if one doesn't fit it tries
 * again for ever. It heeds variables, but none can be set that early, so the command starts anew
 * with them. src/base/blas_room.h takes over from there.
 */
#include "src/cli/blas_start.h"

#include <cblas.h>
#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { FIRST_BUFFER_BYTES = 136 << 20, SETTINGS = 2 };

/* Each of malloc's arenas takes 64 MiB of address space. */
static const rlim_t BYTES_PER_ARENA = 1 << 30;

static const char *const settings[SETTINGS] = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1"};

static char **given_variables;

const char *const *users_environment(void)
{
    return (const char *const *)given_variables;
}

static rlim_t limit_on(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

/* A build for OpenMP maps one even for a single core. */
static void insist_on_first_buffer(void)
{
    static const char complaint[] = "covey: the limit on virtual memory (ulimit -v or -d) is too "
                                    "low for OpenBLAS to start. Raise it to 1G or more.\n";
    void *trial =
        mmap(NULL, FIRST_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (trial != MAP_FAILED) {
        munmap(trial, FIRST_BUFFER_BYTES);
        return;
    }
    (void)!write(STDERR_FILENO, complaint, sizeof complaint - 1);
    _exit(EXIT_FAILURE);
}

/* Returns if the settings are there already, or it fails. Of two variables with one name, the first
 * counts. */
static void restart_with_settings(char **arguments, char **variables)
{
    if (variables[0] && strcmp(variables[0], settings[0]) == 0 && variables[1] &&
        strcmp(variables[1], settings[1]) == 0) {
        given_variables += SETTINGS;
        return;
    }
    size_t count = 0;
    while (variables[count])
        count++;
    char *extended[SETTINGS + count + 1];
    memcpy(extended, settings, sizeof settings);
    memcpy(extended + SETTINGS, variables, (count + 1) * sizeof *variables);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how the kernel hands the path over
    execve((const char *)getauxval(AT_EXECFN), arguments, extended);
}

static void prepare_for_limits(int count, char **arguments, char **variables)
{
    (void)count;
    given_variables = variables;
    rlim_t address_space = limit_on(RLIMIT_AS);
    if (address_space == RLIM_INFINITY && limit_on(RLIMIT_DATA) == RLIM_INFINITY)
        return;
    restart_with_settings(arguments, variables);
    if (openblas_get_parallel() == OPENBLAS_OPENMP)
        insist_on_first_buffer();
    if (address_space / BYTES_PER_ARENA < INT_MAX)
        mallopt(M_ARENA_MAX, (int)(address_space / BYTES_PER_ARENA) + 1);
}

/* The loader runs this before any library's constructor. */
__attribute__((used, section(".preinit_array"))) static void (*const before_libraries)(
    int, char **, char **) = prepare_for_limits;
