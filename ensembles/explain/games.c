#include "ensembles/explain/games.h"

#include "src/base/random.h"

enum { MOST_SOLVED_PLAYERS = 16, FIRST_ROUNDS = 3 };

typedef struct {
    uint32_t *players;
    size_t player_count;
    double *sums, *squares; /* of each feature's value, over the rounds */
    size_t rounds;
    bool is_solved; /* `sums` are then exact, for one round */
    double empty_worth;
} game;

typedef struct {
    hybrid_maker *hybrids;
    size_t features, game_count;
    game *games;
    double full_worth;
    double rounds_to_come; /* as far as can be told */
} tournament;

static uint8_t *choices_of(const tournament *work, uint32_t feature)
{
    return work->hybrids->choices + feature * (size_t)HYBRID_RUN_LIMIT;
}

/* The steps of a walk that lie between its ends, whose worth is known. */
static size_t inner_steps(const game *played)
{
    return played->player_count - 1;
}

static bool is_due_to_be_solved(const tournament *work, const game *played)
{
    return played->player_count <= MOST_SOLVED_PLAYERS &&
           (double)(((size_t)1 << played->player_count) - 2) <=
               work->rounds_to_come * (double)(2 * inner_steps(played));
}

/* The coalition of each number from 1 on has the players whose bits are set. */
static covey_status add_coalitions(tournament *work, size_t index, covey_error *error)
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
        TRY(hybrids_add(work->hybrids, index, count, error));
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
static covey_status add_walks(tournament *work, size_t index, covey_error *error)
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
        TRY(hybrids_add(work->hybrids, index, count, error));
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

static covey_status play_round(tournament *work, covey_error *error)
{
    work->hybrids->results.size = 0;
    for (size_t i = 0; i < work->game_count; i++)
        if (!work->games[i].is_solved)
            TRY(is_due_to_be_solved(work, &work->games[i]) ? add_coalitions(work, i, error)
                                                           : add_walks(work, i, error));
    TRY(hybrids_flush(work->hybrids, error));
    const double *worths = BUFFER_ITEMS(&work->hybrids->results, double);
    for (game *played = work->games; played < work->games + work->game_count; played++)
        if (!played->is_solved)
            worths = is_due_to_be_solved(work, played)
                         ? solve(played, worths, work->full_worth, work->features)
                         : count_walks(played, worths, work->full_worth);
    return COVEY_OK;
}

/* The largest among the features; infinite while a game has had but one round. */
static double standard_error(const tournament *work)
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

static size_t hybrids_of_round(const tournament *work)
{
    size_t count = 0;
    for (const game *played = work->games; played < work->games + work->game_count; played++)
        count += played->is_solved ? 0 : 2 * inner_steps(played);
    return count;
}

static covey_status play(tournament *work, const game_terms *terms, covey_error *error)
{
    double spent = 0, rounds = 0, error_ratio = INFINITY;
    while (error_ratio > 1 && hybrids_of_round(work) > 0) {
        double affordable = ((double)terms->most_hybrids - spent) / (double)hybrids_of_round(work);
        if (rounds > 0 && affordable < 1)
            break;
        double needed =
            rounds < 2 ? FIRST_ROUNDS - rounds : rounds * (error_ratio * error_ratio - 1);
        work->rounds_to_come = fmin(needed, affordable);
        TRY(play_round(work, error));
        size_t hybrids = BUFFER_COUNT(&work->hybrids->results, double);
        spent += (double)hybrids;
        rounds++;
        error_ratio = standard_error(work) / terms->wanted_error;
    }
    return COVEY_OK;
}

static bool start_games(tournament *work, const game_terms *terms, arena *memory)
{
    size_t cells = work->game_count * work->features;
    uint32_t *players = ARENA_ARRAY(memory, uint32_t, cells);
    double *sums = ARENA_ARRAY(memory, double, cells),
           *squares = ARENA_ARRAY(memory, double, cells);
    work->games = ARENA_ARRAY(memory, game, work->game_count);
    for (size_t i = 0, at = 0; !memory->failed && i < work->game_count; i++, at += work->features) {
        size_t count = hybrids_differences(work->hybrids, i, players + at);
        work->games[i] = (game){players + at,
                                count,
                                sums + at,
                                squares + at,
                                .rounds = count == 0,
                                .is_solved = count == 0,
                                .empty_worth = terms->empty_worths[i]};
    }
    return !memory->failed;
}

covey_status games_play(hybrid_maker *hybrids, const game_terms *terms, double *values,
                        covey_error *error)
{
    tournament work = {.hybrids = hybrids,
                       .features = inference_feature_count(hybrids->plan->model),
                       .game_count = hybrids->plan->background.rows,
                       .full_worth = terms->full_worth};
    arena memory = {0};
    covey_status status =
        start_games(&work, terms, &memory) ? play(&work, terms, error) : NO_MEMORY(error);
    for (size_t f = 0; status == COVEY_OK && f < work.features; f++) {
        values[f] = 0;
        for (size_t i = 0; i < work.game_count; i++)
            values[f] += work.games[i].sums[f] / (double)(work.games[i].rounds * work.game_count);
    }
    arena_release(&memory);
    return status;
}
