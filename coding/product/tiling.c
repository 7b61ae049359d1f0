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

/* For the results that wait on the root. */
static const double WINDOW_BYTES = 1 << 30;

/* The last panels are halved this many times, so that the ranks finish close together. */
enum { TAPER_STEPS = 2 };

/* Encoding costs more than a plain share does, so the ranks take up to this many turns at it. */
enum { MOST_TURNS = 4 };

static size_t turn_step(const tiling_request *request)
{
    return code_mixes(request->scheme.kind) ? split_products(request->scheme.split) - 1 : 0;
}

static size_t turn_count(const tiling_request *request)
{
    size_t step = turn_step(request);
    return step > 0 ? size_min(divide_up(request->ranks - 1, step), MOST_TURNS) : 1;
}

static double numbers_in_block(const tiling_request *request, size_t needed, size_t at_once)
{
    product_shape whole = code_block_shape(request->scheme.split, request->shape);
    size_t panels = request->threads > 1 ? TASKS_PER_THREAD * at_once : 1;
    double balanced = (double)whole.rows * (double)whole.columns / (double)panels;
    double affordable = WINDOW_BYTES / (double)(4 * at_once * needed * sizeof(double));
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

static matrix_block usual_panel(const tiling_request *request, double numbers)
{
    product_shape shape = request->shape;
    code_split split = request->scheme.split;
    double widest = (double)divide_up(shape.columns, split.n);
    double height = fmax(sqrt(numbers / WIDTH_PER_HEIGHT), numbers / widest);
    size_t turns = size_min(turn_count(request), shape.rows / (split.m * SHORTEST_SIDE));
    size_t rows = panel_side(shape.rows, split.m, height, size_max(request->fewest.m, turns));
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

covey_status tiling_create(const tiling_request *request, arena *memory, tiling *made,
                           covey_error *error)
{
    product_rules rules = rules_of_code(request);
    size_t at_once = divide_up(request->threads, rules.needed);
    double numbers = numbers_in_block(request, rules.needed, at_once);
    matrix_block usual = usual_panel(request, numbers);
    size_t bands = divide_up(request->shape.rows, usual.rows);
    size_t room = bands * divide_up(request->shape.columns, usual.columns) + TAPER_STEPS * at_once;
    matrix_block *panels = ARENA_ARRAY(memory, matrix_block, room);
    double *work = ARENA_ARRAY(memory, double, room);
    size_t *turns = ARENA_ARRAY(memory, size_t, room);
    if (memory->failed)
        return NO_MEMORY(error);

    rules.panels = lay_grid(request->shape, usual, panels);
    for (int step = 0; step < TAPER_STEPS && request->threads > 1; step++)
        rules.panels = taper(panels, rules.panels, at_once, request->scheme.split.n);
    for (size_t i = 0; i < rules.panels; i++) {
        work[i] = (double)panels[i].rows * (double)panels[i].columns;
        turns[i] = panels[i].row / usual.rows * turn_count(request) / bands * turn_step(request);
    }
    size_t affordable =
        (size_t)(WINDOW_BYTES / (numbers * (double)(rules.needed * sizeof(double))));
    rules.window = size_min(size_clamp(affordable, 4 * at_once, 16 * at_once), rules.panels);
    rules.work = work;
    rules.turns = turns;
    *made = (tiling){panels, rules};
    return COVEY_OK;
}
