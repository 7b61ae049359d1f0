#include "predictor/schedule/ranking.h"

#include <stdlib.h>

static int by_key(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->item < b->item) - (a->item > b->item);
}

void ranking_sort(ranking *list)
{
    qsort(list->items, list->end, sizeof *list->items, by_key);
}

size_t ranking_end_of(const ranking *list, double key)
{
    size_t low = list->first, high = list->end;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].key <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t ranking_take(ranking *list, size_t position)
{
    size_t item = list->items[position].item;
    list->items[position].item = TAKEN;
    while (list->first < list->end && list->items[list->first].item == TAKEN)
        list->first++;
    if (list->first == list->end)
        ranking_clear(list);
    while (list->end > 0 && list->items[list->end - 1].item == TAKEN)
        list->end--;
    return item;
}
