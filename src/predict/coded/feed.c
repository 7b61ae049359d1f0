#include "src/predict/coded/feed.h"

#include "ensembles/inference.h"
#include "src/table/binning.h"
#include "src/table/read/source.h"

#include <string.h>

/* Far more than a code changes a score by, and than float32 rounds a probability by. */
static const double SCORE_MARGIN = 0x1p-15, ROUNDING_MARGIN = 0x1p-21;

typedef struct {
    const covey_model *model;
    size_t member;
    const frame *seen;
    double *fed;
    size_t fed_width, first_cell; /* of a row of that, and of the member's outputs in it */
} settling;

static double margin_of(objective goal, double output)
{
    if (goal.classes == 0)
        return SCORE_MARGIN * fmax(fabs(output), 1);
    return output * (SCORE_MARGIN * (1 - output) + ROUNDING_MARGIN);
}

static bool is_near_an_edge(const settling *self, size_t row)
{
    const covey_model *model = self->model;
    const problem *next = &model->levels[model->members[self->member].level + 1];
    const column *columns = next->features.columns + inference_feature_count(model);
    for (size_t cell = self->first_cell; cell < self->first_cell + next->goal.width; cell++) {
        double output = self->fed[row * self->fed_width + cell];
        double margin = margin_of(next->goal, output), ends[] = {output - margin, output + margin};
        uint8_t bins[COUNT_OF(ends)];
        column_bin_stored(&columns[cell], ends, CELL_F64, 1, COUNT_OF(ends), bins);
        if (bins[0] != bins[1])
            return true;
    }
    return false;
}

static covey_status predict_plainly(const settling *self, const uint32_t *rows, size_t count,
                                    arena *memory, covey_error *error)
{
    const model_member *member = &self->model->members[self->member];
    size_t width = inference_sum_width(self->model);
    float *outputs = ARENA_ARRAY(memory, float, count *width);
    double *fed = ARENA_ARRAY(memory, double, count * self->fed_width);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t fold = 0; fold < member->fold_count; fold++) {
        frame seen = fold_frame(member->loaded[fold], self->seen), gathered;
        TRY(frame_gather(&seen, rows, count, memory, &gathered, error));
        TRY(member->kind->predict(member->loaded[fold]->model, &gathered, outputs, error));
        inference_feed_fold(self->model, self->member, outputs, count, fed);
    }
    for (size_t i = 0; i < count; i++)
        memcpy(self->fed + rows[i] * self->fed_width + self->first_cell,
               fed + i * self->fed_width + self->first_cell, width * sizeof *fed);
    return COVEY_OK;
}

/* Rows [first, end) are blocks of `height`, as predict() cuts them. A row's bits follow from the
 * height of its block and its place there, but not from its neighbours. So rows of many blocks are
 * predicted as one, each in its own place. */
static covey_status settle_blocks(const settling *self, size_t first, size_t end, size_t height,
                                  covey_error *error)
{
    size_t unseen[CHUNK_ROW_MULTIPLE];
    for (size_t place = 0; place < height; place++)
        unseen[place] = first + place;
    for (;;) {
        uint32_t rows[CHUNK_ROW_MULTIPLE];
        bool any = false;
        for (size_t place = 0; place < height; place++) {
            size_t row = unseen[place];
            while (row < end && !is_near_an_edge(self, row))
                row += height;
            any |= row < end;
            rows[place] = (uint32_t)(row < end ? row : first + place);
            unseen[place] = row + height;
        }
        if (!any)
            return COVEY_OK;
        arena memory = {0};
        covey_status status = predict_plainly(self, rows, height, &memory, error);
        arena_release(&memory);
        TRY(status);
    }
}

covey_status feed_settle(const covey_model *model, size_t member, const frame *seen, double *fed,
                         covey_error *error)
{
    size_t level = model->members[member].level;
    settling self = {model, member, seen, NULL, inference_fed_width(model, level + 1), 0};
    self.fed = fed;
    for (size_t m = 0; m < member; m++)
        self.first_cell += model->members[m].level == level ? inference_sum_width(model) : 0;
    size_t odd_rows = seen->rows % CHUNK_ROW_MULTIPLE, whole_rows = seen->rows - odd_rows;
    TRY(settle_blocks(&self, 0, whole_rows, CHUNK_ROW_MULTIPLE, error));
    return settle_blocks(&self, whole_rows, seen->rows, odd_rows, error);
}
