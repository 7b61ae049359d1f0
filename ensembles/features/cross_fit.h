/* Learning one recipe so that no row's features come from its own target. */
#ifndef COVEY_ENSEMBLES_FEATURES_CROSS_FIT_H
#define COVEY_ENSEMBLES_FEATURES_CROSS_FIT_H

#include "ensembles/features/generator.h"

/* A lesson with what says who may learn from whom. Its arrays have room for `capacity` rows. */
typedef struct {
    feature_lesson lesson;
    size_t capacity;
    source_row *rows;
    float *targets, *weights;
    uint64_t *units; /* rows of one unit are in one part */
} lesson_rows;

/* Check memory->failed. */
lesson_rows lesson_rows_make(objective goal, size_t capacity, arena *memory);

/* Passes over rows beyond the capacity. */
void lesson_rows_add(lesson_rows *rows, source_row row, float target, float weight, uint64_t unit);

/* Call once all rows are added. */
void lesson_rows_finish(lesson_rows *rows);

typedef struct {
    feature_study study;
    const lesson_rows *rows;
    float *weights;
    uint8_t *parts;
    key_table whole;               /* for rows that it has not learned from */
    key_table without[PART_LIMIT]; /* for those of each part */
} cross_fit;

/* Borrows the recipe and the rows, and lives in `memory`. */
covey_status cross_fit_begin(cross_fit *fit, const feature_recipe *recipe, const lesson_rows *rows,
                             arena *memory, covey_error *error);

/* Learns `whole`, and unless `only_whole` the others, from the rows that are not in `fold`. `folds`
 * has one for each row, or is NULL to learn from all. */
covey_status cross_fit_learn(cross_fit *fit, const uint16_t *folds, size_t fold, bool only_whole,
                             task_control *control, covey_error *error);

/* The table for a row of this unit that is not held out. */
const key_table *cross_fit_table(const cross_fit *fit, uint64_t unit, bool is_in_lesson);

#endif
