#include "coding/product/permits.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_PAGE = 64 << 10, COPY_STEP = 16 << 20 };

typedef struct {
    uint64_t ticket;
    entry_range entries;
    uint64_t offset;
    bool granted;
} permit;

page_grid target_pages(const product_target *target)
{
    if (!target->file)
        return (page_grid){0, target->array.columns};
    size_t item = precision_bytes(target->file->precision);
    return (page_grid){target->file->offset / item, LARGEST_PAGE / item};
}

static uint64_t offset_of(const permit_book *book, size_t entry)
{
    const matrix_writer *c = book->target->file;
    return c ? c->offset + entry * precision_bytes(c->precision) : 0;
}

static uint64_t bytes_of(const permit_book *book, const permit *held)
{
    return offset_of(book, held->entries.end) - offset_of(book, held->entries.first);
}

static permit *find(const permit_book *book, uint64_t ticket)
{
    for (size_t i = 0; i < BUFFER_COUNT(&book->open, permit); i++)
        if (BUFFER_ITEMS(&book->open, permit)[i].ticket == ticket)
            return &BUFFER_ITEMS(&book->open, permit)[i];
    return NULL;
}

/* Ranks open C by name before they ask. If the name is still this job's, so is what they opened. */
static covey_status check_claim(const permit_book *book, covey_error *error)
{
    return book->target->file ? file_check_named(&book->target->output->partial, error) : COVEY_OK;
}

covey_status permits_offer(permit_book *book, uint64_t ticket, entry_range entries,
                           covey_error *error)
{
    TRY(check_claim(book, error));
    if (book->target->file && book->size == 0)
        book->size = book->end = file_size(&book->target->file->target);
    permit offered = {ticket, entries, offset_of(book, entries.first), false};
    buffer_put(&book->open, &offered, 1, sizeof offered);
    return buffer_status(&book->open, error);
}

static bool place_is_taken(const permit_book *book, const permit *asking)
{
    const permit *all = BUFFER_ITEMS(&book->open, permit);
    for (size_t i = 0; i < BUFFER_COUNT(&book->open, permit); i++)
        if (all[i].granted && all[i].entries.first == asking->entries.first &&
            all[i].offset == asking->offset)
            return true;
    return false;
}

bool permits_grant(permit_book *book, uint64_t ticket, uint64_t *offset)
{
    permit *asking = find(book, ticket);
    if (!asking || check_claim(book, NULL) != COVEY_OK)
        return false;
    if (place_is_taken(book, asking)) {
        if (!book->target->file)
            return false;
        asking->offset = round_up(book->end, LARGEST_PAGE);
        book->end = asking->offset + bytes_of(book, asking);
    }
    *offset = asking->offset;
    asking->granted = true;
    return true;
}

bool permits_is_granted(const permit_book *book, uint64_t ticket)
{
    const permit *held = find(book, ticket);
    return held && held->granted;
}

void permits_withdraw(permit_book *book, uint64_t ticket)
{
    if (!permits_is_granted(book, ticket))
        permits_close(book, ticket, false);
}

void permits_close(permit_book *book, uint64_t ticket, bool counts)
{
    permit *held = find(book, ticket);
    if (!held)
        return;
    if (counts && held->offset != offset_of(book, held->entries.first))
        buffer_put(&book->displaced, held, 1, sizeof *held);
    book->open.size -= sizeof *held;
    memmove(held, book->open.data + book->open.size, sizeof *held);
}

/* Where it can, the file system copies or shares the blocks, and none comes to this node. */
static covey_status copy_step(const file *from, uint64_t source, const file *to, uint64_t target,
                              size_t size, covey_error *error)
{
    if (copy_file_range(from->descriptor, &(off_t){(off_t)source}, to->descriptor,
                        &(off_t){(off_t)target}, size, 0) == (ssize_t)size)
        return COVEY_OK;
    void *bytes = malloc(size);
    covey_status status = bytes ? file_read(from, source, bytes, size, error) : NO_MEMORY(error);
    if (status == COVEY_OK)
        status = file_write(to, target, bytes, size, error);
    free(bytes);
    return status;
}

static covey_status copy(const file *from, uint64_t source, const file *to, uint64_t target,
                         uint64_t size, const stop_source *stop, covey_error *error)
{
    for (uint64_t done = 0; done < size; done += COPY_STEP) {
        TRY(stop_check(stop, error));
        TRY(copy_step(from, source + done, to, target + done, size_min(size - done, COPY_STEP),
                      error));
        file_start_flush(to);
    }
    return COVEY_OK;
}

/* Puts an empty partial file in the place of the present one. */
static covey_status renew(output_file *output, covey_error *error)
{
    output_file fresh = {.allowed = output->allowed};
    file_release(&output->partial);
    covey_status status = output_claim(&fresh, output->target, error);
    output->partial = file_take(&fresh.partial);
    output_release(&fresh);
    return status;
}

static bool are_one_file(const file *one, const file *other)
{
    struct stat a, b;
    return fstat(one->descriptor, &a) == 0 && fstat(other->descriptor, &b) == 0 &&
           a.st_ino == b.st_ino;
}

/* A late writer may change its own place while that is copied, but the stand-in's bytes go over it.
 */
static covey_status mend(const permit_book *book, const file *written, const stop_source *stop,
                         covey_error *error)
{
    const file *partial = &book->target->output->partial;
    if (!are_one_file(written, partial))
        return COVEY_OK; /* another job has taken the name over, so the commit will fail */
    if (book->open.size > 0) {
        TRY(renew(book->target->output, error));
        TRY(copy(written, 0, partial, 0, book->size, stop, error));
    }
    for (size_t i = 0; i < BUFFER_COUNT(&book->displaced, permit); i++) {
        const permit *used = &BUFFER_ITEMS(&book->displaced, permit)[i];
        TRY(copy(written, used->offset, partial, offset_of(book, used->entries.first),
                 bytes_of(book, used), stop, error));
    }
    if (ftruncate(partial->descriptor, (off_t)book->size) != 0)
        return FAIL(error, COVEY_FAILED, "cannot write %s: %s", partial->path, strerror(errno));
    return COVEY_OK;
}

covey_status permits_seal(permit_book *book, const stop_source *stop, covey_error *error)
{
    TRY(buffer_status(&book->displaced, error));
    if (!book->target->file || (book->open.size == 0 && book->end == book->size))
        return COVEY_OK;
    file written = {0}; /* NFS shows what other nodes wrote only to those who open it afterwards */
    TRY(file_open(&written, book->target->output->partial.path, error));
    covey_status status = mend(book, &written, stop, error);
    file_release(&written);
    return status;
}

void permits_release(permit_book *book)
{
    buffer_release(&book->open);
    buffer_release(&book->displaced);
}
