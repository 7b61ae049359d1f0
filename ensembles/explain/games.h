/* Shapley values from predictions alone.
 *
 * The row plays a game with each background row, whose players are the features that differ. A
 * round walks a random order of each game's players, forwards and backwards, which is exact for
 * interactions of two features (Mitchell et al., 2022). Rounds go on until the standard error is
 * small, and a game is solved in full where that is no dearer than the rounds that it would take.
 */
#ifndef COVEY_ENSEMBLES_EXPLAIN_GAMES_H
#define COVEY_ENSEMBLES_EXPLAIN_GAMES_H

#include "ensembles/explain/hybrids.h"

/* What is asked about the row that the hybrid_maker has taken. */
typedef struct {
    const double *empty_worths; /* the prediction for each background row */
    double full_worth;          /* and for the row */
    double wanted_error;        /* of each value */
    size_t most_hybrids;        /* but one round is always played */
} game_terms;

/* Fills the mean over the games of each feature's value. */
covey_status games_play(hybrid_maker *hybrids, const game_terms *terms, double *values,
                        covey_error *error);

#endif
