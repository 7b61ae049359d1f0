/* One output of a transfer set, in the form that learners take. */
#ifndef COVEY_COMPACT_LESSON_H
#define COVEY_COMPACT_LESSON_H

#include "src/compact/transfer_set.h"

typedef struct {
    arena memory;
    objective goal;
    labelled_frame rows;
    const uint32_t *all; /* their indices */
    frame held_out;
    const float *wanted; /* the teacher's outputs for those */
} lesson;

/* Of the columns in `view`, and of at most so many of the taught rows. Release made->memory in any
 * case. */
covey_status lesson_make(const covey_model *teacher, const transfer_set *set,
                         const feature_view *view, size_t output, size_t most_rows, lesson *made,
                         covey_error *error);

/* How far a blend of two members' outputs, with this share of the second, is from the teacher's:
 * the mean Kullback-Leibler divergence, or the mean squared difference. */
double lesson_gap(const lesson *taught, const float *first, const float *second, double share);

#endif
