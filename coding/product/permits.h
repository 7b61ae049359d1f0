/* Who may write where in C, so that a rank which wakes late can't change the output.
 *
 * A task asks the root for its permit as it starts, so one that has not asked is called off at no
 * cost. One that has may write at any time until it reports. If it is given up on, its stand-in
 * writes past the end of the file, and if it has still not reported when C is whole, the output is
 * a copy that it has no descriptor of. The root's main thread makes every call.
 */
#ifndef COVEY_PRODUCT_PERMITS_H
#define COVEY_PRODUCT_PERMITS_H

#include "coding/matrix/matrix.h"
#include "coding/product/segments.h"
#include "src/base/control.h"

/* Where C goes. */
typedef struct {
    const matrix_writer *file; /* NULL for the array, in which only the root can store */
    output_file *output;       /* whose partial file that is */
    matrix array;
} product_target;

/* Set the target, and zero the rest. */
typedef struct {
    const product_target *target;
    buffer open, displaced; /* of permits: unreported ones, and those used past the end */
    uint64_t size, end;     /* of the file, without and with the room that was given out */
} permit_book;

page_grid target_pages(const product_target *target);

/* Gives the task of this ticket the right to ask. */
covey_status permits_offer(permit_book *book, uint64_t ticket, entry_range entries,
                           covey_error *error);

/* Answers the task with the offset in the file at which to write; false for a refusal. */
bool permits_grant(permit_book *book, uint64_t ticket, uint64_t *offset);

bool permits_is_granted(const permit_book *book, uint64_t ticket);

/* Refuses the task from now on, unless it has its permit. */
void permits_withdraw(permit_book *book, uint64_t ticket);

/* The task has reported. If it `counts`, what it wrote is the segment. */
void permits_close(permit_book *book, uint64_t ticket, bool counts);

/* When every segment is stored: leaves the output's partial file whole, and beyond the reach of any
 * task. It may then be another file than the target's writer has. */
covey_status permits_seal(permit_book *book, const stop_source *stop, covey_error *error);

void permits_release(permit_book *book);

#endif
