#include "src/predict/divided/part_runner.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    arena memory;
    const fitted_fold *folds[]; /* by piece; NULL for those of other parts */
} loaded_part;

static shard_bytes measure_part(void *user, size_t part)
{
    const model_division *division = &((const part_runner *)user)->division;
    shard_bytes bytes = {.held = division->parts[part].bytes};
    for (size_t i = 0; i < division->piece_count; i++)
        bytes.read += division->pieces[i].part == part ? division->pieces[i].stored.size : 0;
    return bytes;
}

/* The next part may be loaded by another thread, whose heap can't reuse these pages. */
static void evict_part(void *user, size_t part, void *content)
{
    (void)user;
    (void)part;
    arena_release(&((loaded_part *)content)->memory);
    free(content);
    malloc_trim(0);
}

static covey_status load_pieces(const part_runner *runner, size_t part, loaded_part *loaded,
                                covey_error *error)
{
    const covey_model *model = runner->job->model;
    size_t checked = SIZE_MAX;
    for (size_t i = 0; i < runner->division.piece_count; i++) {
        const model_piece *piece = &runner->division.pieces[i];
        if (piece->part != part)
            continue;
        if (piece->member != checked)
            TRY(fold_file_check(model, piece->member, &runner->source, error));
        checked = piece->member;
        TRY(fold_file_load(model, piece->member, &runner->source, piece->stored, &loaded->memory,
                           &loaded->folds[i], error));
    }
    return COVEY_OK;
}

static covey_status load_part(void *user, size_t part, void **content, covey_error *error)
{
    const part_runner *runner = user;
    *content = calloc(1, sizeof(loaded_part) + runner->division.piece_count * sizeof(void *));
    if (!*content)
        return NO_MEMORY(error);
    covey_status status = load_pieces(runner, part, *content, error);
    if (!stamps_agree(runner->job->model->stamp, stamp_of_descriptor(runner->source.descriptor)))
        status = FILE_CHANGED(runner->source.path, error);
    if (status != COVEY_OK)
        evict_part(user, part, *content);
    return status;
}

covey_status part_runner_start(part_runner *runner, size_t capacity, covey_error *error)
{
    TRY(file_open(&runner->source, runner->job->model_path, error));
    shard_source parts = {.shard_count = runner->division.part_count,
                          .measure = measure_part,
                          .load = load_part,
                          .evict = evict_part,
                          .user = runner};
    return shard_cache_create(parts, capacity, &runner->held, error);
}

/* One task's way through its block. The pointers are at the current chunk's first row. */
typedef struct {
    const part_runner *runner;
    const loaded_part *loaded;
    task_control *control;
    size_t level, block_rows;
    const double *fed;
    int64_t *sums;
    float *outputs; /* of the first piece, if the next level takes them; else NULL */
} part_pass;

static covey_status run_chunk(const part_pass *pass, const spill_entry *entry, arena *memory,
                              covey_error *error)
{
    const covey_model *model = pass->runner->job->model;
    const model_division *division = &pass->runner->division;
    size_t width = inference_sum_width(model);
    float *outputs = pass->outputs ? pass->outputs : ARENA_ARRAY(memory, float, entry->rows *width);
    if (!outputs)
        return NO_MEMORY(error);
    chunk rows;
    frame seen;
    TRY(prediction_read_chunk(pass->runner->job, entry, memory, &rows, error));
    TRY(inference_frame(model, pass->level, &rows, pass->fed, memory, &seen, error));
    for (size_t i = 0, place = 0; i < division->piece_count; i++) {
        if (!pass->loaded->folds[i])
            continue;
        size_t member = division->pieces[i].member;
        TRY(control_step(pass->control, error));
        TRY(fold_predict(pass->loaded->folds[i], &seen, outputs + place, error));
        inference_add_fold(model, member, outputs + place, rows.rows, pass->sums);
        place += pass->outputs ? pass->block_rows * width : 0;
    }
    return COVEY_OK;
}

static size_t count_feeding_pieces(const part_runner *runner, size_t part)
{
    size_t count = 0;
    for (size_t i = 0; i < runner->division.piece_count; i++) {
        const model_piece *piece = &runner->division.pieces[i];
        count += piece->part == part && inference_feeds_on(runner->job->model, piece->member);
    }
    return count;
}

static covey_status run_block(const part_runner *runner, size_t part, const loaded_part *loaded,
                              block_chunks block, const double *fed, task_control *control,
                              buffer *result, covey_error *error)
{
    const covey_model *model = runner->job->model;
    size_t width = inference_sum_width(model), count = block.rows * width;
    size_t feeding = count_feeding_pieces(runner, part), level = runner->division.parts[part].level;
    int64_t *sums = buffer_extend(result, count, sizeof *sums + feeding * sizeof(float));
    if (!sums)
        return NO_MEMORY(error);
    memset(sums, 0, count * sizeof *sums);
    part_pass pass = {.runner = runner,
                      .loaded = loaded,
                      .control = control,
                      .level = level,
                      .block_rows = block.rows,
                      .fed = fed,
                      .sums = sums,
                      .outputs = feeding > 0 ? (void *)(sums + count) : NULL};
    for (const spill_entry *entry = block.entries; entry < block.entries + block.count; entry++) {
        arena memory = {0};
        covey_status status = run_chunk(&pass, entry, &memory, error);
        arena_release(&memory);
        TRY(status);
        control_count_work(control, entry->rows);
        pass.fed = pass.fed ? pass.fed + entry->rows * inference_fed_width(model, level) : NULL;
        pass.sums += entry->rows * width;
        pass.outputs = pass.outputs ? pass.outputs + entry->rows * width : NULL;
    }
    return COVEY_OK;
}

covey_status part_runner_run(part_runner *runner, size_t part, block_chunks block,
                             const double *fed, task_control *control, buffer *result,
                             covey_error *error)
{
    void *loaded;
    TRY(shard_cache_pin(runner->held, part, control, &loaded, error));
    covey_status status = run_block(runner, part, loaded, block, fed, control, result, error);
    shard_cache_unpin(runner->held, part);
    return status;
}

void part_runner_release(part_runner *runner)
{
    shard_cache_free(runner->held);
    runner->held = NULL;
    file_release(&runner->source);
}
