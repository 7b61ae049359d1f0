/* Outputs that a code has disturbed go back into the bins of the plain ones. */
#include "ensembles/dense/network.h"
#include "ensembles/inference.h"
#include "src/base/random.h"
#include "src/predict/coded/feed.h"
#include "src/table/binning.h"
#include "tests/support/dense_table.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 4 * 256 + 77, EDGES = 100 };

static const void *random_network(const problem *posed, arena *memory)
{
    network_shape *shape = ARENA_ARRAY(memory, network_shape, 1);
    assert_int_equal(network_shape_create(posed, &(layer_list){1, {256}}, 2, memory, shape, NULL),
                     COVEY_OK);
    float *parameters = ARENA_ARRAY(memory, float, shape->parameter_count);
    random_stream random = {7};
    for (size_t i = 0; i < shape->parameter_count; i++)
        parameters[i] = (float)(0.1 * random_normal(&random));
    return arena_copy(memory, &(network){shape, parameters}, 1, sizeof(network));
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Its edges are outputs themselves, of rows that are spread over all blocks. */
static column column_on(const double *outputs, size_t stride, arena *memory)
{
    double *edges = ARENA_ARRAY(memory, double, EDGES);
    for (size_t i = 0; i < EDGES; i++)
        edges[i] = outputs[i * (ROWS / EDGES) * stride];
    qsort(edges, EDGES, sizeof *edges, ascending);
    return (column){.kind = COLUMN_NUMBER, .edges = edges, .edge_count = EDGES};
}

static size_t count_other_bins(const column *columns, size_t width, const double *a,
                               const double *b)
{
    size_t count = 0;
    for (size_t k = 0; k < width; k++) {
        uint8_t bins[2][ROWS];
        column_bin_stored(&columns[k], a + k, CELL_F64, width, ROWS, bins[0]);
        column_bin_stored(&columns[k], b + k, CELL_F64, width, ROWS, bins[1]);
        for (size_t row = 0; row < ROWS; row++)
            count += bins[0][row] != bins[1][row];
    }
    return count;
}

static void settle_with(size_t class_count)
{
    arena memory = {0};
    dense_table table = dense_table_create(&memory, ROWS, class_count);
    size_t width = table.posed.goal.width;
    const void *loaded = random_network(&table.posed, &memory);
    float *outputs = ARENA_ARRAY(&memory, float, ROWS *width);
    assert_int_equal(learner_kind_named("mlp")->predict(loaded, &table.shard.rows, outputs, NULL),
                     COVEY_OK);
    double *plain = ARENA_ARRAY(&memory, double, ROWS *width);
    double *fed = ARENA_ARRAY(&memory, double, ROWS *width);
    for (size_t i = 0; i < ROWS * width; i++) {
        plain[i] = outputs[i];
        fed[i] = plain[i] * (1 + 2e-7);
    }

    column *columns = ARENA_ARRAY(&memory, column, DENSE_TABLE_WIDTH + width);
    column *fed_columns = columns + DENSE_TABLE_WIDTH;
    for (size_t k = 0; k < width; k++)
        fed_columns[k] = column_on(plain + k, width, &memory);
    const fitted_fold *fold = &(fitted_fold){
        .kind = learner_kind_named("mlp"), .view.posed = table.posed, .model = loaded};
    model_member member = {.kind = learner_kind_named("mlp"), .fold_count = 1, .loaded = &fold};
    covey_model model = {
        .levels = {table.posed, {{columns, DENSE_TABLE_WIDTH + width}, table.posed.goal}},
        .level_count = 2,
        .members = &member,
        .member_count = 1};

    assert_true(count_other_bins(fed_columns, width, plain, fed) > 0);
    assert_int_equal(feed_settle(&model, 0, &table.shard.rows, fed, NULL), COVEY_OK);
    assert_int_equal(count_other_bins(fed_columns, width, plain, fed), 0);
    for (size_t i = 0; i < EDGES; i++) {
        size_t cell = i * (ROWS / EDGES) * width;
        assert_memory_equal(fed + cell, plain + cell, width * sizeof *fed);
    }
    arena_release(&memory);
}

static void outputs_on_an_edge_get_their_plain_bits(void **state)
{
    (void)state;
    settle_with(0);
    settle_with(2);
    settle_with(5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(outputs_on_an_edge_get_their_plain_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
