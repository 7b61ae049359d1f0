/* Ready-made lists of members, which depend on a table's size and shape alone. */
#ifndef COVEY_ENSEMBLES_PRESETS_H
#define COVEY_ENSEMBLES_PRESETS_H

#include "ensembles/spec.h"

typedef struct {
    const problem *posed;
    uint64_t rows;      /* of the whole table */
    size_t shard_count; /* with several, the members are those that can learn from all */
} preset_shape;

typedef struct {
    const member_spec *members; /* the most useful first; heed each one's `count` */
    size_t member_count;
    size_t folds;     /* for when the user asks for no number */
    text_list spaces; /* to search once the members are fitted; see spec_space.h */
} preset;

/* Whether a member, or one that a search may draw, sees this level of generated features. */
bool preset_has_features(const preset *members, feature_level level);

/* NULL past the last. */
const char *preset_name_at(size_t index);

/* `name` is "fast", "default" or "best"; NULL means "default". The members live in `memory`. */
covey_status preset_choose(const char *name, const preset_shape *shape, arena *memory,
                           preset *chosen, covey_error *error);

/* The members of a second level, for the shape of its stacked table. They keep the first's folds.
 */
covey_status preset_stackers(const preset_shape *shape, arena *memory, preset *chosen,
                             covey_error *error);

#endif
