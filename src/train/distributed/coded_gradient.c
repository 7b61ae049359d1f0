#include "src/train/distributed/coded_gradient.h"

#include "ensembles/dense/backward.h"
#include "src/base/cpu.h"

/* A round's input is this, then the parameters, and then the rows' numbers. */
typedef struct {
    uint64_t seed;
    uint32_t row_count;
    float dropout;
} batch_header;

typedef struct {
    network_pass pass;
    size_t rows;
} sized_pass;

static covey_status make_room(const network_shape *shape, const sum_piece *piece,
                              covey_error *error)
{
    const sized_pass *earlier = *piece->kept;
    if (earlier && earlier->rows >= piece->items.count)
        return COVEY_OK;
    sized_pass *made = ARENA_ARRAY(piece->memory, sized_pass, 1);
    if (!made)
        return NO_MEMORY(error);
    made->rows = piece->items.count + 1; /* runs differ by a row from batch to batch */
    TRY(network_pass_create(shape, made->rows, piece->memory, &made->pass, error));
    *piece->kept = made;
    return COVEY_OK;
}

covey_status gradient_sum_piece(const network_shape *shape, const labelled_frame *source,
                                const sum_piece *piece, float *gradient, covey_error *error)
{
    cursor input = piece->input;
    batch_header header;
    cursor_copy(&input, &header, sizeof header);
    network model = {shape, cursor_take(&input, shape->parameter_count, sizeof(float))};
    const uint32_t *rows = cursor_take(&input, header.row_count, sizeof *rows);
    network_batch part = {source, rows + piece->items.first, piece->items.count, header.dropout,
                          header.seed};
    TRY(make_room(shape, piece, error));
    uint64_t mode = cpu_flush_subnormals();
    network_gradient(&model, &part, &((sized_pass *)*piece->kept)->pass, gradient);
    cpu_restore_mode(mode);
    return COVEY_OK;
}

covey_status coded_gradient_compute(coded_sum *sums, const network *model,
                                    const network_batch *batch, float *gradient, covey_error *error)
{
    batch_header header = {batch->seed, (uint32_t)batch->count, batch->dropout};
    buffer input = {0};
    buffer_put(&input, &header, 1, sizeof header);
    buffer_put(&input, model->parameters, model->shape->parameter_count, sizeof(float));
    buffer_put(&input, batch->rows, batch->count, sizeof(uint32_t));
    return coded_sum_compute(sums, &input, batch->count, gradient, error);
}
