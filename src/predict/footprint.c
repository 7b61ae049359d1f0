#include "src/predict/footprint.h"

#include "ensembles/inference.h"
#include "src/base/memory_limit.h"

#include <string.h>

enum {
    READER_BYTES = 8 << 20,  /* the table reader's buffers, the list of chunks and the trace */
    LEARNER_BYTES = 4 << 20, /* for each thread: a network's signals, and the buffers of BLAS */
    COLUMN_BYTES = 4 << 10,  /* a feature's bin edges, and its reader */
    LEVEL_BYTES = 256,       /* a category's level, in the manifest, the schema and the reader */
    CELL_BYTES = 12,         /* a cell as read, and its bins */
    NUMBER_TEXT_BYTES = 40,  /* a number in full, in a buffer that grows by halves */
    LEAST_CHUNKS_PER_THREAD = 2
};

static size_t chunk_rows(const covey_model *model)
{
    return chunk_rows_for(inference_feature_count(model));
}

size_t footprint_of_members(const covey_model *model)
{
    double bytes = 0;
    for (size_t i = 0; i < model->member_count; i++)
        bytes += member_cost_of(model, i).loaded_bytes;
    return (size_t)bytes;
}

size_t footprint_fixed(const covey_model *model, size_t threads)
{
    size_t outline = 3 * model->generated.stored.left; /* with the indices of its keys */
    size_t row = inference_sum_width(model) * (sizeof(int64_t) + sizeof(float));
    for (size_t level = 0; level < model->level_count; level++) {
        const schema *features =
            level == 0 ? &model->generated.columns : &model->levels[level].features;
        row += features->count * CELL_BYTES + inference_fed_width(model, level) * sizeof(double);
        for (size_t i = 0; i < features->count; i++)
            outline += COLUMN_BYTES + (size_t)features->columns[i].level_count * LEVEL_BYTES;
    }
    return PROCESS_BYTES + READER_BYTES + outline +
           threads * (LEARNER_BYTES + row * chunk_rows(model));
}

row_flow footprint_flow(const covey_model *model, size_t threads, size_t row_bytes)
{
    size_t label = 0;
    for (size_t k = 0; k < model->target.class_count; k++)
        label = size_max(label, strlen(model->target.labels[k]));
    row_bytes += 2 * label + inference_width(model) * (sizeof(double) + NUMBER_TEXT_BYTES);
    size_t chunk_bytes = row_bytes * chunk_rows(model);
    return (row_flow){chunk_bytes, threads * LEAST_CHUNKS_PER_THREAD * chunk_bytes};
}

/* Blocks shrink first: small ones cost a few more messages, but a narrow window idles ranks. */
block_pace footprint_pace(row_flow flow, size_t spare, block_pace wanted)
{
    size_t chunks = flow.least_bytes / flow.chunk_bytes + spare / flow.chunk_bytes;
    size_t chunks_each = size_clamp(chunks / wanted.window, 1, wanted.chunks_each);
    return (block_pace){chunks_each, size_min(chunks / chunks_each, wanted.window)};
}
