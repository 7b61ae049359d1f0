#include "ensembles/dense/design.h"

#include "src/base/sizes.h"
#include "src/table/chunk.h"

#include <cblas.h>
#include <string.h>

enum { BLOCK_ROWS = CHUNK_ROW_MULTIPLE };

covey_status design_layout_create(const schema *features, arena *memory, design_layout *layout,
                                  covey_error *error)
{
    const row_encoder *encoder = &layout->encoder;
    TRY(encoder_create(features, SCALE_BY_MOMENTS, memory, &layout->encoder, error));
    size_t *first_columns = ARENA_ARRAY(memory, size_t, encoder->category_count);
    if (!first_columns)
        return NO_MEMORY(error);
    size_t next = encoder->value_count;
    for (size_t c = 0; c < encoder->category_count; c++) {
        first_columns[c] = next;
        next += encoder->categories[c].slot_count;
    }
    layout->first_columns = first_columns;
    layout->column_count = next + 1;
    return COVEY_OK;
}

/* Encoded rows: values go through BLAS, and slots stand for one-hots that are never written out. */
typedef struct {
    size_t rows;
    double *values;
    int32_t *slots;
} encoded_block;

struct design_matrix {
    design_source source;
    double *cells;
    size_t cached_rows;  /* all of them, or whole blocks */
    encoded_block store; /* the cached rows, and room for one more block */

    /* Of one block. */
    double *residuals;
    float *targets, *weights;
};

static size_t source_row(const design_matrix *design, size_t row)
{
    return design->source.chosen ? design->source.chosen[row] : row;
}

static encoded_block stored_from(const design_matrix *design, size_t place, size_t rows)
{
    const row_encoder *encoder = &design->source.layout->encoder;
    return (encoded_block){rows, design->store.values + place * encoder->value_count,
                           design->store.slots + place * encoder->category_count};
}

static encoded_block encode_rows(design_matrix *design, size_t first, size_t count, size_t place)
{
    for (size_t r = 0; r < count; r++) {
        encoded_block row = stored_from(design, place + r, 1);
        encoder_apply(&design->source.layout->encoder, design->source.rows,
                      source_row(design, first + r), design->cells, row.values, row.slots);
    }
    return stored_from(design, place, count);
}

static encoded_block block_at(design_matrix *design, size_t first)
{
    size_t count = size_min(design->source.count - first, BLOCK_ROWS);
    return first < design->cached_rows ? stored_from(design, first, count)
                                       : encode_rows(design, first, count, design->cached_rows);
}

static void add_row(double *restrict sums, const double *restrict terms, size_t width)
{
    for (size_t k = 0; k < width; k++)
        sums[k] += terms[k];
}

static void score_block(const design_layout *layout, encoded_block block,
                        const double *coefficients, size_t width, double *scores)
{
    for (double *row = scores; row < scores + block.rows * width; row += width) {
        memcpy(row, coefficients + (layout->column_count - 1) * width, width * sizeof *row);
        for (size_t c = 0; c < layout->encoder.category_count; c++, block.slots++)
            if (*block.slots != NO_SLOT)
                add_row(row,
                        coefficients + (layout->first_columns[c] + (size_t)*block.slots) * width,
                        width);
    }
    int values = (int)layout->encoder.value_count, outputs = (int)width;
    if (values > 0)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)block.rows, outputs, values, 1,
                    block.values, values, coefficients, outputs, 1, scores, outputs);
}

/* Adds the block's transpose times the residuals. */
static void add_block(const design_layout *layout, encoded_block block, const double *residuals,
                      size_t width, double *sums)
{
    int values = (int)layout->encoder.value_count, outputs = (int)width;
    if (values > 0)
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, values, outputs, (int)block.rows, 1,
                    block.values, values, residuals, outputs, 1, sums, outputs);
    for (const double *row = residuals; row < residuals + block.rows * width; row += width) {
        add_row(sums + (layout->column_count - 1) * width, row, width);
        for (size_t c = 0; c < layout->encoder.category_count; c++, block.slots++)
            if (*block.slots != NO_SLOT)
                add_row(sums + (layout->first_columns[c] + (size_t)*block.slots) * width, row,
                        width);
    }
}

void design_score(design_matrix *design, const double *coefficients, double *scores)
{
    size_t width = design->source.goal.width;
    for (size_t first = 0; first < design->source.count; first += BLOCK_ROWS)
        score_block(design->source.layout, block_at(design, first), coefficients, width,
                    scores + first * width);
}

/* Leaves the weighted residuals, and returns the loss. */
static double differentiate_block(design_matrix *design, encoded_block block,
                                  const double *coefficients)
{
    objective goal = design->source.goal;
    score_block(design->source.layout, block, coefficients, goal.width, design->residuals);
    double loss = goal.kind->differentiate_precisely(goal, design->targets, design->weights,
                                                     block.rows, design->residuals);
    for (size_t r = 0; r < block.rows; r++)
        for (size_t k = 0; k < goal.width; k++)
            design->residuals[r * goal.width + k] *= design->weights[r];
    return loss;
}

void design_sum(design_matrix *design, const double *coefficients, double *sums)
{
    const design_source *source = &design->source;
    size_t count = design_sum_count(source->layout, source->goal);
    memset(sums, 0, count * sizeof *sums);
    for (size_t first = 0; first < source->count; first += BLOCK_ROWS) {
        encoded_block block = block_at(design, first);
        for (size_t r = 0; r < block.rows; r++) {
            size_t row = source_row(design, first + r);
            design->targets[r] = source->targets[row];
            design->residuals[r] = design->weights[r] = source->weights[row];
        }
        if (coefficients)
            sums[count - 1] += differentiate_block(design, block, coefficients);
        add_block(source->layout, block, design->residuals, coefficients ? source->goal.width : 1,
                  sums);
    }
}

covey_status design_create(design_source source, size_t cache_bytes, arena *memory,
                           design_matrix **design, covey_error *error)
{
    const row_encoder *encoder = &source.layout->encoder;
    size_t row_bytes =
        encoder->value_count * sizeof(double) + encoder->category_count * sizeof(int32_t);
    size_t cached =
        size_min(cache_bytes / size_max(row_bytes, 1) / BLOCK_ROWS * BLOCK_ROWS, source.count);
    size_t stored = size_min(cached + BLOCK_ROWS, source.count);
    size_t labelled = source.weights ? size_min(BLOCK_ROWS, source.count) : 0;
    design_matrix *made = *design = ARENA_ARRAY(memory, design_matrix, 1);
    if (!made)
        return NO_MEMORY(error);
    made->source = source;
    made->cells = ARENA_ARRAY(memory, double, encoder->feature_count);
    made->cached_rows = cached;
    made->store =
        (encoded_block){stored, ARENA_ARRAY(memory, double, stored * encoder->value_count),
                        ARENA_ARRAY(memory, int32_t, stored * encoder->category_count)};
    made->residuals = ARENA_ARRAY(memory, double, labelled *source.goal.width);
    made->targets = ARENA_ARRAY(memory, float, labelled);
    made->weights = ARENA_ARRAY(memory, float, labelled);
    if (memory->failed)
        return NO_MEMORY(error);
    encode_rows(made, 0, cached, 0);
    return COVEY_OK;
}

void design_write_rows(const design_layout *layout, const frame *rows, const uint32_t *chosen,
                       size_t count, double *matrix)
{
    const row_encoder *encoder = &layout->encoder;
    memset(matrix, 0, count * layout->column_count * sizeof *matrix);
    for (size_t r = 0; r < count; r++) {
        size_t row = chosen ? chosen[r] : r;
        double *written = matrix + r * layout->column_count;
        for (size_t value = 0; value < encoder->value_count; value++)
            written[value] = encoder_value(encoder, rows, row, value);
        for (size_t c = 0; c < encoder->category_count; c++) {
            int32_t slot = encoder_slot(encoder, rows, row, c);
            if (slot != NO_SLOT)
                written[layout->first_columns[c] + (size_t)slot] = 1;
        }
        written[layout->column_count - 1] = 1;
    }
}
