/* A small booster is cross-validated on the sample. Leads that go with its errors are added, and
 * stay if it then does better and makes use of them. */
#include "ensembles/features/screening.h"

#include "ensembles/features/cross_fit.h"
#include "ensembles/features/leads.h"
#include "ensembles/features/proposals.h"
#include "ensembles/features/terms.h"
#include "ensembles/labels.h"
#include "ensembles/small_fit.h"
#include "src/base/order.h"
#include "src/base/random.h"
#include "src/table/bin_fit.h"

enum { SAMPLE_CELLS = 1 << 21, FEWEST_ROWS = 100, MOST_ROWS = 1 << 15, BINNED_ROWS = 4096 };

/* Boosting costs as much again for each class, so more than this many are merged. */
enum { SCREENED_CLASSES = 5 };

enum { TRIALS = 3, ROUNDS = 3, KEPT_LIMIT = 24 };

static const char BOOSTER[] = "gbt:trees=150,rate=0.2,patience=6,leaves=16,min_leaf=10,columns=0.5";
static const char WIDE_BOOSTER[] = "gbt:trees=60,rate=0.2,patience=6,leaves=6,min_leaf=10";

/* The share of the loss that a round must save, and of the gain of all splits that a feature must
 * have brought. */
static const double LEAST_GAIN = 0.002, LEAST_SHARE = 0.004;

typedef struct {
    column described;
    double *cells;
    size_t origin; /* the feature, or for a generated column the recipe */
    bool is_generated;
} sample_column;

typedef struct {
    const screening_request *request;
    size_t rows;
    objective goal;
    float *targets;
    arena memory;

    buffer recipes, columns;
    size_t basic_count; /* the first recipes */

    /* Of the latest trial. */
    double loss;
    double *importance; /* of each column; they sum to 1 */
    float *outputs;
} screening;

size_t screening_rows(const problem *posed)
{
    return size_clamp(SAMPLE_CELLS / posed->features.count, FEWEST_ROWS, MOST_ROWS);
}

/* A cell is there in the sample, in its column, and in a trial with its two bins. */
size_t screening_bytes(const problem *posed, size_t rows)
{
    return rows * (posed->features.count + 3 * KEPT_LIMIT) * (3 * sizeof(double) + 3);
}

static covey_status add_features(screening *self, covey_error *error)
{
    const schema *features = &self->request->posed->features;
    const frame *rows = &self->request->sample.rows;
    for (size_t f = 0; f < features->count; f++) {
        sample_column added = {features->columns[f], ARENA_ARRAY(&self->memory, double, self->rows),
                               f, false};
        for (size_t row = 0; added.cells && row < self->rows; row++)
            added.cells[row] =
                cell_at(rows->values, rows->type, row * rows->width + rows->position[f]);
        buffer_put(&self->columns, &added, 1, sizeof added);
    }
    return self->memory.failed ? NO_MEMORY(error) : buffer_status(&self->columns, error);
}

static covey_status generate(screening *self, size_t index, arena *scratch, covey_error *error)
{
    const screening_request *request = self->request;
    const feature_recipe *recipe = BUFFER_ITEMS(&self->recipes, feature_recipe) + index;
    size_t width = recipe_width(recipe, self->goal);
    lesson_rows lesson = lesson_rows_make(self->goal, self->rows, scratch);
    double *cells = ARENA_ARRAY(&self->memory, double, width * self->rows);
    if (scratch->failed || !cells)
        return NO_MEMORY(error);
    for (size_t row = 0; row < self->rows; row++)
        lesson_rows_add(&lesson, source_row_of(recipe, request->stored, &request->sample.rows, row),
                        self->targets[row], request->sample.weights[row], request->units[row]);
    lesson_rows_finish(&lesson);
    cross_fit fit;
    TRY(cross_fit_begin(&fit, recipe, &lesson, scratch, error));
    TRY(cross_fit_learn(&fit, NULL, 0, false, request->control, error));
    for (size_t row = 0; row < self->rows; row++) {
        float features[GENERATED_WIDTH_LIMIT];
        const key_table *table = cross_fit_table(&fit, request->units[row], true);
        if (!recipe->kind->apply(recipe, table, &lesson.rows[row], features))
            return NO_MEMORY(error);
        for (size_t k = 0; k < width; k++)
            cells[k * self->rows + row] = features[k];
    }
    for (size_t k = 0; k < width; k++, cells += self->rows) {
        sample_column added = {{.kind = COLUMN_NUMBER}, cells, index, true};
        column_sample sample = {cells, size_min(self->rows, BINNED_ROWS), 1, NAN, NAN};
        TRY(column_fit_bins(&added.described, &sample, &self->memory, error));
        buffer_put(&self->columns, &added, 1, sizeof added);
    }
    return buffer_status(&self->columns, error);
}

/* Runs of characters cost several times what words do, and would tell the booster little more. */
static covey_status add_recipes(screening *self, size_t first, covey_error *error)
{
    TRY(buffer_status(&self->recipes, error));
    for (size_t i = first; i < BUFFER_COUNT(&self->recipes, feature_recipe); i++) {
        const feature_recipe *recipe = BUFFER_ITEMS(&self->recipes, feature_recipe) + i;
        if (recipe->kind->reads_text && recipe->variant == TERMS_OF_CHARACTERS)
            continue;
        arena scratch = {0};
        covey_status status = generate(self, i, &scratch, error);
        arena_release(&scratch);
        TRY(status);
    }
    return COVEY_OK;
}

static covey_status frame_columns(const screening *self, arena *scratch, problem *posed,
                                  labelled_frame *all, covey_error *error)
{
    const sample_column *columns = BUFFER_ITEMS(&self->columns, sample_column);
    size_t count = BUFFER_COUNT(&self->columns, sample_column);
    column *described = ARENA_ARRAY(scratch, column, count);
    double *cells = ARENA_ARRAY(scratch, double, count * self->rows);
    if (scratch->failed)
        return NO_MEMORY(error);
    for (size_t c = 0; c < count; c++)
        described[c] = columns[c].described;
    for (size_t row = 0; row < self->rows; row++)
        for (size_t c = 0; c < count; c++)
            cells[row * count + c] = columns[c].cells[row];
    *posed = (problem){{described, count}, self->goal};
    TRY(small_frame(&posed->features, cells, self->targets, self->rows, scratch, all, error));
    all->weights = self->request->sample.weights;
    return COVEY_OK;
}

static covey_status run_trial(screening *self, const char *booster, fit_request request,
                              size_t trial, arena *scratch, covey_error *error)
{
    size_t width = self->goal.width, held_count = 0;
    uint32_t *chosen = ARENA_ARRAY(scratch, uint32_t, self->rows);
    uint32_t *held = ARENA_ARRAY(scratch, uint32_t, self->rows);
    float *outputs = ARENA_ARRAY(scratch, float, self->rows *width);
    if (scratch->failed)
        return NO_MEMORY(error);
    for (uint32_t row = 0; row < self->rows; row++)
        if (random_derive(self->request->units[row], self->request->seed) % TRIALS == trial)
            held[held_count++] = row;
        else
            chosen[request.chosen_count++] = row;
    if (held_count == 0 || request.chosen_count == 0)
        return COVEY_OK;
    labelled_frame held_out;
    TRY(labels_gather(&request.shard, held, held_count, scratch, &held_out, error));
    request.chosen = chosen;
    request.held_out = &held_out;
    const tree_model *model;
    TRY(small_fit_as(booster, request, self->importance, scratch, &model, error));
    TRY(tree_model_predict(model, &held_out.rows, outputs, error));
    for (size_t i = 0; i < held_count; i++)
        memcpy(self->outputs + held[i] * width, outputs + i * width, width * sizeof *outputs);
    return control_check(self->request->control, error);
}

static covey_status cross_validate(screening *self, const char *booster, covey_error *error)
{
    size_t count = BUFFER_COUNT(&self->columns, sample_column);
    arena scratch = {0};
    problem posed;
    fit_request request = {.posed = &posed, .seed = self->request->seed, .threads = 1};
    self->importance = ARENA_ARRAY(&self->memory, double, count);
    covey_status status = self->importance
                              ? frame_columns(self, &scratch, &posed, &request.shard, error)
                              : NO_MEMORY(error);
    for (size_t trial = 0; status == COVEY_OK && trial < TRIALS; trial++)
        status = run_trial(self, booster, request, trial, &scratch, error);
    arena_release(&scratch);
    TRY(status);
    double total = 0;
    for (size_t c = 0; c < count; c++)
        total += self->importance[c];
    for (size_t c = 0; total > 0 && c < count; c++)
        self->importance[c] /= total;
    self->loss = objective_loss(self->goal, self->outputs, self->targets,
                                self->request->sample.weights, self->rows);
    return COVEY_OK;
}

/* The least that lets at most `most` of the amounts through, and none below `least`. NaN without
 * memory. */
static double bar_for(const double *amounts, size_t count, size_t most, double least, arena *memory)
{
    double *sorted = arena_copy(memory, amounts, count, sizeof *amounts);
    if (!sorted)
        return NAN;
    qsort(sorted, count, sizeof *sorted, doubles_descending);
    return count > most ? fmax(nextafter(sorted[most], 1), least) : least;
}

/* Keeps the columns whose flag is set, with their importance. */
static void keep_columns(screening *self, const bool *is_kept)
{
    sample_column *columns = BUFFER_ITEMS(&self->columns, sample_column);
    size_t kept = 0;
    for (size_t c = 0; c < BUFFER_COUNT(&self->columns, sample_column); c++) {
        if (!is_kept[c])
            continue;
        self->importance[kept] = self->importance[c];
        columns[kept++] = columns[c];
    }
    self->columns.size = kept * sizeof *columns;
}

static covey_status narrow_down(screening *self, bool *is_dropped, covey_error *error)
{
    size_t own = self->request->posed->features.count, kept = 0;
    size_t count = BUFFER_COUNT(&self->columns, sample_column);
    TRY(cross_validate(self, WIDE_BOOSTER, error));
    bool *is_kept = ARENA_ARRAY(&self->memory, bool, count);
    double bar = bar_for(self->importance, own, WIDE_TABLE / 2, LEAST_SHARE / 4, &self->memory);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t c = 0; c < count; c++)
        kept += is_kept[c] = c >= own || self->importance[c] >= bar;
    if (kept == 0)
        return COVEY_OK;
    for (size_t f = 0; f < own; f++)
        is_dropped[f] = !is_kept[f];
    keep_columns(self, is_kept);
    return COVEY_OK;
}

static covey_status follow_leads(screening *self, covey_error *error)
{
    const screening_request *request = self->request;
    size_t width = self->goal.width, rows = self->rows;
    double *importance = ARENA_ARRAY(&self->memory, double, request->posed->features.count);
    float *gradients = ARENA_ARRAY(&self->memory, float, width *rows);
    float *hessians = ARENA_ARRAY(&self->memory, float, width *rows);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t c = 0; c < BUFFER_COUNT(&self->columns, sample_column); c++) {
        const sample_column *each = BUFFER_ITEMS(&self->columns, sample_column) + c;
        if (!each->is_generated) {
            importance[each->origin] += self->importance[c];
            continue;
        }
        const feature_recipe *recipe = BUFFER_ITEMS(&self->recipes, feature_recipe) + each->origin;
        for (size_t s = 0; s < recipe->source_count; s++)
            importance[recipe->sources[s].feature] += self->importance[c] / recipe->source_count;
    }
    for (size_t i = 0; i < width * rows; i++) {
        size_t k = i / rows, row = i % rows;
        float ideal = objective_ideal(self->goal, self->targets[row], k);
        self->goal.kind->differentiate(self->goal, &self->outputs[row * width + k], &ideal, 1,
                                       &gradients[i], &hessians[i]);
        gradients[i] *= request->sample.weights[row];
        hessians[i] *= request->sample.weights[row];
    }
    size_t first = BUFFER_COUNT(&self->recipes, feature_recipe);
    lead_evidence evidence = {&request->posed->features,
                              &request->sample.rows,
                              importance,
                              width,
                              gradients,
                              hessians,
                              request->units};
    TRY(leads_find(&evidence, request->control, &self->recipes, error));
    return add_recipes(self, first, error);
}

/* A recipe that is dropped stays in the list, so that it is not tried again. */
static covey_status drop_idle_recipes(screening *self, covey_error *error)
{
    const sample_column *columns = BUFFER_ITEMS(&self->columns, sample_column);
    size_t count = BUFFER_COUNT(&self->columns, sample_column), first = self->basic_count;
    size_t recipes = BUFFER_COUNT(&self->recipes, feature_recipe);
    double *shares = ARENA_ARRAY(&self->memory, double, recipes);
    bool *is_kept = ARENA_ARRAY(&self->memory, bool, count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t c = 0; c < count; c++)
        if (columns[c].is_generated)
            shares[columns[c].origin] += self->importance[c];
    double bar = bar_for(shares + first, recipes - first, KEPT_LIMIT, LEAST_SHARE, &self->memory);
    for (size_t c = 0; c < count; c++)
        is_kept[c] = !columns[c].is_generated || columns[c].origin < first ||
                     shares[columns[c].origin] >= bar;
    keep_columns(self, is_kept);
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status search(screening *self, covey_error *error)
{
    TRY(cross_validate(self, BOOSTER, error));
    for (size_t round = 0; round < ROUNDS && !control_cuts_short(self->request->control); round++) {
        size_t size = self->columns.size;
        double loss = self->loss;
        TRY(follow_leads(self, error));
        if (self->columns.size > size)
            TRY(cross_validate(self, BOOSTER, error));
        if (!(self->loss < loss * (1 - LEAST_GAIN))) {
            self->columns.size = size;
            break;
        }
        TRY(drop_idle_recipes(self, error));
    }
    return COVEY_OK;
}

static covey_status screen(screening *self, buffer *recipes, bool *is_dropped, covey_error *error)
{
    const screening_request *request = self->request;
    bool merges = self->goal.width > SCREENED_CLASSES;
    if (merges)
        self->goal = objective_for(SCREENED_CLASSES);
    self->targets = ARENA_ARRAY(&self->memory, float, self->rows);
    self->outputs = ARENA_ARRAY(&self->memory, float, self->rows * self->goal.width);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t row = 0; row < self->rows; row++) {
        float target = request->sample.targets[row];
        self->targets[row] = merges ? fmodf(target, SCREENED_CLASSES) : target;
    }
    features_propose(&request->posed->features, &self->recipes);
    self->basic_count = BUFFER_COUNT(&self->recipes, feature_recipe);
    TRY(add_features(self, error));
    TRY(add_recipes(self, 0, error));
    if (request->posed->features.count > WIDE_TABLE)
        TRY(narrow_down(self, is_dropped, error));
    TRY(search(self, error));

    const sample_column *columns = BUFFER_ITEMS(&self->columns, sample_column);
    for (size_t c = 1; c < BUFFER_COUNT(&self->columns, sample_column); c++)
        if (columns[c].is_generated && columns[c].origin >= self->basic_count &&
            (!columns[c - 1].is_generated || columns[c - 1].origin != columns[c].origin))
            buffer_put(recipes, BUFFER_ITEMS(&self->recipes, feature_recipe) + columns[c].origin, 1,
                       sizeof(feature_recipe));
    return buffer_status(recipes, error);
}

covey_status screening_run(const screening_request *request, buffer *recipes, bool *is_dropped,
                           covey_error *error)
{
    screening self = {
        .request = request, .rows = request->sample.rows.rows, .goal = request->posed->goal};
    covey_status status =
        self.rows < FEWEST_ROWS ? COVEY_OK : screen(&self, recipes, is_dropped, error);
    buffer_release(&self.recipes);
    buffer_release(&self.columns);
    arena_release(&self.memory);
    return status;
}
