/* A loop's turns differ in length, so no fixed lag finds them. The calls are cut at every first,
 * second, third... occurrence of a signature, until most pieces are like the one before. */
#include "src/profile/period.h"

#include "src/base/random.h"
#include "src/base/sizes.h"

enum { FEWEST_TURNS = 3, MOST_MARKERS = 12, MOST_REPEATS = 32 };

/* Shares of weight: that two like turns have in common, and that such turns must hold. */
static const double LIKENESS = 0.7, LEAST_AGREEMENT = 0.35;

/* Calls that follow a long computation share this much of the weight. So the turns of an inner
 * loop, which has none, count for little, and so does a step that differs by many calls. */
static const float WEIGHT_OF_COMPUTATION = 0.6F;

/* In mean pauses between calls. Longer ones count as this, so that one hiccup decides nothing. */
static const float LONGEST_PAUSE = 50;

typedef struct {
    const past_call *calls;
    size_t count;
    float mean_pause;
    uint16_t tokens[HISTORY_CALLS]; /* of a call and the one before */
    float weights[HISTORY_CALLS], weight_of[SIGNATURES];
    uint16_t unmatched[SIGNATURES]; /* zeros between uses */
} sequence;

typedef struct {
    call_period period;
    size_t turns;
    double merit, computed; /* the second before its marker */
} candidate;

static void weigh(sequence *all)
{
    float computations = 0, count = (float)all->count;
    for (size_t i = 0; i < all->count; i++)
        all->mean_pause += all->calls[i].computed / count;
    float threshold = all->mean_pause / 2;
    for (size_t i = 0; i < all->count; i++)
        computations += (float)(all->calls[i].computed >= threshold);
    for (size_t i = 0; i < all->count; i++) {
        bool is_long = all->calls[i].computed >= threshold;
        uint32_t own = all->calls[i].signature, before = all->calls[i ? i - 1 : 0].signature;
        all->tokens[i] = (uint16_t)(random_derive(before, own) % SIGNATURES);
        all->weights[i] = (1 - WEIGHT_OF_COMPUTATION) / count +
                          (is_long ? WEIGHT_OF_COMPUTATION / computations : 0);
        all->weight_of[own] += all->weights[i];
    }
}

/* The weight of the turn from `middle` to `end` if it is like that from `start`, and else 0. */
static double weight_if_alike(sequence *all, size_t start, size_t middle, size_t end)
{
    double earlier = 0, later = 0, common = 0;
    for (size_t i = start; i < middle; i++) {
        all->unmatched[all->tokens[i]]++;
        earlier += all->weights[i];
    }
    for (size_t i = middle; i < end; i++) {
        later += all->weights[i];
        if (all->unmatched[all->tokens[i]] > 0) {
            all->unmatched[all->tokens[i]]--;
            common += all->weights[i];
        }
    }
    for (size_t i = start; i < middle; i++)
        all->unmatched[all->tokens[i]] = 0;
    return common >= LIKENESS * fmax(earlier, later) ? later : 0;
}

/* The share of a marker's occurrences that are like the one `repeats` before. */
static double steadiness(const sequence *all, const uint16_t *places, size_t count, size_t repeats)
{
    double alike = 0, whole = 0;
    for (size_t i = repeats; i < count; i++) {
        whole += all->weights[places[i]];
        alike += fminf(all->weights[places[i]], all->weights[places[i - repeats]]);
    }
    return alike / whole;
}

/* One repeat too few agrees nearly as well as the right number, so the search goes on a little. */
static candidate try_marker(sequence *all, uint16_t marker)
{
    uint16_t places[HISTORY_CALLS];
    size_t count = 0;
    double computed = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (all->calls[i].signature == marker) {
            places[count++] = (uint16_t)i;
            computed += fminf(all->calls[i].computed, LONGEST_PAUSE * all->mean_pause) + 1;
        }
    }
    candidate best = {0};
    for (size_t repeats = 1; repeats <= MOST_REPEATS && FEWEST_TURNS * repeats < count; repeats++) {
        if (best.turns > 0 && 2 * (int64_t)repeats > 3 * best.period.repeats)
            break;
        double agreement = 0;
        for (size_t end = 2 * repeats; end < count; end += repeats)
            agreement +=
                weight_if_alike(all, places[end - 2 * repeats], places[end - repeats], places[end]);
        size_t turns = count / repeats;
        double merit = agreement * steadiness(all, places, count, repeats);
        if (agreement > LEAST_AGREEMENT && merit > best.merit)
            best =
                (candidate){{all->count / turns, marker, (int64_t)repeats}, turns, merit, computed};
    }
    return best;
}

static uint16_t take_heaviest(sequence *all)
{
    size_t heaviest = 0;
    for (size_t signature = 1; signature < SIGNATURES; signature++)
        if (all->weight_of[signature] > all->weight_of[heaviest])
            heaviest = signature;
    all->weight_of[heaviest] = -1;
    return (uint16_t)heaviest;
}

/* Some turns of the finest loop may lack a marker, or have it twice. But each has the main
 * computation, so the call that follows it is taken. */
call_period period_of(const past_call *calls, size_t count)
{
    sequence all = {.calls = calls, .count = count};
    weigh(&all);
    candidate found[MOST_MARKERS];
    size_t most_turns = 1;
    for (size_t i = 0; i < MOST_MARKERS; i++) {
        found[i] = try_marker(&all, take_heaviest(&all));
        most_turns = size_max(most_turns, found[i].turns);
    }
    candidate best = {0};
    for (size_t i = 0; i < MOST_MARKERS; i++)
        if (5 * found[i].turns > 4 * most_turns && found[i].computed > best.computed)
            best = found[i];
    return best.period;
}
