#include "ensembles/explain/reference.h"

#include "ensembles/model_rows.h"
#include "src/base/order.h"
#include "src/base/random.h"

#include <stdlib.h>

enum { SAMPLE_CELLS = 1 << 20, FEWEST_SAMPLED = 128, MOST_SAMPLED = 2048 };
enum { FEWEST_IN_STRATUM = 4, DONORS = 8, GROUPS = 8, BALANCING_PASSES = 3 };

typedef struct {
    double key;
    uint64_t draw; /* settles ties */
    size_t row;
} keyed_row;

typedef struct {
    const training_design *design;
    const prepared_table *table;
    const double *importance;
    arena memory;
    random_stream random;

    frame rows;           /* the features of the sample */
    keyed_row *by_target; /* those that were learned from */
    size_t count, strata;
    size_t centres[REFERENCE_ROW_LIMIT], donors[REFERENCE_ROW_LIMIT][DONORS];
} row_sample;

static int by_key(const void *left, const void *right)
{
    const keyed_row *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return ORDER(a->draw, b->draw);
}

/* Where hardly any row has a target, the others have to serve. */
static void rank_by_target(row_sample *self, const double *cells, size_t rows, size_t width)
{
    size_t weight = self->design->weight_column;
    for (int takes_all = 0; takes_all < 2 && self->count == 0; takes_all++)
        for (size_t row = 0; row < rows; row++) {
            double target = takes_all ? 0 : cells[row * width + self->design->target_column];
            if (takes_all ||
                (!isnan(target) && (weight == NO_COLUMN || cells[row * width + weight] > 0)))
                self->by_target[self->count++] =
                    (keyed_row){target, random_next(&self->random), row};
        }
    qsort(self->by_target, self->count, sizeof *self->by_target, by_key);
    self->strata = size_clamp(self->count / FEWEST_IN_STRATUM, 1, REFERENCE_ROW_LIMIT);
}

static covey_status draw_rows(row_sample *self, covey_error *error)
{
    const prepared_table *table = self->table;
    const schema *features = &self->design->posed.features;
    size_t width = table->columns.count;
    size_t count = size_min(
        table->rows, size_clamp(SAMPLE_CELLS / features->count, FEWEST_SAMPLED, MOST_SAMPLED));
    double *cells;
    self->by_target = ARENA_ARRAY(&self->memory, keyed_row, count);
    TRY(prepared_sample_rows(table, count, &self->random, &self->memory, &cells, error));
    rank_by_target(self, cells, count, width);
    for (size_t row = 0; row < count; row++) /* positions ascend, so this works in place */
        for (size_t f = 0; f < features->count; f++)
            cells[row * width + f] = cells[row * width + self->design->position[f]];
    return frame_from_values(features, cells, count, width, &self->memory, &self->rows, error);
}

static const column *feature_at(const row_sample *self, size_t feature)
{
    return &self->design->posed.features.columns[feature];
}

/* Where the row counts in a tally of each feature's frequent levels, or of its octiles. */
static size_t group_of(const row_sample *self, size_t feature, size_t row)
{
    const column *described = feature_at(self, feature);
    size_t bin = frame_feature_bins(&self->rows, feature)[row];
    if (described->kind != COLUMN_CATEGORY)
        bin = divide_up(bin * GROUPS, column_bin_count(described));
    return feature * (GROUPS + 1) + size_min(bin, GROUPS);
}

static void tally(const row_sample *self, size_t row, double amount, double *excess)
{
    for (size_t f = 0; f < self->rows.feature_count; f++)
        excess[group_of(self, f, row)] += amount;
}

static size_t stratum_start(const row_sample *self, size_t stratum)
{
    return stratum * self->count / self->strata;
}

/* From each stratum of the target, the row that brings the centres nearest to the whole sample. */
static void choose_centres(row_sample *self, double *excess)
{
    for (size_t i = 0; i < self->count; i++)
        tally(self, self->by_target[i].row, -(double)self->strata / (double)self->count, excess);
    for (size_t s = 0; s < self->strata; s++) {
        self->centres[s] = self->by_target[stratum_start(self, s)].row;
        tally(self, self->centres[s], 1, excess);
    }
    for (size_t step = 0; step < BALANCING_PASSES * self->strata; step++) {
        size_t s = step % self->strata;
        double least = INFINITY;
        tally(self, self->centres[s], -1, excess);
        for (size_t i = stratum_start(self, s); i < stratum_start(self, s + 1); i++) {
            double cost = 0;
            for (size_t f = 0; f < self->rows.feature_count; f++)
                cost += self->importance[f] * excess[group_of(self, f, self->by_target[i].row)];
            self->centres[s] = cost < least ? self->by_target[i].row : self->centres[s];
            least = fmin(least, cost);
        }
        tally(self, self->centres[s], 1, excess);
    }
}

static double distance(const row_sample *self, size_t one, size_t other)
{
    double sum = 0;
    for (size_t f = 0; f < self->rows.feature_count; f++) {
        const column *described = feature_at(self, f);
        int a = frame_feature_bins(&self->rows, f)[one],
            b = frame_feature_bins(&self->rows, f)[other];
        bool are_ordered =
            described->kind != COLUMN_CATEGORY && a != MISSING_BIN && b != MISSING_BIN;
        sum += self->importance[f] *
               (are_ordered ? abs(a - b) / (double)column_bin_count(described) : (a != b) / 2.0);
    }
    return sum;
}

/* A centre's nearest rows, which don't include itself unless there are too few. */
static covey_status find_donors(row_sample *self, covey_error *error)
{
    double *excess = ARENA_ARRAY(&self->memory, double, self->rows.feature_count *(GROUPS + 1));
    keyed_row *nearest = arena_copy(&self->memory, self->by_target, self->count, sizeof *nearest);
    if (self->memory.failed)
        return NO_MEMORY(error);
    choose_centres(self, excess);
    for (size_t s = 0; s < self->strata; s++) {
        for (keyed_row *each = nearest; each < nearest + self->count; each++) {
            each->key = each->row == self->centres[s] ? INFINITY
                                                      : distance(self, self->centres[s], each->row);
            each->draw = random_next(&self->random);
        }
        qsort(nearest, self->count, sizeof *nearest, by_key);
        for (size_t k = 0; k < DONORS; k++)
            self->donors[s][k] = nearest[k % self->count].row;
    }
    return COVEY_OK;
}

/* A donor gives only the bin, and any row in that bin the cell. */
static double draw_cell(row_sample *self, size_t stratum, size_t feature)
{
    const uint8_t *bins = frame_feature_bins(&self->rows, feature);
    uint8_t bin = bins[self->donors[stratum][random_below(&self->random, DONORS)]];
    size_t row = 0;
    for (size_t i = 0, seen = 0; i < self->count; i++)
        if (bins[self->by_target[i].row] == bin && random_below(&self->random, ++seen) == 0)
            row = self->by_target[i].row;
    return cell_at(self->rows.values, CELL_F64, row * self->rows.width + feature);
}

static covey_status add_column(row_sample *self, size_t feature, covey_table *made,
                               covey_error *error)
{
    const column *stored = &self->table->columns.columns[self->design->position[feature]];
    double *cells = ARENA_ARRAY(&self->memory, double, self->strata);
    const char **texts = ARENA_ARRAY(&self->memory, const char *, self->strata);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t s = 0; s < self->strata; s++)
        cells[s] = draw_cell(self, s, feature);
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
    row_sample sample = {.design = design,
                         .table = table,
                         .importance = model->importance,
                         .random = {design->seed}};
    covey_table *made = NULL;
    covey_status status = draw_rows(&sample, error);
    if (status == COVEY_OK)
        status = find_donors(&sample, error);
    if (status == COVEY_OK)
        status = covey_table_create(sample.strata, &made, error);
    for (size_t f = 0; status == COVEY_OK && f < design->posed.features.count; f++)
        status = add_column(&sample, f, made, error);
    if (status == COVEY_OK)
        status = model_read_rows(model, made, &(read_options){0}, NULL, keep_rows, model, error);
    covey_table_free(made);
    arena_release(&sample.memory);
    return status;
}

bool reference_borrow_row(const covey_model *model, const covey_model *lender, size_t row,
                          const char *const *texts, double *cells)
{
    memcpy(cells, lender->reference.cells + row * lender->reference.width,
           model->generated.own_count * sizeof *cells);
    return feature_set_extend(&model->generated, texts, cells);
}

/* A reference has no text, so what is generated from that stays as the model's own rows have it. */
covey_status reference_blend(covey_model *model, const covey_model *earlier, double share,
                             covey_error *error)
{
    const chunk own = model->reference;
    size_t rows = earlier->reference.rows;
    if (rows == 0)
        return COVEY_OK;
    double *cells = ARENA_ARRAY(&model->memory, double, rows *own.width);
    if (!cells)
        return NO_MEMORY(error);
    for (size_t r = 0; r < rows; r++) {
        double *row = cells + r * own.width;
        memcpy(row, own.cells + r * own.rows / rows * own.width, own.width * sizeof *row);
        bool stays = round(share * (double)(r + 1)) > round(share * (double)r);
        if (!stays && !reference_borrow_row(model, earlier, r, NULL, row))
            return NO_MEMORY(error);
    }
    model->reference = (chunk){.rows = rows, .width = own.width, .cells = cells};
    return COVEY_OK;
}
