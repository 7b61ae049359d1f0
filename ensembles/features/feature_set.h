/* Generated features with what they have learned, in memory and as docs/formats.md has them. */
#ifndef COVEY_ENSEMBLES_FEATURES_FEATURE_SET_H
#define COVEY_ENSEMBLES_FEATURES_FEATURE_SET_H

#include "ensembles/features/generator.h"

typedef struct {
    feature_recipe recipe;
    key_table table;
    size_t first, width; /* its features among the set's columns */
    cursor stored;       /* the bytes that it was read from */
} generated_entry;

typedef struct {
    schema columns; /* the table's own features, and then the generated ones */
    size_t own_count;
    const generated_entry *entries;
    size_t entry_count;
    cursor stored; /* all that it was read from */
} feature_set;

void recipe_write(const feature_recipe *recipe, buffer *out);

/* False unless it suits the table's `own` features. */
bool recipe_read(cursor *in, const schema *own, feature_recipe *recipe);

/* Appends an entry. Without a `table` it can describe its features, but not make them. */
void feature_set_put(const feature_recipe *recipe, const schema *made, const key_table *table,
                     buffer *out);

/* From any number of entries, aligned to 8. It borrows them and the problem. COVEY_BAD_INPUT comes
 * with no message. */
covey_status feature_set_read(const problem *posed, cursor stored, arena *memory, feature_set *set);

/* The entry that a generated column comes from. */
const generated_entry *feature_set_entry_of(const feature_set *set, size_t index);

/* Writes the cells of one entry, at their place in the row `cells`. False without memory. */
bool feature_entry_apply(const generated_entry *entry, const source_row *sources, double *cells);

/* Writes the generated cells of a row after its own. `texts` has one for each own feature that an
 * entry reads as text, at that feature's index; if it is NULL, those entries' cells stay. False
 * without memory. Safe from several threads. */
bool feature_set_extend(const feature_set *set, const char *const *texts, double *cells);

#endif
