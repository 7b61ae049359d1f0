#include "coding/product/tiling.h"

#include "coding/product/share.h"
#include "src/base/sizes.h"

#include <math.h>

enum { TASKS_PER_THREAD = 12 };

/* Limits on a block of a panel. */
enum { SHORTEST_SIDE = 64, LONGEST_SIDE = 4096, MOST_NUMBERS = 1 << 21 };
static const double FEWEST_MULTIPLICATIONS = 1 << 22;

/* Blocks are wider than tall, since the output is written by rows, and flushed band by band. */
static const double WIDTH_PER_HEIGHT = 3;

/* A rank's part of the results of the open panels, and likewise of a band, which waits until it is
 * whole. Then a panel's shares, which one rank gathers. */
static const double WINDOW_BYTES = 256 << 20, BAND_BYTES = 256 << 20, PANEL_BYTES = 128 << 20;

/* A panel with whole rows is stored by the rank that has it, but makes flat blocks, for which GEMM
 * packs B more often. That costs less than sending, up to this many inner indices for each row. */
static const double DEPTH_PER_FLAT_ROW = 8;

/* The last panels are halved this many times, so that the ranks finish close together. */
enum { TAPER_STEPS = 2 };

/* Encoding costs more than a plain share does, so the ranks take up to this many turns at it. */
enum { MOST_TURNS = 4 };

tiling_request tiling_request_for(product_shape shape, code_scheme scheme, size_t threads_per_rank)
{
    tiling_request request = {.shape = shape,
                              .scheme = scheme,
                              .ranks = scheme.shares,
                              .threads = scheme.shares * threads_per_rank};
    if (scheme.kind == &code_none) {
        request.fewest = scheme.split;
        request.scheme.split = (code_split){1, 1, 1};
    }
    return request;
}

static size_t turn_step(const tiling_request *request)
{
    return code_mixes(request->scheme.kind) ? split_products(request->scheme.split) - 1 : 0;
}

size_t tiling_turns(const tiling_request *request)
{
    size_t step = turn_step(request);
    return step > 0 ? size_min(divide_up(request->ranks - 1, step), MOST_TURNS) : 1;
}

static product_rules rules_of_code(const tiling_request *request)
{
    const code_scheme *scheme = &request->scheme;
    product_rules rules = {.ranks = request->ranks};
    if (turn_step(request) > 0) {
        rules.shares = request->ranks;
        rules.needed = code_results_needed(scheme->kind, scheme->split, request->ranks);
    } else {
        rules.shares = rules.needed = split_products(scheme->split);
    }
    return rules;
}

static double numbers_in_block(const tiling_request *request)
{
    size_t needed = rules_of_code(request).needed, at_once = divide_up(request->threads, needed);
    product_shape whole = code_block_shape(request->scheme.split, request->shape);
    size_t panels = request->threads > 1 ? TASKS_PER_THREAD * at_once : 1;
    double balanced = (double)whole.rows * (double)whole.columns / (double)panels;
    double affordable =
        fmin(WINDOW_BYTES * (double)request->ranks / (double)(2 * at_once), PANEL_BYTES) /
        (double)(needed * sizeof(double));
    return fmin(fmax(balanced, FEWEST_MULTIPLICATIONS / (double)whole.inner),
                fmin(affordable, MOST_NUMBERS));
}

/* The side of a panel of `blocks` blocks of about `side`, such that `total` is cut evenly. */
static size_t panel_side(size_t total, size_t blocks, double side, size_t fewest)
{
    size_t wanted = blocks * size_clamp((size_t)side, SHORTEST_SIDE, LONGEST_SIDE);
    size_t count = size_max(divide_up(total, wanted), fewest);
    size_t even = count > 1 ? divide_up(total, count) : total;
    return size_min(round_up(even, blocks > 1 ? 2 * blocks : 1), total);
}

static bool is_flat(const tiling_request *request, double numbers)
{
    product_shape block = code_block_shape(request->scheme.split, request->shape);
    double height = numbers / (double)block.columns;
    return request->fewest.n <= 1 && height >= SHORTEST_SIDE / 4.0 &&
           (double)block.inner <= DEPTH_PER_FLAT_ROW * fmax(height, SHORTEST_SIDE);
}

matrix_block tiling_usual_panel(const tiling_request *request)
{
    double numbers = numbers_in_block(request);
    product_shape shape = request->shape;
    code_split split = request->scheme.split;
    double widest = (double)divide_up(shape.columns, split.n);
    double band_row = (double)(split.m * shape.columns * sizeof(double));
    double height =
        fmin(sqrt(numbers / WIDTH_PER_HEIGHT), BAND_BYTES * (double)request->ranks / band_row);
    height = is_flat(request, numbers) ? numbers / widest : fmax(height, numbers / widest);
    size_t turns = size_min(tiling_turns(request), shape.rows / (split.m * SHORTEST_SIDE));
    size_t rows = panel_side(shape.rows, split.m, height, size_max(request->fewest.m, turns));
    if (is_flat(request, numbers))
        return (matrix_block){0, 0, rows, shape.columns};
    double width = numbers / (double)divide_up(rows, split.m);
    return (matrix_block){0, 0, rows, panel_side(shape.columns, split.n, width, request->fewest.n)};
}

static size_t lay_grid(product_shape shape, matrix_block usual, matrix_block *panels)
{
    size_t count = 0;
    for (size_t row = 0; row < shape.rows; row += usual.rows)
        for (size_t column = 0; column < shape.columns; column += usual.columns)
            panels[count++] = (matrix_block){row, column, size_min(usual.rows, shape.rows - row),
                                             size_min(usual.columns, shape.columns - column)};
    return count;
}

/* Halves the last `last` panels, unless one is too narrow, and returns the new count. */
static size_t taper(matrix_block *panels, size_t count, size_t last, size_t blocks_across)
{
    last = size_min(last, count);
    matrix_block *tail = panels + count - last;
    for (size_t i = 0; i < last; i++)
        if (tail[i].columns < 2 * blocks_across * SHORTEST_SIDE)
            return count;
    for (size_t i = last; i-- > 0;) {
        matrix_block left = tail[i], right = tail[i];
        left.columns = round_up(left.columns / 2, 2 * blocks_across);
        right.column += left.columns;
        right.columns -= left.columns;
        tail[2 * i] = left;
        tail[2 * i + 1] = right;
    }
    return count + last;
}

covey_status tiling_create(const tiling_request *request, arena *memory, tiling *made,
                           covey_error *error)
{
    product_rules rules = rules_of_code(request);
    size_t at_once = divide_up(request->threads, rules.needed);
    double numbers = numbers_in_block(request);
    matrix_block usual = tiling_usual_panel(request);
    size_t bands = divide_up(request->shape.rows, usual.rows);
    size_t room = bands * divide_up(request->shape.columns, usual.columns) + TAPER_STEPS * at_once;
    matrix_block *panels = ARENA_ARRAY(memory, matrix_block, room);
    double *work = ARENA_ARRAY(memory, double, room);
    size_t *turns = ARENA_ARRAY(memory, size_t, room);
    if (memory->failed)
        return NO_MEMORY(error);

    rules.panels = lay_grid(request->shape, usual, panels);
    for (int step = 0; step < TAPER_STEPS && request->threads > 1 && !is_flat(request, numbers);
         step++)
        rules.panels = taper(panels, rules.panels, at_once, request->scheme.split.n);
    for (size_t i = 0; i < rules.panels; i++) {
        work[i] = (double)panels[i].rows * (double)panels[i].columns;
        turns[i] = panels[i].row / usual.rows * tiling_turns(request) / bands * turn_step(request);
    }
    size_t affordable = (size_t)(WINDOW_BYTES * (double)request->ranks /
                                 (numbers * (double)(rules.needed * sizeof(double))));
    rules.window = size_min(size_clamp(affordable, 2 * at_once, 16 * at_once), rules.panels);
    rules.work = work;
    rules.turns = turns;
    *made = (tiling){panels, rules};
    return COVEY_OK;
}
