/* Fitting a small model to a transfer set: boosted trees and a network, each sized to its part of
 * the bytes, and weighed by how closely they follow the teacher. */
#ifndef COVEY_COMPACT_STUDENT_H
#define COVEY_COMPACT_STUDENT_H

#include "src/compact/transfer_set.h"

typedef struct {
    const covey_model *teacher;
    const transfer_set *set;
    const covey_options *options;
    thread_pool *threads;
    double bytes; /* for the members and the generated features */
} student_request;

/* `*gap` gets how far the student is from the teacher on the held-out rows: the mean
 * Kullback-Leibler divergence of classes, or the mean squared difference of values. Free it with
 * model_free(). */
covey_status student_fit(const student_request *request, covey_model **student, double *gap,
                         covey_error *error);

#endif
