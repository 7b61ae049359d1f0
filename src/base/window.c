#include "src/base/window.h"

#include "src/base/io_clock.h"
#include "src/base/sizes.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A multiple of any page size. Pages are fetched in such steps, for io_clock_count_in(). */
enum { FETCHED_BYTES = 1 << 20 };

/* Returns errno, or 0. */
static int fetch_pages(const file_window *window, const file *source, uint64_t first_page)
{
    int cause = 0;
    for (size_t done = 0; cause == 0 && done < window->mapped_size; done += FETCHED_BYTES) {
        io_clock_start();
        if (mmap((char *)window->pages + done, size_min(window->mapped_size - done, FETCHED_BYTES),
                 PROT_READ, MAP_SHARED | MAP_FIXED | MAP_POPULATE, source->descriptor,
                 (off_t)(first_page + done)) == MAP_FAILED)
            cause = errno;
        io_clock_stop();
    }
    return cause;
}

covey_status window_open(file_window *window, const file *source, uint64_t offset, size_t size,
                         bool fetch, covey_error *error)
{
    size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *pages =
        mmap(NULL, lead + size, PROT_READ, MAP_SHARED, source->descriptor, (off_t)(offset - lead));
    int cause = pages == MAP_FAILED ? errno : 0;
    *window = cause ? (file_window){0} : (file_window){pages + lead, pages, lead + size};
    if (fetch && cause == 0)
        cause = fetch_pages(window, source, offset - lead);
    if (cause == 0)
        return COVEY_OK;
    window_close(window);
    return FAIL(error, COVEY_FAILED, "cannot map %s: %s", source->path, strerror(cause));
}

covey_status window_make_blank(const file_window *window, covey_error *error)
{
    void *pages = mmap(window->pages, window->mapped_size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return pages == MAP_FAILED ? NO_MEMORY(error) : COVEY_OK;
}

void window_drop_pages(const file_window *window)
{
    if (window->pages)
        madvise(window->pages, window->mapped_size, MADV_DONTNEED);
}

void window_close(file_window *window)
{
    if (window->pages)
        munmap(window->pages, window->mapped_size);
    *window = (file_window){0};
}
