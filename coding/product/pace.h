/* How each rank is keeping up with the others. It needs no MPI and reads no clock.
 * Times are in seconds, and work is in any one unit. */
#ifndef COVEY_PRODUCT_PACE_H
#define COVEY_PRODUCT_PACE_H

#include "src/base/arena.h"

typedef enum {
    PACE_PROMPT,
    PACE_LATE, /* not worth counting on, where another rank's share would do */
    PACE_STUCK /* not worth waiting for, even if its share must be computed elsewhere */
} pace;

typedef struct {
    size_t ranks;
    double *rate;    /* by rank: seconds per unit of work, or 0 while unknown */
    double *arrears; /* by rank: how far it has lately fallen behind */
    double *sorted;
    double typical_rate;
} pace_book;

covey_status pace_begin(pace_book *book, size_t ranks, arena *memory, covey_error *error);

/* The rank spent `seconds` on `work`. If it did not finish, that can only show it to be slower. */
void pace_note(pace_book *book, size_t rank, double work, double seconds, bool finished);

/* The pace of a rank that has been busy with `work` for `seconds`; both are 0 for an idle one. */
pace pace_of(const pace_book *book, size_t rank, double work, double seconds);

#endif
