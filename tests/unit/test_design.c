#include "ensembles/folds.h"
#include "src/base/sizes.h"
#include "src/table/read/prepare.h"
#include "tests/support/designs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static design_fixture fixture;

static const training_design *make(const char *csv, size_t shard_rows, design_request request)
{
    if (fixture_design(&fixture, csv, shard_rows, request) != COVEY_OK)
        fail_msg("%s", fixture.error.message);
    return &fixture.design;
}

static shard_labels labels_of(const training_design *design, const prepared_table *table,
                              size_t shard)
{
    shard_labels labels;
    assert_int_equal(labels_read(design, table, shard, "", &fixture.design.memory, &labels, NULL),
                     COVEY_OK);
    return labels;
}

/* Has the columns x, the row's number; g, a tenth of that; and y, x modulo `period`. */
static char *counting_table(size_t rows, size_t period, arena *memory)
{
    char *csv = ARENA_ARRAY(memory, char, 32 * (rows + 1)), *end = stpcpy(csv, "x,g,y\n");
    for (size_t row = 0; row < rows; row++)
        end += sprintf(end, "%zu.5,%zu,%zu\n", row, row / 10, row % period);
    return csv;
}

static void an_objective_is_chosen_by_name_and_stored(void **state)
{
    (void)state;
    static const char amounts[] = "x,y\n5,1.5\n3,2.5\n4,7.5\n";
    const training_design *design =
        make(amounts, 100, (design_request){.objective = "asymmetric:3"});
    json_t *stored = target_to_json(&design->target);
    target_encoding read;
    assert_true(target_from_json(stored, &fixture.design.memory, &read));
    assert_string_equal(read.goal.kind->name, "asymmetric");
    assert_true(read.goal.parameter == 3);
    json_object_set_new(stored, "objective", json_integer(7));
    assert_false(target_from_json(stored, &fixture.design.memory, &read));
    json_decref(stored);
    fixture_release(&fixture);
}

static void the_task_follows_the_values(void **state)
{
    (void)state;
    const struct {
        const char *csv;
        task_choice task;
        const char *classes;
    } cases[] = {
        {"x,y\n5,no\n3,yes\n4,yes\n", TASK_INFER, "no yes "},
        {"x,y\n5,a\n3,A\n4,a\n", TASK_INFER, "A a "},
        {"x,y\n5,1\n3,1.0\n4,-0.5\n", TASK_INFER, "-0.5 1 "},
        {"x,y\n5,1 h\n3,2 h\n4,3 h\n5,1 h\n3,2 h\n4,3 h\n", TASK_INFER, ""},
        {"x,y\n5,10\n3,9\n4,2.5\n5,10\n3,9\n4,2.5\n", TASK_INFER, ""},
        {"x,y\n5,10\n3,9\n4,2\n", TASK_INFER, ""},
        {"x,y\n5,10\n3,9\n4,2\n", TASK_CLASSIFY, "2 9 10 "},
        {"x,y\n5,0\n3,1\n4,1\n", TASK_REGRESS, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const target_encoding *target =
            &make(cases[i].csv, 100, (design_request){.task = cases[i].task})->target;
        char classes[64] = "", *end = classes;
        for (size_t k = 0; k < target->class_count; k++)
            end += sprintf(end, "%s ", target->labels[k]);
        assert_string_equal(classes, cases[i].classes);
        fixture_release(&fixture);
    }
}

static void unusable_input_is_refused_with_its_cause(void **state)
{
    (void)state;
    arena memory = {0};
    const struct {
        const char *csv;
        design_request request;
        const char *cause;
    } cases[] = {
        {"x,y\n5,a\n3,a\n", {0}, "\"a\" in every usable row"},
        {"x,y\n5,a\n3,b\n", {.task = TASK_REGRESS}, "holds text"},
        {"x,y\n5,10\n3,9\n4,2\n5,10\n3,9\n4,2\n", {0}, "Pass --task regress if"},
        {"x,y\n1,EU\n2,AS\n3,NA\n4,NA\n5,NA\n6,NA\n7,NA\n", {0}, "is \"NA\" in 5 rows"},
        {"x,y\n5,a\n3,b\n", {.objective = "squared"}, "no loss \"squared\""},
        {"x,y\n5,Yes\n3,no\n4,yes\n", {0}, "both \"Yes\" and \"yes\""},
        {"x,g,y\n5,,1\n3,,2\n", {.group = "g"}, "--group needs a column with values"},
        {"x,y\n5,\n3,\n", {0}, "no row has a value"},
        {"x,y\n5,1\n3,inf\n", {0}, "data row 2"},
        {"x,y\n5,1\n5,2\n", {0}, "no column to predict"},
        {"x,y\n5,1\n3,2\n", {.target = "z"}, "\"z\""},
        {"x,y\n5,1\n3,2\n", {.group = "y"}, "both --target and --group"},
        {"x,w,y\n5,1,1\n3,-1,2\n", {.weight = "w"}, "data row 2: the weight \"w\" is -1"},
        {"x,w,y\n5,,1\n3,1,2\n", {.weight = "w"}, "data row 1: the weight \"w\" is missing"},
        {"x,w,y\n5,1,1\n3,inf,2\n", {.weight = "w"}, "data row 2"},
        {"x,w,y\n5,a,1\n3,b,2\n", {.weight = "w"}, "column of numbers"},
        {counting_table(CLASS_LIMIT + 1, 2000, &memory), {.task = TASK_CLASSIFY}, "limit"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(fixture_design(&fixture, cases[i].csv, 100, cases[i].request),
                         COVEY_BAD_INPUT);
        if (!strstr(fixture.error.message, cases[i].cause))
            fail_msg("\"%s\" lacks \"%s\"", fixture.error.message, cases[i].cause);
        fixture_release(&fixture);
    }
    arena_release(&memory);
}

static void rows_are_standardised_weighted_or_skipped(void **state)
{
    (void)state;
    const training_design *design = make(
        "same,w,x,y,spare\n7,30,5,1700000000,1\n7,10,3,1700000004,2\n7,0,4,9,4\n7,,6,,3\n", 100,
        (design_request){
            .weight = "w", .task = TASK_REGRESS, .ignore = {(const char *[]){"spare"}, 1}});
    assert_int_equal(design->posed.features.count, 1);
    assert_int_equal(design->position[0], 2);
    assert_true(design->rows == 2 && design->target.mean == 1700000001);
    shard_labels labels = labels_of(design, &fixture.table, 0);
    assert_int_equal(labels.usable_rows, 2);
    assert_memory_equal(labels.weights, ((float[]){1.5F, 0.5F, 0, 0}), 4 * sizeof(float));
    assert_float_equal(labels.targets[0], -1 / sqrt(3), 1e-6);
    assert_float_equal(labels.targets[1], sqrt(3), 1e-6);
    assert_non_null(strstr(fixture.notes, "no target: 1"));
    assert_non_null(strstr(fixture.notes, "weight is 0: 1"));
    assert_non_null(strstr(fixture.notes, "\"same\" is left out"));
    assert_null(strstr(fixture.notes, "spare"));
    fixture_release(&fixture);
}

static void a_design_survives_its_journey_and_a_cut_one_is_refused(void **state)
{
    (void)state;
    const training_design *design = make("x,y\n5,b\n3,a\n4,c\n6,c\n", 100, (design_request){0});
    buffer sent = {0}, again = {0};
    design_write(design, &sent);
    for (size_t size = 0; size <= sent.size; size++) {
        training_design copy;
        cursor in = {sent.data, size, false};
        covey_status status = design_read(&copy, &fixture.table, &in, NULL);
        assert_int_equal(status == COVEY_OK, size == sent.size);
        if (status == COVEY_OK) {
            design_write(&copy, &again);
            assert_memory_equal(labels_of(&copy, &fixture.table, 0).targets,
                                ((float[]){1, 0, 2, 2}), 4 * sizeof(float));
        }
        design_release(&copy);
    }
    assert_int_equal(again.size, sent.size);
    assert_memory_equal(again.data, sent.data, sent.size);
    buffer_release(&sent);
    buffer_release(&again);
    fixture_release(&fixture);
}

static void a_validation_table_skips_unseen_classes(void **state)
{
    (void)state;
    const training_design *design = make("x,y\n5,b\n3,a\n4,b\n", 100, (design_request){0});
    design_fixture valid = {.prepared = fixture_scratch_file()};
    fixture_open(&valid, "y,x\nc,1\nb,2\na,3\n");
    bool needed[2] = {0};
    design_mark_needed(design, (column[2]){0}, needed);
    assert_int_equal(table_prepare_like(valid.source, &(read_options){0}, &fixture.table.columns,
                                        needed, &valid.prepared, NULL),
                     COVEY_OK);
    assert_int_equal(prepared_open(&valid.table, valid.prepared.path, NULL), COVEY_OK);
    shard_labels labels = labels_of(design, &valid.table, 0);
    assert_memory_equal(labels.weights, ((float[]){0, 1, 1}), 3 * sizeof(float));
    assert_memory_equal(labels.targets, ((float[]){0, 1, 0}), 3 * sizeof(float));
    fixture_release(&valid);
    fixture_release(&fixture);
}

static void the_global_hold_out_keeps_groups_whole_across_shards(void **state)
{
    (void)state;
    enum { ROWS = 5000 };
    arena memory = {0};
    const training_design *design =
        make(counting_table(ROWS, 3, &memory), 700,
             (design_request){.group = "g", .task = TASK_CLASSIFY, .seed = 4});
    const prepared_table *table = &fixture.table;
    buffer chosen = {0};
    assert_int_equal(folds_list_hold_out(design, table, "", &chosen, NULL), COVEY_OK);
    assert_in_range(BUFFER_COUNT(&chosen, shard_row), 300, 700);
    size_t listed[ROWS / 10] = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&chosen, shard_row); i++) {
        shard_row place = BUFFER_ITEMS(&chosen, shard_row)[i];
        listed[prepared_input_row(table, place.shard, place.row) / 10]++;
    }
    for (size_t shard = 0; shard < table->shard_count; shard++) {
        shard_labels labels = labels_of(design, table, shard);
        fold_plan plan;
        assert_int_equal(folds_around_hold_out(design, &labels, &memory, &plan, NULL), COVEY_OK);
        for (size_t row = 0; row < labels.rows; row++)
            assert_int_equal(listed[prepared_input_row(table, shard, row) / 10],
                             plan.fold[row] == 0 ? 10 : 0);
    }
    buffer_release(&chosen);
    arena_release(&memory);
    fixture_release(&fixture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_objective_is_chosen_by_name_and_stored),
        cmocka_unit_test(the_task_follows_the_values),
        cmocka_unit_test(unusable_input_is_refused_with_its_cause),
        cmocka_unit_test(rows_are_standardised_weighted_or_skipped),
        cmocka_unit_test(a_design_survives_its_journey_and_a_cut_one_is_refused),
        cmocka_unit_test(a_validation_table_skips_unseen_classes),
        cmocka_unit_test(the_global_hold_out_keeps_groups_whole_across_shards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
