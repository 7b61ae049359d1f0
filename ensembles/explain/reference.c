#include "ensembles/explain/reference.h"

#include "ensembles/model_rows.h"
#include "src/base/random.h"

#include <stdlib.h>

enum { SAMPLE_CELLS = 1 << 20, FEWEST_SAMPLED = 128, MOST_SAMPLED = 2048, FEWEST_IN_STRATUM = 4 };

typedef struct {
    double cell;
    uint64_t draw; /* settles ties */
    size_t place;
} ranked_cell;

typedef struct {
    const training_design *design;
    const prepared_table *table;
    arena memory;
    random_stream random;
    double *cells;          /* of the sampled rows */
    ranked_cell *by_target; /* those that were learned from */
    ranked_cell *by_cell;   /* room for as many */
    size_t count, strata;
} row_sample;

/* Missing cells come last. */
static int by_cell_and_draw(const void *left, const void *right)
{
    const ranked_cell *a = left, *b = right;
    if (isnan(a->cell) != isnan(b->cell))
        return isnan(a->cell) ? 1 : -1;
    if (a->cell < b->cell || a->cell > b->cell)
        return a->cell < b->cell ? -1 : 1;
    return (a->draw > b->draw) - (a->draw < b->draw);
}

static ranked_cell rank(row_sample *self, size_t row, size_t index, size_t place)
{
    return (ranked_cell){self->cells[row * self->table->columns.count + index],
                         random_next(&self->random), place};
}

static covey_status draw_rows(row_sample *self, covey_error *error)
{
    const prepared_table *table = self->table;
    size_t width = table->columns.count;
    size_t count =
        size_min(table->rows, size_clamp(SAMPLE_CELLS / self->design->posed.features.count,
                                         FEWEST_SAMPLED, MOST_SAMPLED));
    shard_row *chosen = ARENA_ARRAY(&self->memory, shard_row, count);
    void *stored = arena_alloc(&self->memory, count * width, cell_size(table->layout.type));
    self->cells = ARENA_ARRAY(&self->memory, double, count *width);
    self->by_target = ARENA_ARRAY(&self->memory, ranked_cell, count);
    self->by_cell = ARENA_ARRAY(&self->memory, ranked_cell, count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        uint64_t first = i * table->rows / count, end = (i + 1) * table->rows / count;
        chosen[i] = dealing_destination(&table->layout.plan,
                                        first + random_below(&self->random, end - first));
    }
    TRY(prepared_read_rows(table, chosen, count, stored, error));
    cells_widen(stored, table->layout.type, count * width, self->cells);

    /* Where hardly any row has a target, the others have to serve. */
    size_t weight = self->design->weight_column, target = self->design->target_column;
    for (int takes_all = 0; takes_all < 2 && self->count == 0; takes_all++)
        for (size_t i = 0; i < count; i++)
            if (takes_all || (!isnan(self->cells[i * width + target]) &&
                              (weight == NO_COLUMN || self->cells[i * width + weight] > 0)))
                self->by_target[self->count++] = rank(self, i, target, i);
    qsort(self->by_target, self->count, sizeof *self->by_target, by_cell_and_draw);
    self->strata = size_clamp(self->count / FEWEST_IN_STRATUM, 1, REFERENCE_ROW_LIMIT);
    return COVEY_OK;
}

/* One row of each stratum gives the order, and the quantiles give the cells (Iman and Conover). */
static void piece_column(row_sample *self, size_t index, double *cells)
{
    ranked_cell drawn[REFERENCE_ROW_LIMIT];
    for (size_t s = 0; s < self->strata; s++) {
        size_t first = s * self->count / self->strata, end = (s + 1) * self->count / self->strata;
        drawn[s] =
            rank(self, self->by_target[first + random_below(&self->random, end - first)].place,
                 index, s);
    }
    for (size_t i = 0; i < self->count; i++)
        self->by_cell[i] = rank(self, self->by_target[i].place, index, i);
    qsort(drawn, self->strata, sizeof *drawn, by_cell_and_draw);
    qsort(self->by_cell, self->count, sizeof *self->by_cell, by_cell_and_draw);
    for (size_t s = 0; s < self->strata; s++)
        cells[drawn[s].place] = self->by_cell[(2 * s + 1) * self->count / (2 * self->strata)].cell;
}

static covey_status add_column(row_sample *self, size_t index, covey_table *made,
                               covey_error *error)
{
    const column *stored = &self->table->columns.columns[index];
    double *cells = ARENA_ARRAY(&self->memory, double, self->strata);
    const char **texts = ARENA_ARRAY(&self->memory, const char *, self->strata);
    if (self->memory.failed)
        return NO_MEMORY(error);
    piece_column(self, index, cells);
    if (stored->kind != COLUMN_CATEGORY)
        return covey_table_add_numbers(made, stored->name, cells, 1, error);
    for (size_t s = 0; s < self->strata; s++)
        texts[s] = column_level_text(stored, cells[s]);
    return covey_table_add_strings(made, stored->name, texts, error);
}

static covey_status keep_rows(void *user, const chunk *rows, covey_error *error)
{
    covey_model *model = user;
    model->reference = (chunk){.rows = rows->rows, .width = rows->width};
    model->reference.cells =
        arena_copy(&model->memory, rows->cells, rows->rows * rows->width, sizeof *rows->cells);
    return model->reference.cells ? COVEY_OK : NO_MEMORY(error);
}

/* The rows are read as a user's would be, which adds their generated features and drops their text.
 */
covey_status reference_make(covey_model *model, const training_design *design,
                            const prepared_table *table, covey_error *error)
{
    row_sample sample = {.design = design, .table = table, .random = {design->seed}};
    covey_table *made = NULL;
    covey_status status = draw_rows(&sample, error);
    if (status == COVEY_OK)
        status = covey_table_create(sample.strata, &made, error);
    for (size_t f = 0; status == COVEY_OK && f < design->posed.features.count; f++)
        status = add_column(&sample, design->position[f], made, error);
    if (status == COVEY_OK)
        status = model_read_rows(model, made, &(read_options){0}, NULL, keep_rows, model, error);
    covey_table_free(made);
    arena_release(&sample.memory);
    return status;
}
