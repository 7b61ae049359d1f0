#include "ensembles/features/leads.h"

#include "ensembles/features/arithmetic.h"
#include "ensembles/features/calendar.h"
#include "ensembles/features/lookup.h"
#include "src/base/cpu.h"
#include "src/base/order.h"
#include "src/base/random.h"

#include <stdlib.h>

/* The most important columns that are combined, and the leads of each sort that are followed. */
enum { CODE_LIMIT = 16, NUMBER_LIMIT = 64, GAP_LIMIT = 8, EXTENDED_PAIRS = 4 };
enum { GROUP_LEADS = 12, NUMBER_LEADS = 16 };

enum { BANDS = 32, BAND_SAMPLE = 4 * BANDS, FEWEST_EDGES = 8, ARITHMETIC_CELLS = 1 << 25 };

/* In standard errors. The best of thousands get this far by chance, and are found out later. Groups
 * of levels are few, and so small that their halves understate what they tell. */
static const double LEAST_PROMISE = 3, LEAST_PROMISE_OF_LEVELS = 0.5;

/* A group's step is damped as if it had this many more rows that call for none. */
static const double DAMPING_ROWS = 5;

typedef struct {
    feature_recipe recipe;
    double promise;
} lead;

/* Of a group's rows in each half of the units. */
typedef struct {
    float gradient[2], squares[2], hessian, rows;
} group_sums;

typedef struct {
    const lead_evidence *evidence;
    size_t rows;
    arena memory;
    const buffer *known;
    buffer leads;

    uint8_t *halves;
    uint32_t *groups; /* of each row, under the candidate in hand */
    group_sums *sums;
    float *values, *damping;
    key_index keys;
} inquiry;

/* How far the gradients of a group's two halves agree, over all groups, in standard errors. Rows of
 * one unit are in one half, so what they alone share counts for nothing. */
static double promise_of_groups(const inquiry *self, size_t rows, size_t group_count)
{
    const lead_evidence *evidence = self->evidence;
    double agreement = 0, variance = 0;
    for (size_t k = 0; k < evidence->outputs; k++) {
        const float *gradients = evidence->gradients + k * self->rows;
        const float *hessians = evidence->hessians + k * self->rows;
        memset(self->sums, 0, group_count * sizeof *self->sums);
        for (size_t row = 0; row < rows; row++) {
            group_sums *sums = &self->sums[self->groups[row]];
            sums->gradient[self->halves[row]] += gradients[row];
            sums->squares[self->halves[row]] += gradients[row] * gradients[row];
            sums->hessian += hessians[row];
            sums->rows++;
        }
        for (const group_sums *sums = self->sums; sums < self->sums + group_count; sums++) {
            double scale = 1.0 / (sums->hessian + self->damping[k]);
            agreement += scale * sums->gradient[0] * sums->gradient[1];
            variance += scale * scale * sums->squares[0] * sums->squares[1];
        }
    }
    return variance > 0 ? agreement / sqrt(variance) : 0;
}

VECTORISED static void count_edges_below(const float *restrict values, size_t count,
                                         const float *restrict edges, uint32_t *restrict bands)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t band = !isnan(values[i]);
        for (size_t edge = 0; edge + 1 < BANDS; edge++)
            band += values[i] > edges[edge];
        bands[i] = band;
    }
}

/* Of `values`, in bands of about equal size. */
static double promise_of_values(const inquiry *self, size_t rows)
{
    double sample[BAND_SAMPLE];
    size_t count = 0;
    for (size_t i = 0; i < BAND_SAMPLE; i++) {
        sample[count] = self->values[i * rows / BAND_SAMPLE];
        count += !isnan(sample[count]);
    }
    if (count == 0)
        return 0;
    qsort(sample, count, sizeof *sample, doubles_ascending);
    float edges[BANDS - 1];
    for (size_t edge = 0; edge + 1 < BANDS; edge++)
        edges[edge] = (float)sample[(edge + 1) * count / BANDS];
    count_edges_below(self->values, rows, edges, self->groups);
    return promise_of_groups(self, rows, BANDS + 1);
}

static bool is_among(const buffer *recipes, const feature_recipe *recipe)
{
    for (size_t i = 0; i < BUFFER_COUNT(recipes, feature_recipe); i++)
        if (recipes_are_equal(BUFFER_ITEMS(recipes, feature_recipe) + i, recipe))
            return true;
    return false;
}

static void note_lead(inquiry *self, feature_recipe recipe, double promise)
{
    for (size_t i = 0; i < BUFFER_COUNT(&self->leads, lead) && recipe.source_count > 2; i++)
        if (recipes_are_equal(&BUFFER_ITEMS(&self->leads, lead)[i].recipe, &recipe))
            return;
    double least = LEAST_PROMISE_OF_LEVELS;
    for (size_t s = 0; s < recipe.source_count; s++)
        if (self->evidence->features->columns[recipe.sources[s].feature].kind != COLUMN_CATEGORY)
            least = LEAST_PROMISE;
    if (promise > least && !is_among(self->known, &recipe))
        buffer_put(&self->leads, &(lead){recipe, promise}, 1, sizeof(lead));
}

static int by_promise(const void *left, const void *right)
{
    const lead *a = left, *b = right;
    if (a->promise != b->promise)
        return doubles_descending(&a->promise, &b->promise);
    int order = memcmp(a->recipe.sources, b->recipe.sources, sizeof a->recipe.sources);
    return order ? order : (int)a->recipe.variant - (int)b->recipe.variant;
}

static size_t rank_leads(inquiry *self, size_t most)
{
    size_t count = BUFFER_COUNT(&self->leads, lead);
    if (count > 0)
        qsort(self->leads.data, count, sizeof(lead), by_promise);
    return size_min(count, most);
}

static void hand_over(inquiry *self, size_t most, buffer *recipes)
{
    for (size_t i = 0, count = rank_leads(self, most); i < count; i++) {
        feature_recipe recipe = BUFFER_ITEMS(&self->leads, lead)[i].recipe;
        buffer_put(recipes, &recipe, 1, sizeof recipe);
        recipe.kind = &count_generator;
        if (BUFFER_ITEMS(&self->leads, lead)[i].recipe.kind == &target_mean_generator &&
            !is_among(recipes, &recipe))
            buffer_put(recipes, &recipe, 1, sizeof recipe);
    }
    recipes->failed |= self->leads.failed;
    self->leads.size = 0;
}

/* A column that may be combined, with its cells as codes or as numbers. */
typedef struct {
    feature_source source;
    double importance;
    uint32_t *codes;
    double *numbers;
} operand;

static int by_importance(const void *left, const void *right)
{
    const operand *a = left, *b = right;
    int order = doubles_descending(&a->importance, &b->importance);
    return order ? order : memcmp(&a->source, &b->source, sizeof a->source);
}

static bool holds_whole_numbers(const column *feature)
{
    for (size_t i = 0; i < feature->edge_count; i++)
        if (feature->edges[i] != floor(feature->edges[i]))
            return false;
    return true;
}

static size_t offer_operands(const column *feature, bool as_codes, cell_coding *codings)
{
    *codings = CODE_WHOLE;
    if (feature->direction || column_is_text_alone(feature))
        return 0;
    if (!as_codes)
        return feature->kind != COLUMN_CATEGORY && feature->edge_count >= FEWEST_EDGES;
    if (feature->kind != COLUMN_DATE)
        return holds_whole_numbers(feature);
    codings[0] = CODE_DAY;
    codings[1] = CODE_WEEKDAY;
    codings[2] = CODE_HOUR;
    return calendar_has_times(feature) ? 3 : 2;
}

/* The most important first. NULL without memory. */
static operand *list_operands(inquiry *self, bool as_codes, size_t most, size_t *count)
{
    const schema *features = self->evidence->features;
    const frame *rows = self->evidence->rows;
    operand *all = ARENA_ARRAY(&self->memory, operand, 3 * features->count);
    *count = 0;
    for (uint32_t f = 0; all && f < features->count; f++) {
        cell_coding codings[3];
        for (size_t i = 0, offered = offer_operands(&features->columns[f], as_codes, codings);
             i < offered; i++)
            all[(*count)++] = (operand){{f, codings[i]}, self->evidence->importance[f], NULL, NULL};
    }
    if (all)
        qsort(all, *count, sizeof *all, by_importance);
    *count = size_min(*count, most);
    for (operand *each = all; each < all + *count; each++) {
        each->numbers = ARENA_ARRAY(&self->memory, double, self->rows);
        each->codes = ARENA_ARRAY(&self->memory, uint32_t, as_codes ? self->rows : 0);
        for (size_t row = 0; !self->memory.failed && row < self->rows; row++) {
            each->numbers[row] = cell_at(rows->values, rows->type,
                                         row * rows->width + rows->position[each->source.feature]);
            if (as_codes)
                each->codes[row] = lookup_code(each->source.coding, each->numbers[row]);
        }
    }
    return self->memory.failed ? NULL : all;
}

static int by_source(const void *left, const void *right)
{
    const feature_source *a = left, *b = right;
    return a->feature != b->feature ? (int)a->feature - (int)b->feature
                                    : (int)a->coding - (int)b->coding;
}

static void group_rows(inquiry *self, const operand *const *codes, size_t count)
{
    key_index_clear(&self->keys);
    for (size_t row = 0; row < self->rows; row++) {
        uint64_t key = 0;
        for (size_t i = 0; i < count; i++)
            key = key << CODE_BITS | codes[i]->codes[row];
        self->groups[row] = key_index_add(&self->keys, key);
    }
}

/* The sizes of the groups may tell more than their targets do. */
static void try_group(inquiry *self, const operand *const *codes, uint32_t count)
{
    feature_recipe recipe = {.kind = &target_mean_generator, .source_count = count};
    for (size_t i = 0; i < count; i++)
        recipe.sources[i] = codes[i]->source;
    qsort(recipe.sources, count, sizeof *recipe.sources, by_source);
    group_rows(self, codes, count);
    double promise = promise_of_groups(self, self->rows, self->keys.count);
    for (size_t row = 0; row < self->rows; row++)
        self->values[row] = self->sums[self->groups[row]].rows;
    note_lead(self, recipe, fmax(promise, promise_of_values(self, self->rows)));
}

static const operand *operand_of(const operand *codes, feature_source source)
{
    while (by_source(&codes->source, &source) != 0)
        codes++;
    return codes;
}

/* All single codes and pairs, and then the best pairs with each third. */
static void try_groups(inquiry *self, const operand *codes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j <= i; j++)
            try_group(self, (const operand *[]){&codes[i], &codes[j]}, i == j ? 1 : 2);
    for (size_t i = 0, best = rank_leads(self, EXTENDED_PAIRS); i < best; i++) {
        feature_recipe pair = BUFFER_ITEMS(&self->leads, lead)[i].recipe;
        if (pair.source_count != 2)
            continue;
        const operand *three[] = {operand_of(codes, pair.sources[0]),
                                  operand_of(codes, pair.sources[1]), codes};
        for (; three[2] < codes + count; three[2]++)
            if (three[2] != three[0] && three[2] != three[1])
                try_group(self, three, 3);
    }
}

static void try_gap(inquiry *self, const operand *code, const operand *number)
{
    group_rows(self, &code, 1);
    memset(self->sums, 0, self->keys.count * sizeof *self->sums);
    for (size_t row = 0; row < self->rows; row++) {
        float value = as_feature(number->numbers[row]);
        self->sums[self->groups[row]].gradient[0] += isnan(value) ? 0 : value;
        self->sums[self->groups[row]].rows += (float)!isnan(value);
    }
    for (size_t row = 0; row < self->rows; row++) {
        const group_sums *sums = &self->sums[self->groups[row]];
        self->values[row] = as_feature(number->numbers[row] - sums->gradient[0] / sums->rows);
    }
    note_lead(self, (feature_recipe){&group_gap_generator, 0, 2, {code->source, number->source}},
              promise_of_values(self, self->rows));
}

VECTORISED static void operate_on_rows(operation which, const double *restrict left,
                                       const double *restrict right, size_t count,
                                       float *restrict values)
{
    for (size_t i = 0; i < count; i++)
        values[i] = as_feature(operate(which, left[i], right[i]));
}

/* Adding to a number one of a far smaller spread gives the same number again. */
static bool are_alike(const column *left, const column *right)
{
    return left->kind == right->kind && left->spread < 10 * right->spread &&
           right->spread < 10 * left->spread;
}

static void try_arithmetic(inquiry *self, const operand *left, const operand *right, size_t rows)
{
    const column *columns = self->evidence->features->columns;
    const column *one = &columns[left->source.feature], *other = &columns[right->source.feature];
    bool has_date = one->kind == COLUMN_DATE || other->kind == COLUMN_DATE;
    lead best = {0};
    for (uint32_t which = 0; which < OPERATION_COUNT; which++) {
        if ((has_date && which != DIFFERENCE) ||
            ((which == SUM || which == DIFFERENCE) && !are_alike(one, other)))
            continue;
        feature_recipe recipe = {&arithmetic_generator, which, 2, {left->source, right->source}};
        operate_on_rows(which, left->numbers, right->numbers, rows, self->values);
        double promise = promise_of_values(self, rows);
        if (promise > best.promise && !is_among(self->known, &recipe))
            best = (lead){recipe, promise};
    }
    note_lead(self, best.recipe, best.promise);
}

static covey_status inquire(inquiry *self, task_control *control, buffer *recipes,
                            covey_error *error)
{
    size_t code_count, number_count;
    const operand *codes = list_operands(self, true, CODE_LIMIT, &code_count);
    const operand *numbers = list_operands(self, false, NUMBER_LIMIT, &number_count);
    if (!codes || !numbers)
        return NO_MEMORY(error);
    try_groups(self, codes, code_count);
    hand_over(self, GROUP_LEADS, recipes);

    for (size_t i = 0; i < size_min(code_count, GAP_LIMIT); i++)
        for (size_t j = 0; j < size_min(number_count, GAP_LIMIT); j++)
            if (codes[i].source.feature != numbers[j].source.feature)
                try_gap(self, &codes[i], &numbers[j]);
    size_t candidates = number_count * number_count * OPERATION_COUNT / 2 * self->evidence->outputs;
    size_t rows = size_min(self->rows, size_max(ARITHMETIC_CELLS / (candidates + 1), 4096));
    for (size_t i = 0; i < number_count && !control_cuts_short(control); i++) {
        TRY(control_check(control, error));
        for (size_t j = 0; j < i; j++) {
            bool is_first = numbers[i].source.feature < numbers[j].source.feature;
            try_arithmetic(self, &numbers[is_first ? i : j], &numbers[is_first ? j : i], rows);
        }
    }
    hand_over(self, NUMBER_LEADS, recipes);
    return buffer_status(recipes, error);
}

covey_status leads_find(const lead_evidence *evidence, task_control *control, buffer *recipes,
                        covey_error *error)
{
    size_t rows = evidence->rows->rows;
    inquiry self = {.evidence = evidence, .rows = rows, .known = recipes};
    self.halves = ARENA_ARRAY(&self.memory, uint8_t, rows);
    self.groups = ARENA_ARRAY(&self.memory, uint32_t, rows);
    self.sums = ARENA_ARRAY(&self.memory, group_sums, rows + BANDS + 1);
    self.values = ARENA_ARRAY(&self.memory, float, rows);
    self.damping = ARENA_ARRAY(&self.memory, float, evidence->outputs);
    self.keys = key_index_make(rows, &self.memory);
    for (size_t row = 0; !self.memory.failed && row < rows; row++) {
        self.halves[row] = (uint8_t)(random_derive(evidence->units[row], recipes->size) % 2);
        for (size_t k = 0; k < evidence->outputs; k++)
            self.damping[k] +=
                (float)(DAMPING_ROWS * evidence->hessians[k * rows + row] / (double)rows);
    }
    covey_status status =
        self.memory.failed ? NO_MEMORY(error) : inquire(&self, control, recipes, error);
    buffer_release(&self.leads);
    arena_release(&self.memory);
    return status;
}
