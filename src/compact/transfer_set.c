#include "src/compact/transfer_set.h"

#include "ensembles/model_rows.h"
#include "src/base/cpu.h"
#include "src/base/random.h"
#include "src/table/sample.h"

#include <stdlib.h>

/* These bound the time and the memory. */
enum { ROW_LIMIT = 400000, CELL_LIMIT = 1 << 25, ROWS_PER_REAL_ROW = 40, FEWEST_REAL_ROWS = 50 };

enum { HELD_OUT_PART = 20, CANDIDATES = 1024, NEIGHBOURS = 4 };

/* Of a row's cells, those that come from the neighbour. */
static const double MIXED_SHARE = 0.4;

typedef struct {
    const covey_model *teacher;
    const covey_options *options;
    arena scratch;
    row_reservoir real; /* shuffled */
    frame binned;
    uint32_t (*neighbours)[NEIGHBOURS]; /* of each real row */
    size_t real_taught;

    transfer_set *made;
    double *cells, *predictions;
    size_t first_block;
    covey_error *outcomes; /* for each thread */
} set_maker;

/* Of the real rows, those on the same side of the hold-out as this place. */
static row_stretch side_of(const set_maker *self, size_t place)
{
    return place < self->real_taught
               ? (row_stretch){0, self->real_taught}
               : (row_stretch){self->real_taught, self->real.rows.rows - self->real_taught};
}

VECTORISED static void add_distances(const uint8_t *bins, size_t count, int own, int farthest,
                                     float weight, float *restrict distances)
{
    for (size_t i = 0; i < count; i++) {
        int apart = abs(bins[i] - own);
        distances[i] += weight * (float)(apart < farthest ? apart : farthest);
    }
}

/* Among some rows that follow each other in the shuffled order. */
static void find_neighbours(void *context, size_t place, size_t thread)
{
    (void)thread;
    const set_maker *self = context;
    const schema *features = &self->teacher->levels[0].features;
    row_stretch side = side_of(self, place);
    size_t count = size_min(CANDIDATES, side.count);
    size_t first =
        side.first + random_derive(self->options->seed, place) % (side.count - count + 1);
    float distances[CANDIDATES] = {0};
    for (size_t f = 0; f < features->count; f++) {
        const uint8_t *bins = frame_feature_bins(&self->binned, f);
        bool is_ordered = features->columns[f].kind != COLUMN_CATEGORY;
        double weight = sqrt(self->teacher->importance[f]) /
                        (is_ordered ? (double)column_bin_count(&features->columns[f]) : 2);
        add_distances(bins + first, count, bins[place], is_ordered ? BIN_LIMIT : 1, (float)weight,
                      distances);
    }
    for (size_t k = 0; k < NEIGHBOURS; k++) {
        size_t nearest = first == place && count > 1;
        for (size_t i = 0; i < count; i++)
            nearest = first + i != place && distances[i] < distances[nearest] ? i : nearest;
        self->neighbours[place][k] = (uint32_t)(first + nearest);
        distances[nearest] = INFINITY;
    }
}

/* A column with many values gets one in between, and any other only those that it has. */
static double mix_cells(const column *feature, double own, double other, random_stream *random)
{
    double share = random_uniform(random), between = own + share * (other - own);
    return feature->kind == COLUMN_NUMBER && feature->edge_count > EDGE_LIMIT / 2 &&
                   isfinite(between) && own != 0 && other != 0
               ? between
               : other;
}

/* Text stays as it is, and with it the features of its words. */
static bool make_row(const set_maker *self, size_t row, double *cells)
{
    const feature_set *set = &self->teacher->generated;
    const chunk *real = &self->real.rows;
    bool is_taught = row < self->made->taught;
    row_stretch side = side_of(self, is_taught ? 0 : self->real_taught);
    size_t turn = is_taught ? row : row - self->made->taught,
           place = side.first + turn % side.count;
    memcpy(cells, real->cells + place * real->width, real->width * sizeof *cells);
    if (is_taught && turn < side.count)
        return true;
    random_stream random = {random_derive(~self->options->seed, row)};
    const double *other =
        real->cells + self->neighbours[place][random_below(&random, NEIGHBOURS)] * real->width;
    for (size_t f = 0; f < set->own_count; f++)
        if (!set->columns.columns[f].is_text && random_uniform(&random) < MIXED_SHARE)
            cells[f] = mix_cells(&set->columns.columns[f], cells[f], other[f], &random);
    return feature_set_extend(set, NULL, cells);
}

static void make_block(void *context, size_t part, size_t thread)
{
    const set_maker *self = context;
    size_t first = (self->first_block + part) * CHUNK_ROW_LIMIT;
    chunk block = chunk_slice(&self->made->rows, first, CHUNK_ROW_LIMIT, 0);
    covey_error *outcome = &self->outcomes[thread];
    for (size_t row = first; outcome->status == COVEY_OK && row < first + block.rows; row++)
        if (!make_row(self, row, self->cells + row * block.width))
            outcome->status = NO_MEMORY(outcome);
    if (outcome->status == COVEY_OK)
        outcome->status =
            inference_predict(self->teacher, &block, NULL,
                              self->predictions + first * inference_width(self->teacher), outcome);
}

static covey_status read_real_rows(set_maker *self, const covey_table *table, size_t most,
                                   covey_error *error)
{
    self->real = (row_reservoir){.capacity = most / 2, .memory = &self->scratch};
    TRY(model_watch_rows(self->teacher, table, &self->options->reading, NULL, reservoir_add,
                         &self->real, error));
    chunk *real = &self->real.rows;
    if (real->rows < FEWEST_REAL_ROWS)
        return BAD_INPUT(error,
                         "%s has %zu rows, and a small model needs at least %d to learn from. Pass "
                         "the table that the model was trained on.",
                         source_name(table), real->rows, FEWEST_REAL_ROWS);
    uint32_t *order = ARENA_ARRAY(&self->scratch, uint32_t, real->rows);
    double *shuffled = ARENA_ARRAY(&self->scratch, double, real->rows * real->width);
    self->neighbours = arena_alloc(&self->scratch, real->rows, sizeof *self->neighbours);
    if (self->scratch.failed)
        return NO_MEMORY(error);
    random_stream random = {self->options->seed};
    for (uint32_t i = 0; i < real->rows; i++)
        order[i] = i;
    for (size_t i = 0; i < real->rows; i++)
        memcpy(shuffled + i * real->width,
               real->cells + random_draw(&random, order, real->rows, i) * real->width,
               real->width * sizeof *shuffled);
    real->cells = shuffled;
    self->real_taught = real->rows - real->rows / HELD_OUT_PART;
    return frame_from_values(&self->teacher->levels[0].features, shuffled, real->rows, real->width,
                             &self->scratch, &self->binned, error);
}

static covey_status make(set_maker *self, const covey_table *table, thread_pool *threads,
                         covey_error *error)
{
    size_t width = inference_cell_count(self->teacher), outputs = inference_width(self->teacher),
           team = thread_pool_size(threads);
    size_t most =
        size_clamp(CELL_LIMIT / (width + outputs), 4 * (size_t)FEWEST_REAL_ROWS, ROW_LIMIT);
    TRY(read_real_rows(self, table, most, error));
    transfer_set *made = self->made;
    made->real_rows = self->real.rows.rows;
    size_t rows = size_min(most, ROWS_PER_REAL_ROW * made->real_rows);
    made->taught = rows - rows / HELD_OUT_PART;
    self->cells = ARENA_ARRAY(&made->memory, double, rows *width);
    made->predictions = self->predictions = ARENA_ARRAY(&made->memory, double, rows *outputs);
    made->rows = (chunk){.rows = rows, .width = width, .cells = self->cells};
    self->outcomes = ARENA_ARRAY(&self->scratch, covey_error, team);
    if (made->memory.failed || self->scratch.failed)
        return NO_MEMORY(error);
    thread_pool_run(threads, made->real_rows, find_neighbours, self);
    for (size_t blocks = divide_up(rows, CHUNK_ROW_LIMIT); self->first_block < blocks;
         self->first_block += 4 * team) {
        TRY(stop_check(&self->options->reading.stop, error));
        listener_progress(&self->options->reading.audience, "asking the ensemble",
                          (double)self->first_block / (double)blocks);
        thread_pool_run(threads, size_min(4 * team, blocks - self->first_block), make_block, self);
        TRY(first_failure(self->outcomes, team, error));
    }
    return COVEY_OK;
}

covey_status transfer_set_make(const covey_model *teacher, const covey_table *table,
                               const covey_options *options, thread_pool *threads,
                               transfer_set *made, covey_error *error)
{
    set_maker self = {.teacher = teacher, .options = options, .made = made};
    covey_status status = make(&self, table, threads, error);
    arena_release(&self.scratch);
    return status;
}
