#include "tests/support/dense_table.h"

#include "src/base/random.h"
#include "tests/support/frames.h"

#include <stdlib.h>

static const size_t level_counts[DENSE_TABLE_WIDTH] = {[FEW_LEVELS] = 3, [MANY_LEVELS] = 20};

static double draw_row(random_stream *random, size_t row, double *cells)
{
    double seconds = (double)random_below(random, 8);
    cells[STRONG_NUMBER] = random_normal(random);
    cells[FEW_LEVELS] = (double)random_below(random, level_counts[FEW_LEVELS]);
    cells[GAPPY_NUMBER] = row % 7 == 2 ? NAN : random_normal(random);
    cells[MANY_LEVELS] =
        row % 11 == 3 ? NAN : (double)random_below(random, level_counts[MANY_LEVELS]);
    cells[UNIX_TIME] = 1.7e9 + seconds;
    cells[IDLE_NUMBER] = random_normal(random);
    return 0.8 * cells[STRONG_NUMBER] + (cells[FEW_LEVELS] == 1 ? 0.4 : -0.2) +
           (isnan(cells[GAPPY_NUMBER]) ? 0.6 : 0.2 * cells[GAPPY_NUMBER]) +
           (cells[MANY_LEVELS] < 10 ? 0.25 : -0.25) + 0.15 * (seconds - 3.5);
}

dense_table dense_table_create(arena *memory, size_t rows, size_t class_count)
{
    dense_table table = {.posed.goal = objective_for(class_count),
                         .cells = ARENA_ARRAY(memory, double, rows *DENSE_TABLE_WIDTH),
                         .targets = ARENA_ARRAY(memory, float, rows),
                         .weights = ARENA_ARRAY(memory, float, rows),
                         .all_rows = ARENA_ARRAY(memory, uint32_t, rows)};
    if (memory->failed)
        abort();
    random_stream random = {rows};
    for (uint32_t r = 0; r < rows; r++) {
        double score = draw_row(&random, r, table.cells + r * DENSE_TABLE_WIDTH);
        double band = floor((double)class_count / (1 + exp(-2 * score)));
        table.targets[r] = (float)(class_count > 0 ? band : score);
        table.weights[r] = (float)(0.5 + random_uniform(&random));
        table.all_rows[r] = r;
    }
    frame made = test_frame(memory, table.cells, rows, DENSE_TABLE_WIDTH, level_counts,
                            &table.posed.features);
    made.values = table.cells;
    table.shard = (labelled_frame){made, table.targets, table.weights};
    return table;
}
