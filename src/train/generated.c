#include "src/train/generated.h"

#include "src/base/archive.h"
#include "src/base/random.h"

/* No file system has larger pages. */
enum { PAGE_BYTES = 1 << 16 };

uint64_t value_layout_offset(const value_layout *layout, const feature_recipe *recipe, size_t width,
                             size_t fold, size_t k)
{
    return ((recipe->kind->parts > 0 ? fold : 0) * width + k) * layout->rows * sizeof(float);
}

uint64_t value_layout_size(const value_layout *layout, const feature_recipe *recipe, size_t width)
{
    return round_up(value_layout_offset(layout, recipe, width, layout->folds - 1, width),
                    PAGE_BYTES);
}

/* There are two of each: with the columns that have a direction, and without. */
static size_t view_index(feature_level level, size_t fold, bool keeps_directions)
{
    return 2 * (level + (level == FEATURES_ALL ? fold : 0)) + keeps_directions;
}

static bool sees(const generated_features *self, size_t view, size_t index)
{
    const column *feature = &self->set.columns.columns[index];
    if (column_is_text_alone(feature) || (feature->direction && view % 2 == 0))
        return false;
    if (view / 2 >= FEATURES_ALL && self->is_seen)
        return self->is_seen[(view / 2 - FEATURES_ALL) * self->set.columns.count + index];
    return index < (view / 2 == FEATURES_NONE ? self->set.own_count : self->basic_columns);
}

static bool make_views(generated_features *self, const problem *posed)
{
    size_t count = view_index(FEATURES_ALL, self->layout.folds, false);
    feature_view *views = ARENA_ARRAY(&self->memory, feature_view, count);
    self->views = views;
    for (size_t v = 0; !self->memory.failed && v < count; v++) {
        size_t seen = 0, own = 0;
        for (size_t c = 0; c < self->set.columns.count; c++) {
            seen += sees(self, v, c);
            own += sees(self, v, c) && c < self->set.own_count;
        }
        views[v].posed = *posed;
        if (seen == own && own == self->set.own_count)
            continue;
        uint32_t *position = ARENA_ARRAY(&self->memory, uint32_t, seen);
        for (uint32_t c = 0, f = 0; position && c < self->set.columns.count; c++)
            if (sees(self, v, c))
                position[f++] = c;
        if (position)
            view_of_columns(&self->set, posed->goal, position, seen, &self->memory, &views[v]);
    }
    return !self->memory.failed;
}

covey_status generated_open(generated_features *self, const problem *posed, cursor entries,
                            const char *path, covey_error *error)
{
    covey_status status = feature_set_read(posed, entries, &self->memory, &self->set);
    if (status == COVEY_BAD_INPUT)
        return FAIL(error, COVEY_FAILED, "the generated features do not fit the table");
    self->layout.folds = size_max(self->layout.folds, 1);
    self->basic_columns = size_max(self->basic_columns, self->set.own_count);
    uint64_t *offsets = ARENA_ARRAY(&self->memory, uint64_t, self->set.entry_count + 1);
    if (status != COVEY_OK || !make_views(self, posed))
        return NO_MEMORY(error);
    for (size_t i = 0; i < self->set.entry_count; i++) {
        const generated_entry *entry = &self->set.entries[i];
        offsets[i + 1] =
            offsets[i] + value_layout_size(&self->layout, &entry->recipe, entry->width);
    }
    self->offsets = offsets;
    uint64_t size = offsets[self->set.entry_count];
    if (size == 0)
        return COVEY_OK;
    TRY(file_open(&self->values, path, error));
    if (file_size(&self->values) != size)
        return FAIL(error, COVEY_FAILED, "%s is not as the ranks wrote it", path);
    return window_open(&self->mapped, &self->values, 0, size, false, error);
}

void generated_write_setup(generated_features *self, buffer *setup)
{
    const feature_set *set = &self->set;
    buffer entries = {0};
    for (size_t i = 0; i < set->entry_count; i++) {
        const generated_entry *each = &set->entries[i];
        feature_set_put(&each->recipe, &(schema){set->columns.columns + each->first, each->width},
                        NULL, &entries);
    }
    setup->failed |= entries.failed;
    buffer_put(setup, &self->layout, 1, sizeof self->layout);
    buffer_put_u64(setup, self->basic_columns);
    buffer_put_sized(setup, self->is_seen,
                     self->is_seen ? self->layout.folds * set->columns.count : 0);
    buffer_put_sized(setup, entries.data, entries.size);
    buffer_put_string(
        setup, self->values.path ? path_for_other_ranks(self->values.path, &self->memory) : "");
    buffer_release(&entries);
}

covey_status generated_read_setup(generated_features *self, const problem *posed, cursor *setup,
                                  covey_error *error)
{
    cursor_copy(setup, &self->layout, sizeof self->layout);
    self->basic_columns = cursor_u64(setup);
    cursor seen = cursor_sized(setup), entries = cursor_sized(setup);
    self->is_seen = seen.left > 0 ? arena_copy(&self->memory, seen.next, seen.left, 1) : NULL;
    entries.next = arena_copy(&self->memory, entries.next, entries.left, 1);
    if (self->memory.failed)
        return NO_MEMORY(error);
    return generated_open(self, posed, entries, cursor_string(setup), error);
}

const feature_view *generated_view(const generated_features *self, const member_spec *spec,
                                   size_t fold)
{
    return &self->views[view_index(spec->features, size_min(fold, self->layout.folds - 1),
                                   spec->kind->keeps_directions)];
}

uint64_t generated_view_hash(const feature_view *view)
{
    uint64_t hash = 0;
    for (size_t f = 0; view->position && f < view->posed.features.count; f++) {
        const column *seen = &view->posed.features.columns[f];
        hash = random_derive(hash, view->position[f]);
        if (seen->kind != COLUMN_CATEGORY)
            hash ^= archive_checksum(0, seen->edges, seen->edge_count * sizeof *seen->edges);
    }
    return hash;
}

const float *generated_values(const generated_features *self, size_t index, size_t fold,
                              size_t shard)
{
    const generated_entry *entry = feature_set_entry_of(&self->set, index);
    uint64_t offset = self->offsets[entry - self->set.entries] +
                      value_layout_offset(&self->layout, &entry->recipe, entry->width, fold,
                                          index - entry->first);
    return (const float *)(const void *)(self->mapped.bytes + offset) +
           shard * self->layout.shard_rows;
}

void generated_release(generated_features *self)
{
    window_close(&self->mapped);
    file_release(&self->values);
    arena_release(&self->memory);
}
