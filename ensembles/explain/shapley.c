/* The row plays a game with each background row, whose players are the features that differ. A
 * round walks a random order of each game's players, forwards and backwards, which is exact for
 * interactions of two features (Mitchell et al., 2022). Rounds go on until the standard error is
 * small, and a game is solved in full once that is no dearer than the rounds so far. */
#include "ensembles/explain/shapley.h"

#include "src/base/random.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_SOLVED_PLAYERS = 12, MOST_ROUNDS = 16 };

/* Of each value, as a share of the predictions' deviation. */
static double WANTED_ERROR = 0.0025;

typedef struct {
    uint32_t *players;
    size_t player_count;
    double *sums, *squares; /* of each feature's value, over the rounds */
    size_t rounds;
    bool is_solved; /* `sums` are then exact, for one round */
    double empty_worth;
} game;

typedef struct {
    const explainer *shared;
    hybrid_maker hybrids;
    arena memory;
    size_t features, game_count;
    game *games;
    double *predictions; /* of the row */
    double full_worth;
} row_work;

covey_status explainer_make(const covey_model *model, const chunk *background,
                            size_t explained_class, arena *memory, explainer *made,
                            covey_error *error)
{
    double *predictions = ARENA_ARRAY(memory, double, background->rows *inference_width(model));
    *made = (explainer){.explained_class = explained_class, .background_predictions = predictions};
    if (getenv("WE"))
        WANTED_ERROR = atof(getenv("WE"));
    if (!predictions)
        return NO_MEMORY(error);
    TRY(hybrid_plan_make(model, background, memory, &made->plan, error));
    return inference_predict(model, background, NULL, predictions, error);
}

static uint8_t *choices_of(const row_work *work, uint32_t feature)
{
    return work->hybrids.choices + feature * (size_t)HYBRID_RUN_LIMIT;
}

/* The steps of a walk that lie between its ends, whose worth is known. */
static size_t inner_steps(const game *played)
{
    return played->player_count - 1;
}

static bool is_due_to_be_solved(const game *played)
{
    return played->player_count <= MOST_SOLVED_PLAYERS &&
           ((size_t)1 << played->player_count) - 2 <=
               2 * (played->rounds + 2) * inner_steps(played);
}

/* The coalition of each number from 1 on has the players whose bits are set. */
static covey_status add_coalitions(row_work *work, size_t index, covey_error *error)
{
    const game *played = &work->games[index];
    for (size_t first = 1, end = ((size_t)1 << played->player_count) - 1, count; first < end;
         first += count) {
        count = size_min(end - first, HYBRID_RUN_LIMIT);
        for (size_t p = 0; p < played->player_count; p++) {
            uint8_t *choices = choices_of(work, played->players[p]);
            for (size_t i = 0; i < count; i++)
                choices[i] = (first + i) >> p & 1;
        }
        TRY(hybrids_add(&work->hybrids, index, count, error));
    }
    return COVEY_OK;
}

static const double *solve(game *played, const double *worths, double full_worth, size_t features)
{
    size_t count = played->player_count, all = ((size_t)1 << count) - 1;
    double weights[MOST_SOLVED_PLAYERS + 1] = {1 / (double)count}; /* by the size joined */
    for (size_t size = 1; size < count; size++)
        weights[size] = weights[size - 1] * (double)size / (double)(count - size);
    memset(played->sums, 0, features * sizeof *played->sums);
    for (size_t joined = 0; joined < all; joined++) {
        double before = joined ? worths[joined - 1] : played->empty_worth;
        for (size_t outside = all & ~joined; outside; outside &= outside - 1) {
            size_t grown = joined | (outside & -outside);
            played->sums[played->players[__builtin_ctzl(outside)]] +=
                weights[__builtin_popcountl(joined)] *
                ((grown == all ? full_worth : worths[grown - 1]) - before);
        }
    }
    played->rounds = 1;
    played->is_solved = true;
    return worths + all - 1;
}

/* Each step has the players before it, and is followed by its complement. */
static covey_status add_walks(row_work *work, size_t index, covey_error *error)
{
    game *played = &work->games[index];
    random_stream random = {random_derive(index, played->rounds)};
    for (size_t p = played->player_count; p > 1; p--) {
        uint32_t *drawn = &played->players[random_below(&random, p)], last = played->players[p - 1];
        played->players[p - 1] = *drawn;
        *drawn = last;
    }
    uint8_t pattern[2 * HYBRID_RUN_LIMIT]; /* of a player, around the step at which it joins */
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (i >= HYBRID_RUN_LIMIT) != i % 2;
    for (size_t first = 0, count; first < 2 * inner_steps(played); first += count) {
        count = size_min(2 * inner_steps(played) - first, HYBRID_RUN_LIMIT);
        for (size_t p = 0; p < played->player_count; p++) {
            size_t waits = size_min(2 * p - size_min(2 * p, first), HYBRID_RUN_LIMIT);
            memcpy(choices_of(work, played->players[p]), pattern + HYBRID_RUN_LIMIT - waits, count);
        }
        TRY(hybrids_add(&work->hybrids, index, count, error));
    }
    return COVEY_OK;
}

static const double *count_walks(game *played, const double *worths, double full_worth)
{
    double gap = full_worth - played->empty_worth, before = -gap;
    for (size_t p = 0; p < played->player_count; p++) {
        double after = p < inner_steps(played) ? worths[2 * p] - worths[2 * p + 1] : gap;
        double value = (after - before) / 2;
        played->sums[played->players[p]] += value;
        played->squares[played->players[p]] += value * value;
        before = after;
    }
    played->rounds++;
    return worths + 2 * inner_steps(played);
}

static covey_status play_round(row_work *work, covey_error *error)
{
    work->hybrids.results.size = 0;
    for (size_t i = 0; i < work->game_count; i++)
        if (!work->games[i].is_solved)
            TRY(is_due_to_be_solved(&work->games[i]) ? add_coalitions(work, i, error)
                                                     : add_walks(work, i, error));
    TRY(hybrids_flush(&work->hybrids, error));
    const double *worths = BUFFER_ITEMS(&work->hybrids.results, double);
    for (game *played = work->games; played < work->games + work->game_count; played++)
        if (!played->is_solved)
            worths = is_due_to_be_solved(played)
                         ? solve(played, worths, work->full_worth, work->features)
                         : count_walks(played, worths, work->full_worth);
    return COVEY_OK;
}

/* The largest among the features; infinite while a game has had but one round. */
static double standard_error(const row_work *work)
{
    double largest = 0;
    for (size_t f = 0; f < work->features; f++) {
        double variance = 0;
        for (const game *played = work->games; played < work->games + work->game_count; played++) {
            if (played->is_solved)
                continue;
            double rounds = (double)played->rounds, mean = played->sums[f] / rounds;
            variance +=
                rounds > 1 ? (played->squares[f] / rounds - mean * mean) / (rounds - 1) : INFINITY;
        }
        largest = fmax(largest, variance);
    }
    return sqrt(largest) / (double)work->game_count;
}

/* Games that can be solved bound their own rounds. */
static bool may_go_on(const row_work *work)
{
    for (size_t i = 0; i < work->game_count; i++)
        if (work->games[i].player_count > MOST_SOLVED_PLAYERS &&
            work->games[i].rounds >= MOST_ROUNDS)
            return false;
    return true;
}

/* Against a background row that equals the row, the two predictions differ by rounding at most. */
static void start_games(row_work *work, size_t output)
{
    size_t width = inference_width(work->shared->plan.model);
    work->full_worth = work->predictions[output];
    work->hybrids.output = output;
    for (size_t i = 0; i < work->game_count; i++) {
        game *played = &work->games[i];
        played->player_count = hybrids_differences(&work->hybrids, i, played->players);
        played->empty_worth = work->shared->background_predictions[i * width + output];
        played->rounds = played->is_solved = played->player_count == 0;
        memset(played->sums, 0, work->features * sizeof *played->sums);
        memset(played->squares, 0, work->features * sizeof *played->squares);
    }
}

static covey_status explain_row(row_work *work, const chunk *row, double *explanation,
                                covey_error *error)
{
    const covey_model *model = work->shared->plan.model;
    TRY(inference_predict(model, row, work->hybrids.control, work->predictions, error));
    TRY(hybrids_take_row(&work->hybrids, row->cells, error));
    size_t output = work->shared->explained_class;
    if (output == PREDICTED_CLASS)
        output = inference_best_class(model, work->predictions);
    start_games(work, output);

    /* The row counts too, since no background row may be of a rare class. */
    double games = (double)work->game_count, base = 0;
    for (size_t i = 0; i < work->game_count; i++)
        base += work->games[i].empty_worth / games;
    double squares = pow(work->full_worth - base, 2);
    for (size_t i = 0; i < work->game_count; i++)
        squares += pow(work->games[i].empty_worth - base, 2);
    do
        TRY(play_round(work, error));
    while (standard_error(work) > WANTED_ERROR * sqrt(squares / games) && may_go_on(work) &&
           WANTED_ERROR < 1);

    if (getenv("WR")) {
        size_t r = 0;
        for (size_t i = 0; i < work->game_count; i++)
            r = size_max(r, work->games[i].rounds);
        fprintf(stderr, "R%zu\n", r);
    }
    explanation[EXPLAINED_CLASS] = (double)output;
    explanation[EXPLAINED_BASE] = base;
    for (size_t f = 0; f < work->features; f++) {
        double value = 0;
        for (size_t i = 0; i < work->game_count; i++)
            value += work->games[i].sums[f] / (double)work->games[i].rounds;
        explanation[EXPLAINED_VALUES + f] = value / games;
    }
    return COVEY_OK;
}

static covey_status make_room(row_work *work, task_control *control, covey_error *error)
{
    const hybrid_plan *plan = &work->shared->plan;
    arena *memory = &work->memory;
    work->features = inference_feature_count(plan->model);
    work->game_count = plan->background.rows;
    work->predictions = ARENA_ARRAY(memory, double, inference_width(plan->model));
    work->games = ARENA_ARRAY(memory, game, work->game_count);
    for (size_t i = 0; work->games && i < work->game_count; i++)
        work->games[i] = (game){.players = ARENA_ARRAY(memory, uint32_t, work->features),
                                .sums = ARENA_ARRAY(memory, double, work->features),
                                .squares = ARENA_ARRAY(memory, double, work->features)};
    return memory->failed ? NO_MEMORY(error) : hybrids_start(&work->hybrids, plan, control, error);
}

covey_status explain_rows(const explainer *self, const chunk *rows, task_control *control,
                          double *explanations, covey_error *error)
{
    row_work work = {.shared = self};
    covey_status status = make_room(&work, control, error);
    for (size_t i = 0; status == COVEY_OK && i < rows->rows; i++) {
        chunk row = chunk_slice(rows, i, 1, 0);
        status =
            explain_row(&work, &row, explanations + i * explanation_width(self->plan.model), error);
    }
    hybrids_release(&work.hybrids);
    arena_release(&work.memory);
    return status;
}
