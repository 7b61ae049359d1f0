#include "ensembles/model_rows.h"

#include "ensembles/drift.h"

model_reading model_reading_make(const covey_model *model, text_list kept, text_list ignore,
                                 const column *extra, arena *memory)
{
    size_t own = model->generated.own_count;
    model_reading how = {.set = &model->generated,
                         .wanted = ARENA_ARRAY(memory, const column *, own + 1),
                         .width = own + (extra != NULL),
                         .kept.items = ARENA_ARRAY(memory, const char *, kept.count + own),
                         .users_kept = kept.count,
                         .text_features = ARENA_ARRAY(memory, size_t, kept.count + own)};
    if (memory->failed)
        return how;
    for (; how.kept.count < kept.count; how.kept.count++)
        how.kept.items[how.kept.count] = kept.items[how.kept.count];
    for (size_t f = 0; f < own; f++) {
        const column *feature = how.wanted[f] = &how.set->columns.columns[f];
        if (!feature->is_text || text_list_has(ignore, feature->name))
            continue;
        how.text_features[how.kept.count] = f;
        how.kept.items[how.kept.count++] = feature->name;
    }
    how.wanted[own] = extra;
    return how;
}

covey_status model_widen_rows(const model_reading *how, const chunk *rows, arena *memory,
                              chunk *wide, covey_error *error)
{
    size_t own = how->set->own_count, all = how->set->columns.count;
    size_t width = rows->width - own + all;
    double *cells = ARENA_ARRAY(memory, double, rows->rows *width);
    const char **users = ARENA_ARRAY(memory, const char *, rows->rows * how->users_kept);
    const char **by_feature = ARENA_ARRAY(memory, const char *, own);
    if (memory->failed)
        return NO_MEMORY(error);
    *wide = (chunk){rows->first_row, rows->rows, width, cells, users};
    for (size_t row = 0; row < rows->rows; row++, cells += width) {
        const double *read = rows->cells + row * rows->width;
        memcpy(cells, read, own * sizeof *cells);
        memcpy(cells + all, read + own, (rows->width - own) * sizeof *cells);
        for (size_t k = 0; k < how->kept.count; k++)
            *(k < how->users_kept ? users++ : &by_feature[how->text_features[k]]) =
                rows->texts[row * how->kept.count + k];
        if (!feature_set_extend(how->set, by_feature, cells))
            return NO_MEMORY(error);
    }
    return COVEY_OK;
}

typedef struct {
    model_reading how;
    chunk_sink sink;
    void *user;
} widening;

static covey_status widen_chunk(void *user, const chunk *rows, covey_error *error)
{
    const widening *self = user;
    arena memory = {0};
    chunk wide;
    covey_status status = model_widen_rows(&self->how, rows, &memory, &wide, error);
    if (status == COVEY_OK)
        status = self->sink(self->user, &wide, error);
    arena_release(&memory);
    return status;
}

static covey_status read_rows(widening *self, const covey_table *table, read_options options,
                              covey_error *error)
{
    const model_reading *how = &self->how;
    if (how->set->entry_count == 0)
        return source_read_as(table, &options, how->wanted, how->width, self->sink, self->user,
                              error);
    options.kept = how->kept;
    return source_read_as(table, &options, how->wanted, how->width, widen_chunk, self, error);
}

covey_status model_read_rows(const covey_model *model, const covey_table *table,
                             const read_options *options, const column *extra, chunk_sink sink,
                             void *user, covey_error *error)
{
    arena memory = {0};
    widening self = {model_reading_make(model, options->kept, options->ignore, extra, &memory),
                     sink, user};
    covey_status status =
        memory.failed ? NO_MEMORY(error) : read_rows(&self, table, *options, error);
    arena_release(&memory);
    return status;
}

typedef struct {
    drift_tally tally;
    chunk_sink sink;
    void *user;
} watching;

static covey_status watch_chunk(void *user, const chunk *rows, covey_error *error)
{
    watching *self = user;
    drift_tally_add(&self->tally, rows);
    return self->sink(self->user, rows, error);
}

covey_status model_watch_rows(const covey_model *model, const covey_table *table,
                              const read_options *options, const column *extra, chunk_sink sink,
                              void *user, covey_error *error)
{
    if (!options->audience.function)
        return model_read_rows(model, table, options, extra, sink, user, error);
    arena memory = {0};
    watching self = {drift_tally_make(model, &memory), sink, user};
    covey_status status =
        memory.failed ? NO_MEMORY(error)
                      : model_read_rows(model, table, options, extra, watch_chunk, &self, error);
    if (status == COVEY_OK)
        drift_report(model, &self.tally, source_name(table), &options->audience);
    arena_release(&memory);
    return status;
}
