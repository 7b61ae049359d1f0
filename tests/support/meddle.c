/* Preloaded into a process, it runs the shell command MEDDLE_WITH once: just after the process has
 * created, or called read() on, a file whose path ends in MEDDLE_AT. */
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void meddle_if_due(int descriptor)
{
    static atomic_flag has_meddled = ATOMIC_FLAG_INIT;
    const char *ending = getenv("MEDDLE_AT");
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    ssize_t length = readlink(link, path, sizeof path - 1);
    if (!ending || length < (ssize_t)strlen(ending) ||
        strcmp(path + length - strlen(ending), ending) != 0 ||
        atomic_flag_test_and_set(&has_meddled))
        return;
    char *words[] = {
        "env", "--unset=LD_PRELOAD", "--unset=MEDDLE_AT", "sh", "-c", getenv("MEDDLE_WITH"), NULL};
    pid_t child;
    if (posix_spawnp(&child, words[0], NULL, NULL, words, environ) == 0)
        waitpid(child, NULL, 0);
}

int open(const char *file, int oflag, ...)
{
    if (!(oflag & O_CREAT))
        return openat(AT_FDCWD, file, oflag, 0600);
    va_list rest;
    va_start(rest, oflag);
    int descriptor = openat(AT_FDCWD, file, oflag, va_arg(rest, mode_t));
    va_end(rest);
    if (descriptor >= 0)
        meddle_if_due(descriptor);
    return descriptor;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    __typeof__(read) *plain_read;
    *(void **)&plain_read = dlsym(RTLD_NEXT, "read");
    ssize_t count = plain_read(fd, buf, nbytes);
    if (count > 0)
        meddle_if_due(fd);
    return count;
}
