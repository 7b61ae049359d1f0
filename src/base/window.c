#include "src/base/window.h"

#include "src/base/io_clock.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

covey_status window_open(file_window *window, const file *source, uint64_t offset, size_t size,
                         bool fetch, covey_error *error)
{
    size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    io_clock_start();
    uint8_t *pages = mmap(NULL, lead + size, PROT_READ, MAP_SHARED | (fetch ? MAP_POPULATE : 0),
                          source->descriptor, (off_t)(offset - lead));
    io_clock_stop();
    if (pages == MAP_FAILED)
        return FAIL(error, COVEY_FAILED, "cannot map %s: %s", source->path, strerror(errno));
    *window = (file_window){pages + lead, pages, lead + size};
    return COVEY_OK;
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
