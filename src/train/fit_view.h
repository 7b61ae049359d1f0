/* A table's rows as one fit sees them: with the generated features of its fold, and without the
 * columns that it is not shown. A fit that sees just the table's own needs no copy. */
#ifndef COVEY_TRAIN_FIT_VIEW_H
#define COVEY_TRAIN_FIT_VIEW_H

#include "src/train/training_data.h"

typedef struct {
    const training_data *data;
    size_t fold;
    bool reads_bins;
    feature_view seen; /* with the member's own objective */
} fit_view;

fit_view fit_view_of(const training_data *data, const member_spec *spec, size_t fold);

/* Where some rows begin. The shared hold-out is the shard after the last. */
typedef struct {
    size_t shard, first;
} row_origin;

/* As labels_make_room() and labels_copy(), but a NULL `chosen` stands for the first rows. */
covey_status fit_view_make_room(const fit_view *view, const labelled_frame *like, size_t count,
                                arena *memory, labelled_frame *room, covey_error *error);
covey_status fit_view_copy(const fit_view *view, row_origin origin, const labelled_frame *own,
                           const uint32_t *chosen, size_t count, const labelled_frame *room,
                           size_t first, covey_error *error);

/* Replaces the table's own `rows` with what the fit sees of them. */
covey_status fit_view_apply(const fit_view *view, row_origin origin, arena *memory,
                            labelled_frame *rows, covey_error *error);

/* The shared hold-out likewise. It has no rows in a fit that learns from them. */
covey_status fit_view_hold_out(const fit_view *view, arena *memory, labelled_frame *held_out,
                               covey_error *error);

/* What a row takes after fit_view_apply(). */
size_t fit_view_row_bytes(const fit_view *view);

#endif
