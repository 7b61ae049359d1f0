/* Preloaded, it makes a rank's reads of one file as slow as those of a node of its own on a busy
 * file system. SLOW_READS_FILE is the file's real path, and SLOW_READS_RATE its bytes a second.
 *
 * Only the first read of a page is slow, as with a page cache that is large enough. Each appends
 * its bytes to the file that SLOW_READS_LOG names, if any. With SLOW_READS_SHARED=1, all ranks take
 * turns at that file's lock, and so share the rate as they would one server. It sees pread() and
 * MAP_POPULATE, but not the pages that a mapping fetches as they are touched.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_PAGES = 1 << 24 };

static atomic_bool cached[MOST_PAGES];

static bool is_slow(int descriptor)
{
    const char *slow = getenv("SLOW_READS_FILE");
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return slow && readlink(link, path, sizeof path - 1) > 0 && strcmp(path, slow) == 0;
}

static void serve(size_t bytes, double rate)
{
    const char *path = getenv("SLOW_READS_LOG"), *shared = getenv("SLOW_READS_SHARED");
    int log = path ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
    if (log >= 0 && shared && *shared == '1')
        flock(log, LOCK_EX);
    long long nanoseconds = (long long)(1e9 * (double)bytes / rate);
    nanosleep(&(struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000}, NULL);
    if (log < 0)
        return;
    dprintf(log, "%zu\n", bytes);
    close(log);
}

static void delay(int descriptor, off_t offset, size_t size)
{
    const char *rate = getenv("SLOW_READS_RATE");
    if (!rate || !is_slow(descriptor))
        return;
    size_t bytes = 0, end = (size_t)offset + size;
    for (size_t page = (size_t)offset / PAGE; page * PAGE < end && page < MOST_PAGES; page++)
        bytes += atomic_exchange(&cached[page], true) ? 0 : PAGE;
    if (bytes > 0)
        serve(bytes, strtod(rate, NULL));
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    __typeof__(pread) *real = dlsym(RTLD_NEXT, "pread");
    delay(fd, offset, nbytes);
    return real(fd, buf, nbytes, offset);
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    __typeof__(mmap) *real = dlsym(RTLD_NEXT, "mmap");
    if (flags & MAP_POPULATE)
        delay(fd, offset, len);
    return real(addr, len, prot, flags, fd, offset);
}
