/* A list that is filled, sorted by key and then used up, with the most urgent or the fastest last.
 * Taking an item moves no other, so positions stay valid until the list is cleared. */
#ifndef COVEY_PREDICTOR_SCHEDULE_RANKING_H
#define COVEY_PREDICTOR_SCHEDULE_RANKING_H

#include <stddef.h>
#include <stdint.h>

#define TAKEN SIZE_MAX
#define NO_POSITION SIZE_MAX

typedef struct {
    double key;
    size_t item; /* or TAKEN */
} ranked;

/* Items are left at the positions `first` and `end` - 1, or else both are 0. */
typedef struct {
    ranked *items;
    size_t first, end;
} ranking;

static inline void ranking_clear(ranking *list)
{
    list->first = list->end = 0;
}

static inline void ranking_add(ranking *list, size_t item, double key)
{
    list->items[list->end++] = (ranked){key, item};
}

/* Of equal keys, the lowest item comes last. */
void ranking_sort(ranking *list);

/* The position after the last whose key is at most `key`, and `first` if there is none. */
size_t ranking_end_of(const ranking *list, double key);

size_t ranking_take(ranking *list, size_t position);

#endif
