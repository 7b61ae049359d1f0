/* Explains how far measurements fall from their predictions, as a sum of effects: one common to
 * all, and one each of the task's kind, its family and its rank. All are logarithms of ratios. */
#ifndef COVEY_PREDICTOR_SCHEDULE_EFFECTS_H
#define COVEY_PREDICTOR_SCHEDULE_EFFECTS_H

#include "src/base/arena.h"

typedef enum { OF_ALL, OF_RANK, OF_KIND, OF_FAMILY, FACTOR_COUNT } effect_factor;

typedef struct {
    size_t level[FACTOR_COUNT]; /* which rank, kind and family; 0 for OF_ALL */
    double excess;              /* log(measured / predicted) */
} observation;

/* What is believed of a factor's effects before any observation. */
typedef struct {
    size_t levels;   /* 0 leaves the factor out */
    double inertia;  /* as strong as this many observations of no effect */
    double deadband; /* excesses that add up to less than this are put down to chance */
} effect_prior;

typedef struct {
    double effect;
    double total, count; /* of the observations at this level, in the latest fit */
} effect_level;

typedef struct {
    effect_prior priors[FACTOR_COUNT];
    effect_level *levels[FACTOR_COUNT];
} effects;

/* All effects start at 0. The caller checks memory->failed. */
effects effects_create(const effect_prior priors[FACTOR_COUNT], arena *memory);

/* Moves the effects on from the last fit, towards the best one for `seen`, which it overwrites. */
void effects_fit(effects *model, observation *seen, size_t count);

/* The sum of the effects that a task has on any rank. */
double effects_of_task(const effects *model, size_t kind, size_t family);

#endif
