#include "coding/product/pace.h"

#include <math.h>
#include <stdlib.h>

/* A task may take this many times the typical time, and a little more for the round trip. */
static const double LENIENCE = 2.5, ROUND_TRIP = 0.05;

/* Arrears are capped, so that a rank which recovers is soon trusted again. */
static const double STUCK_ARREARS = 1.5, MOST_ARREARS = 2;

covey_status pace_begin(pace_book *book, size_t ranks, arena *memory, covey_error *error)
{
    *book = (pace_book){.ranks = ranks,
                        .rate = ARENA_ARRAY(memory, double, ranks),
                        .arrears = ARENA_ARRAY(memory, double, ranks),
                        .sorted = ARENA_ARRAY(memory, double, ranks)};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static int ascending(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* The first tercile, which is a healthy rank's rate even when most ranks are slow. */
static double typical_rate(const pace_book *book)
{
    size_t known = 0;
    for (size_t rank = 0; rank < book->ranks; rank++)
        if (book->rate[rank] > 0)
            book->sorted[known++] = book->rate[rank];
    qsort(book->sorted, known, sizeof *book->sorted, ascending);
    return known > 0 ? book->sorted[(known - 1) / 3] : 0;
}

static double overrun(const pace_book *book, double work, double seconds)
{
    return book->typical_rate > 0 ? seconds - LENIENCE * book->typical_rate * work : 0;
}

void pace_note(pace_book *book, size_t rank, double work, double seconds, bool finished)
{
    double late_by = overrun(book, work, seconds);
    if (!finished && late_by <= 0)
        return;
    book->rate[rank] = finished ? seconds / work : fmax(book->rate[rank], seconds / work);
    book->arrears[rank] = fmin(fmax(book->arrears[rank] + late_by, 0), MOST_ARREARS);
    book->typical_rate = typical_rate(book);
}

pace pace_of(const pace_book *book, size_t rank, double work, double seconds)
{
    double late_by = fmax(overrun(book, work, seconds) - ROUND_TRIP, 0);
    if (late_by == 0 && book->rate[rank] <= LENIENCE * book->typical_rate)
        return PACE_PROMPT;
    return book->arrears[rank] + late_by > STUCK_ARREARS ? PACE_STUCK : PACE_LATE;
}
