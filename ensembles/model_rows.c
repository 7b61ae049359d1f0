#include "ensembles/model_rows.h"

#include "ensembles/drift.h"

typedef struct {
    const feature_set *set;
    chunk_sink sink;
    void *user;
    arena memory;

    size_t users_kept, kept; /* texts of a row: the caller's, and then those of features */
    size_t *text_features;   /* behind the latter */
    const char **texts;      /* of one row, by feature */
    buffer cells, users_texts;
} widening;

static covey_status widen_chunk(void *user, const chunk *rows, covey_error *error)
{
    widening *self = user;
    size_t own = self->set->own_count, all = self->set->columns.count;
    chunk wide = {rows->first_row, rows->rows, rows->width - own + all, NULL, NULL};
    self->cells.size = self->users_texts.size = 0;
    double *cells = buffer_extend(&self->cells, rows->rows * wide.width, sizeof *cells);
    const char **texts = (const char **)buffer_extend(&self->users_texts,
                                                      rows->rows * self->users_kept, sizeof *texts);
    if (!cells || !texts)
        return NO_MEMORY(error);
    wide.cells = cells;
    wide.texts = texts;
    for (size_t row = 0; row < rows->rows; row++, cells += wide.width) {
        const double *read = rows->cells + row * rows->width;
        memcpy(cells, read, own * sizeof *cells);
        memcpy(cells + all, read + own, (rows->width - own) * sizeof *cells);
        for (size_t k = 0; k < self->kept; k++)
            *(k < self->users_kept ? texts++ : &self->texts[self->text_features[k]]) =
                rows->texts[row * self->kept + k];
        if (!feature_set_extend(self->set, self->texts, cells))
            return NO_MEMORY(error);
    }
    return self->sink(self->user, &wide, error);
}

static covey_status read_rows(widening *self, const covey_table *table, read_options options,
                              const column *extra, covey_error *error)
{
    size_t own = self->set->own_count;
    const column **wanted = ARENA_ARRAY(&self->memory, const column *, own + 1);
    const char **kept = ARENA_ARRAY(&self->memory, const char *, self->users_kept + own);
    self->text_features = ARENA_ARRAY(&self->memory, size_t, self->users_kept + own);
    self->texts = ARENA_ARRAY(&self->memory, const char *, own);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (; self->kept < self->users_kept; self->kept++)
        kept[self->kept] = options.kept.items[self->kept];
    for (size_t f = 0; f < own; f++) {
        const column *feature = wanted[f] = &self->set->columns.columns[f];
        if (!feature->is_text || text_list_has(options.ignore, feature->name))
            continue;
        self->text_features[self->kept] = f;
        kept[self->kept++] = feature->name;
    }
    wanted[own] = extra;
    size_t width = own + (extra != NULL);
    if (self->set->entry_count == 0)
        return source_read_as(table, &options, wanted, width, self->sink, self->user, error);
    options.kept = (text_list){kept, self->kept};
    return source_read_as(table, &options, wanted, width, widen_chunk, self, error);
}

covey_status model_read_rows(const covey_model *model, const covey_table *table,
                             const read_options *options, const column *extra, chunk_sink sink,
                             void *user, covey_error *error)
{
    widening self = {
        .set = &model->generated, .sink = sink, .user = user, .users_kept = options->kept.count};
    covey_status status = read_rows(&self, table, *options, extra, error);
    buffer_release(&self.cells);
    buffer_release(&self.users_texts);
    arena_release(&self.memory);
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
