/* Pieces of the findings' texts. All live in the result's arena, and are "" if that is exhausted.
 */
#ifndef COVEY_TELEMETRY_WORDING_H
#define COVEY_TELEMETRY_WORDING_H

#include "src/telemetry/analysis/study.h"

#define WORDS(self, ...) words_or_nothing(arena_printf(&(self)->result->memory, __VA_ARGS__))

static inline const char *words_or_nothing(const char *text)
{
    return text ? text : "";
}

/* "31", "4.1" or "0.25", with a point in any locale. */
const char *words_for_number(study *self, double value);

/* "31 s" or "under 0.01 s". */
const char *words_for_cost(study *self, double seconds);

/* "rank 3", "ranks 1, 2 and 5" or "ranks 1, 2, 5, 8 and 40 more". */
const char *words_for_ranks(study *self, const uint32_t *ranks, size_t count);

/* Adds a finding on the ranks for which `concerns` holds, for the caller to complete. NULL if
 * memory runs out. */
finding *add_finding_where(study *self, finding_kind kind,
                           bool (*concerns)(const study *, size_t rank));

/* Likewise for a list of ranks, which is copied. Its location is the caller's to set. */
finding *add_finding(study *self, finding_kind kind, const uint32_t *ranks, size_t count);

#endif
