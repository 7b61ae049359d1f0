#include "src/profile/period.h"

#include "src/base/sizes.h"

enum { FEWEST_TURNS = 3, TURNS_EXAMINED = 32 };

/* Shares of the calls: that equal the one a period before, and whose kind most turns have. */
static const double LEAST_AGREEMENT = 0.55, LEAST_COVERAGE = 0.6;

typedef struct {
    const uint16_t *calls;
    size_t count;
    uint16_t totals[SIGNATURES];
} sequence;

static double agreement(const sequence *all, size_t lag)
{
    uint32_t equal = 0;
    for (size_t i = lag; i < all->count; i++)
        equal += all->calls[i] == all->calls[i - lag];
    return equal / (double)(all->count - lag);
}

static size_t turns_examined(const sequence *all, size_t length)
{
    return size_min(all->count / length, TURNS_EXAMINED);
}

static const uint16_t *turn_at(const sequence *all, size_t length, size_t turn)
{
    return all->calls + (all->count - length) * turn / (turns_examined(all, length) - 1);
}

/* An inner loop repeats as well as the outer one does, but lacks the calls of its other parts. */
static bool has_most_calls(const sequence *all, size_t length)
{
    uint8_t seen_in[SIGNATURES] = {0};
    size_t whole = 0, turns = turns_examined(all, length);
    for (size_t turn = 0; turn < turns; turn++) {
        const uint16_t *calls = turn_at(all, length, turn);
        size_t covered = 0;
        for (size_t i = 0; i < length; i++) {
            covered += seen_in[calls[i]] == turn + 1 ? 0 : all->totals[calls[i]];
            seen_in[calls[i]] = (uint8_t)(turn + 1);
        }
        whole += (double)covered >= LEAST_COVERAGE * (double)all->count;
    }
    return 3 * whole >= 2 * turns;
}

/* A period less one turn of an inner loop agrees nearly as well as the whole. */
static size_t find_length(const sequence *all)
{
    size_t best = 0, longest = all->count / FEWEST_TURNS;
    double best_agreement = LEAST_AGREEMENT;
    for (size_t length = 1; length <= longest && (!best || 2 * length <= 3 * best); length++) {
        double found = agreement(all, length);
        if (found > best_agreement && has_most_calls(all, length)) {
            best = length;
            best_agreement = found;
        }
    }
    return best;
}

/* How often a turn usually has it. */
static size_t repeats_of(const sequence *all, size_t length, uint16_t signature)
{
    size_t found[TURNS_EXAMINED] = {0}, turns = turns_examined(all, length), usual = 0, most = 0;
    for (size_t turn = 0; turn < turns; turn++) {
        const uint16_t *calls = turn_at(all, length, turn);
        for (size_t i = 0; i < length; i++)
            found[turn] += calls[i] == signature;
        size_t alike = 0;
        for (size_t earlier = 0; earlier <= turn; earlier++)
            alike += found[earlier] == found[turn];
        if (alike > most) {
            most = alike;
            usual = found[turn];
        }
    }
    return usual;
}

/* In calls. An iteration that leaves the signature out makes it longer. */
static size_t longest_iteration(const sequence *all, uint16_t signature, size_t repeats)
{
    uint16_t places[HISTORY_CALLS];
    size_t count = 0, longest = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (all->calls[i] != signature)
            continue;
        places[count++] = (uint16_t)i;
        longest = size_max(longest, count > repeats ? i - places[count - 1 - repeats] : i);
    }
    return count ? size_max(longest, all->count - places[count - 1]) : SIZE_MAX;
}

call_period period_of(const uint16_t *calls, size_t count)
{
    sequence all = {.calls = calls, .count = count};
    for (size_t i = 0; i < count; i++)
        all.totals[calls[i]]++;
    size_t length = find_length(&all), steadiest = SIZE_MAX;
    call_period found = {0};
    for (uint16_t signature = 0; length > 0 && signature < SIGNATURES; signature++) {
        size_t repeats =
            all.totals[signature] >= FEWEST_TURNS ? repeats_of(&all, length, signature) : 0;
        size_t longest = repeats ? longest_iteration(&all, signature, repeats) : SIZE_MAX;
        if (longest < steadiest) {
            steadiest = longest;
            found = (call_period){length, signature, (int64_t)repeats};
        }
    }
    return found;
}
