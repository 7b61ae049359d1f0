/* The files are row-major and ScaLAPACK is column-major, so it computes C' = B' A', and no rank has
 * to transpose. Each rank holds one block of each matrix: that balances best and makes the longest
 * reads and writes, and PBLAS cuts panels of its own width whatever the blocks are. */
#include "coding/scalapack/file_product.h"

#include "coding/scalapack/joint_write.h"
#include "coding/scalapack/parallel_io.h"
#include "src/base/sizes.h"

#include <limits.h>
#include <math.h>

enum { READING, MULTIPLYING, WRITING, STEP_COUNT };

/* A failure travels in here too, since a rank that sent the root a failure of its own would end
 * the job while slower ones are still on their way out. */
typedef struct {
    covey_error outcome;
    file_product_report report;
    span steps[STEP_COUNT];
} rank_reply;

typedef struct {
    covey_context *context;
    stopwatch watch;
    size_t threads;
    lockstep ranks;
    process_grid grid;
    arena memory;
    matrix_reader a, b;
    matrix_writer c;
    spread_matrix a_held, b_held, c_held; /* their transposes */
    rank_reply reply;
} participant;

static covey_status open_files(participant *self, cursor *setup, covey_error *error)
{
    TRY(matrix_open_shared(&self->a, setup, error));
    TRY(matrix_open_shared(&self->b, setup, error));
    return matrix_writer_open_shared(&self->c, setup, error);
}

static covey_status hold_transpose(participant *self, spread_matrix *held, size_t rows,
                                   size_t columns, covey_error *error)
{
    spread_shape shape = {columns, rows, divide_up(columns, (size_t)self->grid.rows),
                          divide_up(rows, (size_t)self->grid.columns)};
    return spread_create(held, &self->grid, shape, self->c.precision, &self->memory, error);
}

static covey_status allocate(participant *self, covey_error *error)
{
    TRY(hold_transpose(self, &self->a_held, self->a.rows, self->a.columns, error));
    TRY(hold_transpose(self, &self->b_held, self->b.rows, self->b.columns, error));
    return hold_transpose(self, &self->c_held, self->c.rows, self->c.columns, error);
}

static size_t first_row(const participant *self, const spread_matrix *held)
{
    return axis_index(axis_of_columns(&self->grid, &held->layout), 0);
}

static size_t first_column(const participant *self, const spread_matrix *held)
{
    return axis_index(axis_of_rows(&self->grid, &held->layout), 0);
}

static covey_status load(const participant *self, parallel_io io, const matrix_reader *operand,
                         const spread_matrix *held, covey_error *error)
{
    return parallel_read(io, operand, first_row(self, held), first_column(self, held),
                         matrix_transpose(held->local), error);
}

/* Rows or columns of a whole matrix, counted from 1. */
typedef struct {
    int first, count;
} stretch;

static void multiply_piece(const spread_matrix *left, const spread_matrix *right,
                           const spread_matrix *result, stretch m, stretch n, stretch k)
{
    bool adds = k.first > 1;
    if (result->local.type == COVEY_FLOAT32)
        psgemm_("N", "N", &m.count, &n.count, &k.count, &(float){1}, left->local.data, &m.first,
                &k.first, &left->layout, right->local.data, &k.first, &n.first, &right->layout,
                &(float){adds}, result->local.data, &m.first, &n.first, &result->layout);
    else
        pdgemm_("N", "N", &m.count, &n.count, &k.count, &(double){1}, left->local.data, &m.first,
                &k.first, &left->layout, right->local.data, &k.first, &n.first, &right->layout,
                &(double){adds}, result->local.data, &m.first, &n.first, &result->layout);
}

static size_t longest_block_side(const spread_matrix *held)
{
    return size_max((size_t)held->layout.block_rows, (size_t)held->layout.block_columns);
}

/* PBLAS counts the bytes of a panel in an int, and crashes if they overflow it. A panel is as long
 * as a rank's block, so where that is too long we multiply in pieces, all of whose bytes fit. */
static size_t piece_side(const participant *self)
{
    enum { SAFE_SIDE = 16000 };
    size_t side = size_max(longest_block_side(&self->a_held), longest_block_side(&self->b_held));
    size_t panel = side * (size_t)self->reply.report.block * precision_bytes(self->c.precision);
    return panel <= INT_MAX ? INT_MAX : SAFE_SIDE;
}

static stretch stretch_from(size_t start, size_t side, size_t total)
{
    return (stretch){(int)start + 1, (int)size_min(side, total - start)};
}

static void multiply(const participant *self)
{
    size_t side = piece_side(self);
    size_t rows = self->c.columns, columns = self->c.rows, inner = self->a.columns;
    for (size_t m = 0; m < rows; m += side)
        for (size_t n = 0; n < columns; n += side)
            for (size_t k = 0; k < inner; k += side)
                multiply_piece(&self->b_held, &self->a_held, &self->c_held,
                               stretch_from(m, side, rows), stretch_from(n, side, columns),
                               stretch_from(k, side, inner));
}

static size_t bytes_held(const participant *self, const spread_matrix *held)
{
    return held->local.rows * held->local.columns * precision_bytes(self->c.precision);
}

static void start_step(participant *self, int step)
{
    static const job_phase phases[] = {PHASE_READ, PHASE_MULTIPLY, PHASE_WRITE};
    span *timing = &self->reply.steps[step];
    *timing = span_unmeasured(phases[step]);
    timing->threads = (int64_t)self->threads;
    stopwatch_start(&self->watch, timing);
}

/* Its work stays unknown: ranks in lockstep all take as long as the slowest. */
static void finish_step(participant *self, int step, size_t bytes)
{
    span *timing = &self->reply.steps[step];
    stopwatch_stop(&self->watch, timing);
    timing->bytes = (int64_t)bytes;
    if (step != MULTIPLYING) /* MPI-IO is not on the thread's own account */
        timing->io_seconds = timing->end - timing->start;
}

static covey_status work_on_grid(participant *self, covey_error *error)
{
    start_step(self, READING);
    parallel_io io = parallel_io_choose(&self->ranks);
    self->reply.report = (file_product_report){
        .grid_rows = self->grid.columns,
        .grid_columns = self->grid.rows,
        .block = pilaenv_(&self->grid.handle, self->c.precision == COVEY_FLOAT32 ? "S" : "D", 1),
        .collective_io = io.collective};
    TRY(lockstep_agree(&self->ranks, allocate(self, error), error));
    TRY(load(self, io, &self->a, &self->a_held, error));
    TRY(load(self, io, &self->b, &self->b_held, error));
    finish_step(self, READING, bytes_held(self, &self->a_held) + bytes_held(self, &self->b_held));

    start_step(self, MULTIPLYING);
    multiply(self);
    finish_step(self, MULTIPLYING, 0);

    start_step(self, WRITING);
    submatrix c = submatrix_whole(&self->c_held, &self->grid);
    TRY(joint_write(&self->ranks, &c, &self->c, error));
    finish_step(self, WRITING, bytes_held(self, &self->c_held));
    return COVEY_OK;
}

static covey_status take_part(participant *self, cursor *setup, covey_error *error)
{
    lockstep *ranks = &self->ranks;
    size_t threads = cursor_u64(setup);
    counter_choice counted = {0};
    cursor_copy(setup, &counted, sizeof counted);
    counters_start_software(&self->watch.counters, &counted);
    TRY(lockstep_begin(ranks, self->context, error));
    TRY(lockstep_agree(ranks, open_files(self, setup, error), error));
    self->threads = threads ? threads : self->context->cores;
    lockstep_use_threads(ranks, self->threads);
    self->grid = grid_create(ranks->communicator,
                             grid_best_rows(ranks->size, self->c.columns, self->c.rows));
    covey_status status = work_on_grid(self, error);
    grid_release(&self->grid);
    return status;
}

static covey_status serve(void *context, cursor setup, buffer *reply, covey_error *error)
{
    participant self = {.context = context, .watch = stopwatch_open(context)};
    self.reply.outcome.status = take_part(&self, &setup, &self.reply.outcome);
    lockstep_end(&self.ranks);
    stopwatch_close(&self.watch);
    arena_release(&self.memory);
    matrix_close(&self.a);
    matrix_close(&self.b);
    matrix_writer_close(&self.c);
    buffer_put(reply, &self.reply, 1, sizeof self.reply);
    return buffer_status(reply, error);
}

const stage_kind file_product_stage = {"scalapack", serve, NULL, NULL};

static covey_status read_replies(coordinator *root, file_product_report *report, covey_error *error)
{
    double all_loaded = 0, all_multiplied = 0, machine_seconds = 0;
    for (int rank = 0; rank < root->context->size; rank++) {
        rank_reply reply;
        cursor in = cursor_over(&root->workers[rank].reply);
        cursor_copy(&in, &reply, sizeof reply);
        if (reply.outcome.status != COVEY_OK)
            return FAIL(error, reply.outcome.status, "%s", reply.outcome.message);
        for (int step = 0; step < STEP_COUNT; step++)
            logbook_add(&root->log, reply.steps[step]);
        *report = reply.report;
        all_loaded = fmax(all_loaded, reply.steps[READING].end);
        all_multiplied = fmax(all_multiplied, reply.steps[MULTIPLYING].end);
        machine_seconds += reply.steps[WRITING].end - reply.steps[READING].start;
    }
    report->multiply_seconds = all_multiplied - all_loaded;
    report->machine_seconds = machine_seconds;
    return COVEY_OK;
}

static covey_status set_up_ranks(coordinator *root, const file_product *product, buffer *setup,
                                 covey_error *error)
{
    buffer_put_u64(setup, root->threads_wanted);
    buffer_put(setup, &root->record.counters, 1, sizeof root->record.counters);
    TRY(matrix_share(product->a, product->scratch_stem, ".a.scratch", setup, error));
    TRY(matrix_share(product->b, product->scratch_stem, ".b.scratch", setup, error));
    matrix_writer_share(product->c, setup);
    TRY(buffer_status(setup, error));
    return coordinator_set_up_together(root, &file_product_stage, setup, error);
}

covey_status file_product_lead(coordinator *root, const file_product *product,
                               file_product_report *report, covey_error *error)
{
    buffer setup = {0};
    covey_status status = set_up_ranks(root, product, &setup, error);
    buffer_release(&setup);
    return status == COVEY_OK ? read_replies(root, report, error) : status;
}
