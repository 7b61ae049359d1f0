/* A model's folds, divided among ranks by predicted cost and by memory. */
#ifndef COVEY_PREDICT_DIVIDED_DIVISION_H
#define COVEY_PREDICT_DIVIDED_DIVISION_H

#include "ensembles/fold_file.h"

/* One fold of one member. Plain data, which may be sent to another rank. */
typedef struct {
    size_t member, part;
    fold_extent stored;
    size_t bytes;       /* when loaded */
    double row_seconds; /* predicted */
} model_piece;

/* Pieces of one level, which are loaded and run together. Plain data too. */
typedef struct {
    size_t level, bytes;
    size_t earlier_parts; /* how many belong to earlier levels, and must have run before it */
    int owner;
} model_part;

typedef struct {
    const model_piece *pieces; /* member after member, fold after fold */
    size_t piece_count;
    const model_part *parts; /* level after level */
    size_t part_count;
} model_division;

/* The folds of the members that predictions need, without their parts. They live in `memory`. */
covey_status division_list_pieces(const covey_model *model, const file *source, arena *memory,
                                  model_piece **pieces, size_t *count, covey_error *error);

/* Gives each piece a part. No part passes `capacity` bytes unless one piece does, and no rank's
 * parts together do if a greedy packing can avoid it. The division borrows `pieces`, and lives in
 * `memory`. */
covey_status division_make(const covey_model *model, model_piece *pieces, size_t count,
                           size_t ranks, size_t capacity, arena *memory, model_division *made,
                           covey_error *error);

/* Of the parts that `rank` owns. */
size_t division_bytes_of(const model_division *division, int rank);

#endif
