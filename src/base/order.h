/* Comparisons for qsort(). */
#ifndef COVEY_BASE_ORDER_H
#define COVEY_BASE_ORDER_H

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int doubles_ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return ORDER(a, b);
}

static inline int doubles_descending(const void *left, const void *right)
{
    return -doubles_ascending(left, right);
}

#endif
