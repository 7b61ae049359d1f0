#include "src/telemetry/analysis/wording.h"

#include "src/base/order.h"

#include <stdlib.h>
#include <string.h>

enum { RANKS_NAMED = 4 };

const char *words_for_number(study *self, double value)
{
    if (!(value < 9.95))
        return WORDS(self, "%.0f", value);
    if (value >= 0.995)
        return WORDS(self, "%ld.%ld", lround(10 * value) / 10, lround(10 * value) % 10);
    return value < 0.005 ? "0" : WORDS(self, "0.%02ld", lround(100 * value));
}

const char *words_for_cost(study *self, double seconds)
{
    return seconds < 0.01 ? "under 0.01 s" : WORDS(self, "%s s", words_for_number(self, seconds));
}

const char *words_for_ranks(study *self, const uint32_t *ranks, size_t count)
{
    const char *text = WORDS(self, "rank%s %u", count == 1 ? "" : "s", ranks[0]);
    for (size_t i = 1; i < count && i < RANKS_NAMED; i++)
        text = WORDS(self, "%s%s%u", text, i + 1 == count ? " and " : ", ", ranks[i]);
    return count > RANKS_NAMED ? WORDS(self, "%s and %zu more", text, count - RANKS_NAMED) : text;
}

/* The length of the levels, among the first `length` bytes of `path`, that `other` is under too. */
static size_t shared_levels(const char *path, size_t length, const char *other)
{
    size_t shared = 0;
    for (size_t i = 0; i <= length; i++) {
        if ((i == length || path[i] == '/') && (other[i] == '\0' || other[i] == '/'))
            shared = i;
        if (path[i] != other[i])
            break;
    }
    return shared;
}

/* The deepest switch or node above all of `ranks`, or "job" if that holds every rank. */
static const char *words_for_place(study *self, const uint32_t *ranks, size_t count)
{
    const rank_facts *facts = self->run->ranks;
    const char *path = facts[ranks[0]].place.path;
    size_t length = strlen(path);
    for (size_t i = 1; i < count; i++)
        length = shared_levels(path, length, facts[ranks[i]].place.path);
    size_t of_job = length;
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        of_job = shared_levels(path, of_job, facts[rank].place.path);
    size_t name = length;
    while (name > 0 && path[name - 1] != '/')
        name--;
    if (of_job == length || name == length)
        return "job";
    return WORDS(self, "%.*s", (int)(length - name), path + name);
}

static int compare_ranks(const void *a, const void *b)
{
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return ORDER(first, second);
}

finding *add_finding(study *self, finding_kind kind, const uint32_t *ranks, size_t count)
{
    uint32_t *kept = arena_copy(&self->result->memory, ranks, count, sizeof *ranks);
    finding *added = kept ? buffer_extend(&self->findings, 1, sizeof *added) : NULL;
    if (!added)
        return NULL;
    qsort(kept, count, sizeof *kept, compare_ranks);
    *added = (finding){.kind = kind,
                       .ranks = kept,
                       .rank_count = count,
                       .location = "job",
                       .cause = "",
                       .factor = NAN,
                       .until = self->run->seconds};
    return added;
}

finding *add_finding_where(study *self, finding_kind kind,
                           bool (*concerns)(const study *, size_t rank))
{
    size_t count = 0;
    for (uint32_t rank = 0; rank < self->run->rank_count; rank++)
        if (concerns(self, rank))
            self->chosen[count++] = rank;
    finding *added = add_finding(self, kind, self->chosen, count);
    if (added && count > 0)
        added->location = words_for_place(self, added->ranks, count);
    return added;
}
