#include "src/telemetry/analysis/positions.h"

#include "src/telemetry/analysis/sample.h"
#include "src/telemetry/analysis/thresholds.h"
#include "src/telemetry/analysis/wording.h"

#include <string.h>

enum { PLACES_NAMED = 6 };

/* NULL unless the run tells. */
static const json_t *position_of(const study *self, size_t rank)
{
    const json_t *where = json_object_get(self->run->summary, "where");
    const json_t *position = self->is_program ? json_array_get(where, rank) : NULL;
    return json_is_object(position) ? position : NULL;
}

/* Empty outside MPI. */
static const char *call_of(const study *self, size_t rank)
{
    const char *call = json_string_value(json_object_get(position_of(self, rank), "call"));
    return call ? call : "";
}

static double seconds_there(const study *self, size_t rank)
{
    return amount(json_number_value(json_object_get(position_of(self, rank), "seconds")));
}

static const char *group_in_words(study *self, const uint32_t *ranks, size_t count)
{
    const char *call = call_of(self, ranks[0]);
    const json_t *peer = json_object_get(position_of(self, ranks[0]), "peer");
    const char *text = WORDS(self, "%s %s%s", words_for_ranks(self, ranks, count),
                             *call ? "in " : "outside MPI", call);
    if (count == 1 && json_is_integer(peer))
        text = WORDS(self, "%s with rank %lld", text, (long long)json_integer_value(peer));
    double least = INFINITY;
    for (size_t i = 0; i < count; i++)
        least = fmin(least, seconds_there(self, ranks[i]));
    return least < 1 ? text : WORDS(self, "%s for %s s", text, words_for_number(self, least));
}

const char *positions_in_words(study *self)
{
    size_t ranks = self->run->rank_count, named = 0;
    bool *is_told = self->is_program ? ARENA_ARRAY(&self->memory, bool, ranks) : NULL;
    const char *text = "";
    for (size_t first = 0; is_told && first < ranks; first++) {
        if (is_told[first] || !position_of(self, first))
            continue;
        if (named == PLACES_NAMED)
            return WORDS(self, "%s; and others elsewhere", text);
        size_t count = 0;
        for (size_t rank = first; rank < ranks; rank++) {
            if (position_of(self, rank) && strcmp(call_of(self, rank), call_of(self, first)) == 0) {
                self->chosen[count++] = (uint32_t)rank;
                is_told[rank] = true;
            }
        }
        text = WORDS(self, "%s%s%s", text,
                     named++ ? "; " : ". Last seen: ", group_in_words(self, self->chosen, count));
    }
    size_t unseen = 0;
    for (size_t rank = 0; named > 0 && rank < ranks; rank++)
        if (!position_of(self, rank))
            self->chosen[unseen++] = (uint32_t)rank;
    return unseen ? WORDS(self, "%s. There is no sound log of %s", text,
                          words_for_ranks(self, self->chosen, unseen))
                  : text;
}

static bool is_outside_mpi(const study *self, size_t rank)
{
    return !*call_of(self, rank);
}

static bool is_any(const study *self, size_t rank)
{
    return position_of(self, rank);
}

/* A frozen rank explains why the others wait, and has a finding of its own. */
void find_hang(study *self)
{
    size_t ranks = self->run->rank_count, outside = 0;
    double seconds = INFINITY;
    for (size_t rank = 0; rank < ranks; rank++) {
        double before = json_number_value(json_object_get(position_of(self, rank), "longest"));
        if (seconds_there(self, rank) < fmax(FROZEN_SILENCE, 2 * before) ||
            self->ranks[rank].blamed.kind == BLAME_FROZEN)
            return;
        seconds = fmin(seconds, seconds_there(self, rank));
        outside += is_outside_mpi(self, rank);
    }
    finding *made = outside < ranks
                        ? add_finding_where(self, FINDING_HANG, outside ? is_outside_mpi : is_any)
                        : NULL;
    if (!made)
        return;
    made->cost_seconds = within_job(self, seconds);
    made->from = self->run->seconds - made->cost_seconds;
    const char *length = words_for_number(self, made->cost_seconds);
    if (outside == 0) {
        made->text = WORDS(self,
                           "every rank has been in one MPI call for the last %s s; look for a "
                           "deadlock, or a broken network or file system",
                           length);
        return;
    }
    made->text = WORDS(self,
                       "the others have waited for the last %s s while %s made no MPI call; look "
                       "there for an endless loop, or a wait for input or a file",
                       length, words_for_ranks(self, made->ranks, made->rank_count));
    for (size_t i = 0; i < made->rank_count; i++)
        self->result->ranks[made->ranks[i]].is_outlier = true;
}
