/* A read-only mapping of part of a file. The processes of a node share its pages.
 *
 * A fault maps many pages around the one that was touched, but none outside the window, so a
 * window never makes much more than its own size resident.
 */
#ifndef COVEY_BASE_WINDOW_H
#define COVEY_BASE_WINDOW_H

#include "src/base/files.h"

/* A zeroed window is closed. */
typedef struct {
    const uint8_t *bytes;
    void *pages;
    size_t mapped_size;
} file_window;

/* `size` is above zero. With `fetch`, the bytes are read now, and not when they are touched. */
covey_status window_open(file_window *window, const file *source, uint64_t offset, size_t size,
                         bool fetch, covey_error *error);

static inline size_t window_size(const file_window *window)
{
    return window->mapped_size - (size_t)(window->bytes - (const uint8_t *)window->pages);
}

/* Puts private, writable zeros in the place of the file's bytes, for a caller who gets those
 * elsewhere. Its pages must not be dropped afterwards. */
covey_status window_make_blank(const file_window *window, covey_error *error);

/* Its pages stop counting as this process's until they are touched again. Safe while other threads
 * read them. */
void window_drop_pages(const file_window *window);

void window_close(file_window *window);

#endif
