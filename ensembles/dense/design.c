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

typedef struct {
    const design_layout *layout;
    const frame *rows;
    const uint32_t *chosen;
    size_t count;
    double *cells;
    size_t cached_rows;  /* all of them, or whole blocks */
    encoded_block store; /* the cached rows, and room for one more block */
} local_design;

static encoded_block stored_from(const local_design *design, size_t place, size_t rows)
{
    const row_encoder *encoder = &design->layout->encoder;
    return (encoded_block){rows, design->store.values + place * encoder->value_count,
                           design->store.slots + place * encoder->category_count};
}

static encoded_block encode_rows(local_design *design, size_t first, size_t count, size_t place)
{
    for (size_t r = 0; r < count; r++) {
        encoded_block row = stored_from(design, place + r, 1);
        encoder_apply(&design->layout->encoder, design->rows,
                      design->chosen ? design->chosen[first + r] : first + r, design->cells,
                      row.values, row.slots);
    }
    return stored_from(design, place, count);
}

static encoded_block block_at(local_design *design, size_t first)
{
    size_t count = size_min(design->count - first, BLOCK_ROWS);
    return first < design->cached_rows ? stored_from(design, first, count)
                                       : encode_rows(design, first, count, design->cached_rows);
}

static void add_row(double *restrict sums, const double *restrict terms, size_t width)
{
    for (size_t k = 0; k < width; k++)
        sums[k] += terms[k];
}

static covey_status apply(void *context, const double *coefficients, size_t width, double *scores,
                          covey_error *error)
{
    (void)error;
    local_design *design = context;
    const design_layout *layout = design->layout;
    int values = (int)layout->encoder.value_count, outputs = (int)width;
    for (size_t first = 0; first < design->count; first += BLOCK_ROWS) {
        encoded_block block = block_at(design, first);
        double *row = scores + first * width;
        for (size_t r = 0; r < block.rows; r++, row += width) {
            memcpy(row, coefficients + (layout->column_count - 1) * width, width * sizeof *row);
            for (size_t c = 0; c < layout->encoder.category_count; c++, block.slots++)
                if (*block.slots != NO_SLOT)
                    add_row(row,
                            coefficients +
                                (layout->first_columns[c] + (size_t)*block.slots) * width,
                            width);
        }
        if (values > 0)
            cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)block.rows, outputs, values,
                        1, block.values, values, coefficients, outputs, 1, scores + first * width,
                        outputs);
    }
    return COVEY_OK;
}

static covey_status apply_transposed(void *context, const double *residuals, size_t width,
                                     double *sums, covey_error *error)
{
    (void)error;
    local_design *design = context;
    const design_layout *layout = design->layout;
    int values = (int)layout->encoder.value_count, outputs = (int)width;
    memset(sums, 0, layout->column_count * width * sizeof *sums);
    for (size_t first = 0; first < design->count; first += BLOCK_ROWS) {
        encoded_block block = block_at(design, first);
        const double *row = residuals + first * width;
        if (values > 0)
            cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, values, outputs, (int)block.rows,
                        1, block.values, values, row, outputs, 1, sums, outputs);
        for (size_t r = 0; r < block.rows; r++, row += width) {
            add_row(sums + (layout->column_count - 1) * width, row, width);
            for (size_t c = 0; c < layout->encoder.category_count; c++, block.slots++)
                if (*block.slots != NO_SLOT)
                    add_row(sums + (layout->first_columns[c] + (size_t)*block.slots) * width, row,
                            width);
        }
    }
    return COVEY_OK;
}

covey_status design_operator_create(const design_layout *layout, const frame *rows,
                                    const uint32_t *chosen, size_t count, size_t cache_bytes,
                                    arena *memory, linear_operator *design, covey_error *error)
{
    const row_encoder *encoder = &layout->encoder;
    size_t row_bytes =
        encoder->value_count * sizeof(double) + encoder->category_count * sizeof(int32_t);
    size_t cached = size_min(cache_bytes / size_max(row_bytes, 1) / BLOCK_ROWS * BLOCK_ROWS, count);
    size_t stored = size_min(cached + BLOCK_ROWS, count);
    local_design made = {
        .layout = layout,
        .rows = rows,
        .chosen = chosen,
        .count = count,
        .cells = ARENA_ARRAY(memory, double, encoder->feature_count),
        .cached_rows = cached,
        .store = {stored, ARENA_ARRAY(memory, double, stored * encoder->value_count),
                  ARENA_ARRAY(memory, int32_t, stored * encoder->category_count)},
    };
    local_design *local = arena_copy(memory, &made, 1, sizeof made);
    if (memory->failed)
        return NO_MEMORY(error);
    encode_rows(local, 0, cached, 0);
    *design = (linear_operator){count, layout->column_count, apply, apply_transposed, local};
    return COVEY_OK;
}

static void write_one_hots(const design_layout *layout, const frame *rows, size_t row,
                           design_columns wanted, double *written)
{
    const row_encoder *encoder = &layout->encoder;
    size_t end = wanted.first + wanted.count;
    for (size_t c = 0; c < encoder->category_count && layout->first_columns[c] < end; c++) {
        if (layout->first_columns[c] + encoder->categories[c].slot_count <= wanted.first)
            continue;
        int32_t slot = encoder_slot(encoder, rows, row, c);
        size_t column = layout->first_columns[c] + (size_t)slot;
        if (slot != NO_SLOT && column >= wanted.first && column < end)
            written[(column - wanted.first) * wanted.column_step] = 1;
    }
}

void design_write_columns(const design_layout *layout, const frame *rows, const uint32_t *chosen,
                          size_t count, design_columns wanted, double *matrix)
{
    const row_encoder *encoder = &layout->encoder;
    for (size_t r = 0; r < count; r++) {
        size_t row = chosen ? chosen[r] : r;
        double *written = matrix + r * wanted.row_step;
        for (size_t c = 0, column = wanted.first; c < wanted.count; c++, column++)
            written[c * wanted.column_step] = column < encoder->value_count
                                                  ? encoder_value(encoder, rows, row, column)
                                                  : column == layout->column_count - 1;
        write_one_hots(layout, rows, row, wanted, written);
    }
}
