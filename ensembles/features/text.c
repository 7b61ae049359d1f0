/* The scores of a sparse linear model on a text's terms, which are weighed by their rarity and
 * scaled to a length of 1. A row of its table has a term's coefficients, and then its rarity. */
#include "ensembles/features/arithmetic.h"
#include "ensembles/features/terms.h"
#include "src/base/random.h"

enum { MET_TERM_LIMIT = 1 << 21, KEPT_VALUE_LIMIT = 1 << 20, EPOCHS = 3, TEXT_PARTS = 4 };

/* The inverse of the L2 penalty. A class tells less than a value does. */
static const double CLASS_TRUST = 6, VALUE_TRUST = 0.7;

typedef struct {
    size_t *starts; /* of each row among `terms`, and then their end */
    uint32_t *terms;
    float *rarities, *scales; /* of each term, and of each row */
    float *duals;
    uint32_t *order;
} corpus;

static bool list_terms(const feature_study *study, key_index *met, size_t *starts, buffer *terms)
{
    bool has_room = buffer_grow(terms, study->lesson->count);
    for (size_t row = 0; has_room && row < study->lesson->count; row++) {
        const char *text = study->lesson->rows[row].text;
        arena scratch = {0};
        key_index own = {0};
        has_room = !text || terms_of(text, study->recipe->variant, &scratch, &own);
        uint32_t *listed = buffer_extend(terms, own.count, sizeof *listed);
        for (size_t i = 0; listed && i < own.count; i++)
            listed[i] = key_index_add(met, own.keys[i]);
        starts[row + 1] = BUFFER_COUNT(terms, uint32_t);
        arena_release(&scratch);
    }
    return has_room && !terms->failed;
}

/* A term of one row alone can say nothing of any other. */
static uint32_t fewest_rows_to_keep(const uint32_t *rows_with, size_t count, size_t room,
                                    size_t *kept)
{
    for (uint32_t fewest = 2;; fewest += 1 + fewest / 4) {
        *kept = 0;
        for (size_t term = 0; term < count; term++)
            *kept += rows_with[term] >= fewest;
        if (*kept <= room)
            return fewest;
    }
}

static void renumber(corpus *texts, size_t rows, const uint32_t *met_terms, const uint32_t *numbers,
                     uint32_t kept)
{
    for (size_t row = 0, next = 0, filled = 0; row < rows; row++) {
        float squares = 0;
        for (; next < texts->starts[row + 1]; next++) {
            uint32_t term = numbers[met_terms[next]];
            if (term == kept)
                continue;
            texts->terms[filled++] = term;
            squares += texts->rarities[term] * texts->rarities[term];
        }
        texts->starts[row + 1] = filled;
        texts->scales[row] = squares > 0 ? 1 / sqrtf(squares) : 0;
    }
}

static bool build_corpus(feature_study *study, buffer *met_terms, arena *scratch, arena *memory)
{
    size_t rows = study->lesson->count, bytes = 0, kept;
    for (size_t row = 0; row < rows; row++)
        bytes += study->lesson->rows[row].text ? strlen(study->lesson->rows[row].text) + 2 : 0;
    corpus *texts = study->own = ARENA_ARRAY(memory, corpus, 1);
    size_t *starts = ARENA_ARRAY(memory, size_t, rows + 1);
    key_index met = key_index_make(size_min(3 * bytes, MET_TERM_LIMIT), scratch);
    if (memory->failed || scratch->failed || !list_terms(study, &met, starts, met_terms))
        return false;
    uint32_t *rows_with = ARENA_ARRAY(scratch, uint32_t, met.count + 1);
    if (!rows_with)
        return false;
    for (size_t i = 0; i < starts[rows]; i++)
        rows_with[BUFFER_ITEMS(met_terms, uint32_t)[i]]++;
    uint32_t fewest =
        fewest_rows_to_keep(rows_with, met.count, KEPT_VALUE_LIMIT / (study->width + 1), &kept);
    study->keys = key_index_make(kept, memory);
    *texts = (corpus){starts,
                      ARENA_ARRAY(memory, uint32_t, starts[rows]),
                      ARENA_ARRAY(memory, float, kept),
                      ARENA_ARRAY(memory, float, rows),
                      ARENA_ARRAY(memory, float, rows * study->width),
                      ARENA_ARRAY(memory, uint32_t, rows)};
    if (memory->failed)
        return false;
    for (size_t term = 0; term <= met.count; term++) {
        uint32_t number = (uint32_t)kept;
        if (term < met.count && rows_with[term] >= fewest) {
            number = key_index_add(&study->keys, met.keys[term]);
            texts->rarities[number] = (float)(1 + log((double)rows / rows_with[term]));
        }
        rows_with[term] = number;
    }
    renumber(texts, rows, BUFFER_ITEMS(met_terms, uint32_t), rows_with, (uint32_t)kept);
    return true;
}

static covey_status study_texts(feature_study *study, arena *memory, covey_error *error)
{
    arena scratch = {0};
    buffer met_terms = {0};
    bool has_room = build_corpus(study, &met_terms, &scratch, memory);
    buffer_release(&met_terms);
    arena_release(&scratch);
    return has_room ? COVEY_OK : NO_MEMORY(error);
}

typedef struct {
    const feature_study *study;
    objective goal; /* the usual one, for as many classes as there are features */
    float priors[GENERATED_WIDTH_LIMIT];
    float trust;
    float *values;
} descent;

/* Stochastic dual coordinate ascent (Shalev-Shwartz and Zhang, 2013), which needs no rate. Each
 * coefficient is the sum of its rows' duals, and a dual moves by one Newton step towards the
 * negative gradient of its row. The curvature has a floor, since it grows as the score moves. */
static inline void visit_row(const descent *run, size_t width, size_t row, float weight)
{
    const corpus *texts = run->study->own;
    const uint32_t *first = texts->terms + texts->starts[row];
    const uint32_t *end = texts->terms + texts->starts[row + 1];
    float scores[GENERATED_WIDTH_LIMIT], steps[GENERATED_WIDTH_LIMIT];
    float scale = texts->scales[row], trust = run->trust * weight;
    for (size_t k = 0; k < width; k++)
        scores[k] = 0;
    for (const uint32_t *term = first; term < end; term++) {
        const float *known = run->values + *term * (width + 1);
        for (size_t k = 0; k < width; k++)
            scores[k] += known[k] * known[width];
    }
    for (size_t k = 0; k < width; k++)
        scores[k] = run->priors[k] + scale * scores[k];
    objective_link(run->goal, scores, 1, scores);
    for (size_t k = 0; k < width; k++) {
        float ideal = lesson_ideal(run->goal, run->study->lesson->targets[row], width, k);
        float *dual = &texts->duals[row * width + k];
        float step = (ideal - scores[k] - *dual) / (1 + trust * (run->goal.classes ? 0.25F : 1));
        *dual += step;
        steps[k] = step * trust * scale;
    }
    for (const uint32_t *term = first; term < end; term++) {
        float *known = run->values + *term * (width + 1);
        for (size_t k = 0; k < width; k++)
            known[k] += steps[k] * known[width];
    }
}

static void find_priors(descent *run, const float *weights, size_t count)
{
    const feature_lesson *lesson = run->study->lesson;
    for (size_t k = 0; k < run->goal.width; k++) {
        double sum = 0, total = 0;
        for (size_t row = 0; row < lesson->count; row++) {
            sum += weights[row] * lesson_ideal(run->goal, lesson->targets[row], run->goal.width, k);
            total += weights[row];
        }
        run->priors[k] = (float)run->goal.kind->prior(sum, total, total / (double)count / 2);
    }
}

static void learn_terms(const feature_study *study, const float *weights, float *values)
{
    const corpus *texts = study->own;
    size_t width = study->width, classes = study->lesson->goal.classes, count = 0;
    descent run = {.study = study,
                   .goal = objective_for(width > 1 ? width : classes),
                   .trust = (float)(classes > 0 ? CLASS_TRUST : VALUE_TRUST),
                   .values = values};
    for (size_t term = 0; term < study->keys.count; term++)
        values[term * (width + 1) + width] = texts->rarities[term];
    for (uint32_t row = 0; row < study->lesson->count; row++)
        if (weights[row] > 0)
            texts->order[count++] = row;
    if (count == 0)
        return;
    find_priors(&run, weights, count);
    memset(texts->duals, 0, study->lesson->count * width * sizeof *texts->duals);
    random_stream random = {0};
    for (size_t visit = 0; visit < EPOCHS * count; visit++) {
        size_t row = random_draw(&random, texts->order, count, visit % count);
        if (width == 1) /* so that the compiler makes a version without the inner loops */
            visit_row(&run, 1, row, weights[row]);
        else
            visit_row(&run, width, row, weights[row]);
    }
}

static bool apply_terms(const feature_recipe *recipe, const key_table *table, const source_row *row,
                        float *features)
{
    size_t width = table->width - 1;
    double scores[GENERATED_WIDTH_LIMIT] = {0}, squares = 0;
    arena scratch = {0};
    key_index terms = {0};
    bool has_room = !row->text || terms_of(row->text, recipe->variant, &scratch, &terms);
    for (size_t i = 0; i < terms.count; i++) {
        const float *known = key_table_row(table, terms.keys[i]);
        for (size_t k = 0; k < width; k++)
            scores[k] += (double)known[k] * known[width];
        squares += (double)known[width] * known[width];
    }
    arena_release(&scratch);
    for (size_t k = 0; k < width; k++)
        features[k] = as_feature(!row->text ? NAN : squares > 0 ? scores[k] / sqrt(squares) : 0);
    return has_room;
}

const generator_kind text_generator = {
    .variants = (const char *const[]){"words", "characters", NULL},
    .fewest_sources = 1,
    .most_sources = 1,
    .reads_text = true,
    .parts = TEXT_PARTS,
    .most_features = GENERATED_WIDTH_LIMIT,
    .spare_values = 1,
    .study = study_texts,
    .learn = learn_terms,
    .apply = apply_terms,
};
