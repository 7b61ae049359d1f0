#include "ensembles/inference.h"
#include "ensembles/labels.h"
#include "ensembles/spec.h"
#include "src/base/json.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "tests/support/designs.h"
#include "tests/support/frames.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROWS = 300, FEATURES = 2, MEMBERS = 3, FOLDS = 2, CLASSES = 3 };

/* A small ensemble, and each member's mean outputs as the learners themselves give them. */
typedef struct {
    design_fixture fixture;
    arena memory;
    double cells[ROWS * FEATURES], truths[ROWS];
    labelled_frame shard;
    trained_member members[MEMBERS + 1];
    double outputs[MEMBERS + 1][ROWS * CLASSES];
    covey_model *model;
} ensemble;

static ensemble made;
static const char *wanted_objective;
static const chunk all_rows = {0, ROWS, FEATURES, made.cells, NULL};
static const double member_weights[MEMBERS] = {0.5, 0.2, 0.3};

static void make_table(size_t class_count)
{
    char *csv = ARENA_ARRAY(&made.memory, char, 64 * ROWS), *end = stpcpy(csv, "noise,y,signal\n");
    random_stream random = {5};
    for (size_t row = 0; row < ROWS; row++) {
        double *cells = &made.cells[row * FEATURES];
        cells[0] = (double)random_below(&random, 50) / 4;
        cells[1] = (double)random_below(&random, 60) / 4;
        made.truths[row] =
            class_count ? floor(cells[1] / 15 * (double)class_count) : 1e6 + cells[1];
        end += sprintf(end, "%g,%s%.10g,%g\n", cells[0], class_count == CLASSES ? "c" : "",
                       made.truths[row], cells[1]);
    }
    assert_int_equal(
        fixture_design(&made.fixture, csv, ROWS, (design_request){.objective = wanted_objective}),
        COVEY_OK);
    const training_design *design = &made.fixture.design;
    shard_labels labels;
    assert_int_equal(labels_read(design, &made.fixture.table, 0, "", &made.memory, &labels, NULL),
                     COVEY_OK);
    made.shard = labels_attach(design, &made.fixture.table, 0, &labels);
}

static void train(size_t index, const char *text, const problem *posed, labelled_frame shard)
{
    member_spec spec;
    assert_int_equal(spec_parse(text, &spec, NULL), COVEY_OK);
    cursor *fitted = ARENA_ARRAY(&made.memory, cursor, FOLDS);
    double *importance = NULL;
    for (uint32_t fold = 0; fold < FOLDS; fold++) {
        uint32_t chosen[ROWS / FOLDS];
        for (uint32_t i = 0; i < COUNT_OF(chosen); i++)
            chosen[i] = i * FOLDS + fold;
        buffer bytes = {0};
        importance = ARENA_ARRAY(&made.memory, double, posed->features.count);
        fit_request request = {.posed = posed,
                               .settings = spec.settings,
                               .seed = fold,
                               .shard = shard,
                               .chosen = chosen,
                               .chosen_count = COUNT_OF(chosen),
                               .threads = 1};
        assert_int_equal(spec.kind->fit(&request, &(fit_result){&bytes, importance, 0}, NULL),
                         COVEY_OK);
        fitted[fold] = (cursor){arena_copy(&made.memory, bytes.data, bytes.size, 1), bytes.size, 0};
        buffer_release(&bytes);
        const void *loaded;
        float outputs[ROWS * CLASSES];
        assert_int_equal(spec.kind->load(posed, fitted[fold], &made.memory, &loaded), COVEY_OK);
        assert_int_equal(spec.kind->predict(loaded, &shard.rows, outputs, NULL), COVEY_OK);
        for (size_t i = 0; i < ROWS * posed->goal.width; i++)
            made.outputs[index][i] += (double)outputs[i] / FOLDS;
    }
    made.members[index] = (trained_member){text, 0, 0, 0, 0.25, FOLDS, fitted, importance, {0}};
}

static void build(size_t member_count, double temperature, const schema *stacked)
{
    model_parts parts = {&made.fixture.design,       made.members, member_count, temperature, 4,
                         .stacked_features = stacked};
    model_free(made.model);
    assert_int_equal(model_build(&parts, &made.model, NULL), COVEY_OK);
}

static void make_ensemble(size_t class_count, double temperature)
{
    const char *specs[MEMBERS] = {"gbt:trees=10,rate=0.4,min_leaf=5", "tree:depth=3", "linear"};
    make_table(class_count);
    for (size_t i = 0; i < MEMBERS; i++) {
        train(i, specs[i], &made.fixture.design.posed, made.shard);
        made.members[i].weight = member_weights[i];
    }
    build(MEMBERS, temperature, NULL);
}

static void release_ensemble(void)
{
    model_free(made.model);
    fixture_release(&made.fixture);
    arena_release(&made.memory);
    memset(&made, 0, sizeof made);
}

static double *predict(const covey_model *model)
{
    double *predictions = ARENA_ARRAY(&made.memory, double, (ROWS * CLASSES));
    size_t rows = 0;
    assert_int_equal(covey_model_predict(model, made.fixture.source, NULL, predictions,
                                         ROWS * inference_width(model), &rows, NULL),
                     COVEY_OK);
    assert_int_equal(rows, ROWS);
    return predictions;
}

static double blend(size_t output)
{
    double sum = 0;
    for (size_t i = 0; i < MEMBERS; i++)
        sum += member_weights[i] * made.outputs[i][output];
    return sum;
}

static void predictions_are_weighted_means_of_the_members(void **state)
{
    (void)state;
    make_ensemble(0, 1);
    const target_encoding *target = &made.fixture.design.target;
    const double *values = predict(made.model);
    for (size_t row = 0; row < ROWS; row++)
        assert_true(fabs(target->mean + target->deviation * blend(row) - values[row]) < 1e-6);
    release_ensemble();

    make_ensemble(2, 0.5);
    const double *pairs = predict(made.model);
    for (size_t row = 0; row < ROWS; row++) {
        double yes = blend(row) * blend(row), no = (1 - blend(row)) * (1 - blend(row));
        assert_true(fabs(pairs[2 * row] - no / (yes + no)) < 1e-6);
        assert_true(fabs(pairs[2 * row + 1] - yes / (yes + no)) < 1e-6);
    }
    release_ensemble();

    make_ensemble(CLASSES, 1);
    const double *probabilities = predict(made.model);
    for (size_t i = 0; i < ROWS * CLASSES; i++)
        assert_true(fabs(probabilities[i] - blend(i)) < 1e-6);
    assert_string_equal(covey_model_class_label(made.model, 2), "c2");
    assert_null(covey_model_class_label(made.model, 3));
    assert_int_equal(covey_model_predict(made.model, made.fixture.source, NULL, made.outputs[0],
                                         ROWS * CLASSES - 1, NULL, NULL),
                     COVEY_BAD_INPUT);
    release_ensemble();
}

static void add_member_to(size_t member, const frame *seen, int64_t *sums)
{
    float outputs[ROWS * CLASSES];
    for (size_t fold = 0;
         member < made.model->member_count && fold < made.model->members[member].fold_count;
         fold++) {
        assert_int_equal(
            fold_predict(made.model->members[member].loaded[fold], seen, outputs, NULL), COVEY_OK);
        inference_add_fold(made.model, member, outputs, ROWS, sums);
    }
}

static void any_division_of_the_members_gives_the_same_bits(void **state)
{
    (void)state;
    make_ensemble(CLASSES, 0.8);
    const double *whole = predict(made.model);
    frame seen;
    assert_int_equal(inference_frame(made.model, 0, &all_rows, NULL, &made.memory, &seen, NULL),
                     COVEY_OK);
    for (unsigned mask = 0; mask < 1 << MEMBERS; mask++) {
        int64_t sums[ROWS * CLASSES] = {0};
        for (unsigned side = 0; side < 2; side++)
            for (size_t i = 0; i < MEMBERS; i++)
                if ((mask >> i & 1) == side)
                    add_member_to(i, &seen, sums);
        double divided[ROWS * CLASSES];
        inference_finish(made.model, sums, ROWS, divided);
        assert_memory_equal(divided, whole, sizeof divided);
    }
    release_ensemble();
}

static buffer content_of(const file *stored)
{
    buffer bytes = {0};
    size_t size = file_size(stored);
    assert_int_equal(file_read(stored, 0, buffer_extend(&bytes, size, 1), size, NULL), COVEY_OK);
    return bytes;
}

/* Returns what the model predicts after it was saved and loaded. */
static const double *check_round_trip(void)
{
    file first = fixture_scratch_file(), second = fixture_scratch_file();
    covey_model *loaded;
    assert_int_equal(covey_model_save(made.model, first.path, NULL), COVEY_OK);
    assert_true(covey_is_model_file(first.path) && !covey_is_model_file(made.fixture.text.path));
    assert_int_equal(covey_model_load(first.path, &loaded, NULL), COVEY_OK);
    assert_int_equal(model_write(loaded, &second, NULL), COVEY_OK);
    file renamed = {0};
    assert_int_equal(file_open(&renamed, first.path, NULL), COVEY_OK);
    buffer before = content_of(&renamed), after = content_of(&second);
    assert_int_equal(before.size, after.size);
    assert_memory_equal(before.data, after.data, before.size);
    const double *predictions = predict(loaded);
    assert_memory_equal(predictions, predict(made.model), ROWS * CLASSES * sizeof(double));
    covey_model_free(loaded);
    buffer_release(&before);
    buffer_release(&after);
    file_release(&renamed);
    file_release(&first);
    file_release(&second);
    return predictions;
}

static void a_saved_model_comes_back_bit_for_bit(void **state)
{
    (void)state;
    for (size_t class_count = 0; class_count <= CLASSES; class_count += 1 + (class_count == 0)) {
        make_ensemble(class_count, class_count ? 0.7 : 1);
        check_round_trip();
        release_ensemble();
    }
}

static void a_chosen_objective_is_learned_by_and_saved(void **state)
{
    (void)state;
    double means[2] = {0};
    for (size_t i = 0; i < COUNT_OF(means); i++) {
        wanted_objective = i == 0 ? NULL : "asymmetric:20";
        make_ensemble(0, 1);
        const double *values = check_round_trip();
        for (size_t row = 0; row < ROWS; row++)
            means[i] += values[row] / ROWS;
        assert_string_equal(made.model->levels[0].goal.kind->name,
                            i == 0 ? "squared" : "asymmetric");
        assert_true(made.model->target.goal.parameter == (i == 0 ? 0 : 20));
        release_ensemble();
    }
    wanted_objective = NULL;
    assert_true(means[1] > means[0] + 0.01);
}

static void a_second_level_sees_the_outputs_of_the_first(void **state)
{
    (void)state;
    enum { WIDTH = FEATURES + MEMBERS };
    make_ensemble(2, 1);
    double cells[ROWS][WIDTH];
    for (size_t row = 0; row < ROWS; row++)
        for (size_t i = 0; i < WIDTH; i++)
            cells[row][i] =
                i < FEATURES ? made.cells[row * FEATURES + i] : made.outputs[i - FEATURES][row];
    problem stacked = {.goal = objective_for(2)};
    labelled_frame shard = made.shard;
    shard.rows = test_frame(&made.memory, &cells[0][0], ROWS, WIDTH, NULL, &stacked.features);
    train(MEMBERS, "linear", &stacked, shard);
    made.members[MEMBERS].level = 1;
    made.members[MEMBERS].weight = 0.5;
    made.members[0].weight = 0;
    build(MEMBERS + 1, 1, &stacked.features);
    const double *pairs = check_round_trip();
    for (size_t row = 0; row < ROWS; row++) {
        double expected = blend(row) + 0.5 * (made.outputs[MEMBERS][row] - made.outputs[0][row]);
        assert_true(fabs(pairs[2 * row + 1] - expected) < 1e-6);
    }
    release_ensemble();
}

static void damage_is_refused_or_harmless(void **state)
{
    (void)state;
    make_ensemble(2, 1);
    const double *expected = predict(made.model);
    file stored = fixture_scratch_file();
    assert_int_equal(model_write(made.model, &stored, NULL), COVEY_OK);
    buffer bytes = content_of(&stored);
    random_stream random = {6};
    size_t refused = 0;
    for (size_t trial = 0; trial < 300; trial++) {
        size_t place = random_below(&random, bytes.size);
        uint8_t flipped = bytes.data[place] ^ (uint8_t)(1 << trial % 8);
        assert_int_equal(file_write(&stored, 0, bytes.data, bytes.size, NULL), COVEY_OK);
        assert_int_equal(trial % 10 == 0 ? ftruncate(stored.descriptor, (off_t)place)
                                         : (int)file_write(&stored, place, &flipped, 1, NULL),
                         0);
        covey_model *loaded;
        covey_status status = model_read(stored.path, &loaded, NULL);
        if (status == COVEY_OK)
            assert_memory_equal(predict(loaded), expected, ROWS * 2 * sizeof *expected);
        refused += status == COVEY_BAD_INPUT;
        model_free(loaded);
    }
    assert_true(refused > 150);
    buffer_release(&bytes);
    file_release(&stored);
    release_ensemble();
}

/* Such files have good checksums, so only validation can catch them. */
static void inconsistent_models_are_refused(void **state)
{
    (void)state;
    make_ensemble(2, 1);
    file stored = fixture_scratch_file();
    for (size_t fault = 0; fault < 7; fault++) {
        covey_model faulty = *made.model, *loaded;
        model_member members[MEMBERS];
        faulty.members = memcpy(members, faulty.members, sizeof members);
        members[0].weight += fault == 0;
        members[0].fold_count += fault == 1;
        members[0].fold_count -= fault == 2;
        members[2].level += fault == 3;
        members[0].kind = fault == 4 ? learner_kind_named("linear") : members[0].kind;
        faulty.temperature *= fault != 5;
        faulty.target.class_count -= fault == 6;
        assert_int_equal(model_write(&faulty, &stored, NULL), COVEY_OK);
        covey_error error;
        assert_int_equal(model_read(stored.path, &loaded, &error), COVEY_BAD_INPUT);
        assert_non_null(strstr(error.message, "is damaged"));
    }
    file_release(&stored);
    release_ensemble();
}

static json_t *parse(char *text)
{
    json_t *parsed = json_loads(text, 0, NULL);
    covey_free(text);
    assert_non_null(parsed);
    return parsed;
}

static void the_description_is_in_the_units_of_the_target(void **state)
{
    (void)state;
    make_ensemble(0, 1);
    made.members[0].weight += made.members[1].weight;
    made.members[1] = (trained_member){.spec = "tree"};
    build(MEMBERS, 1, NULL);
    char *text;
    assert_int_equal(covey_model_describe(made.model, &text, NULL), COVEY_OK);
    json_t *description = parse(text);
    const char *task, *kind, *feature;
    double score, weight, importance;
    assert_int_equal(json_unpack(description, "{ss sF s[{sF} {ss}!] s[{} {ss sF}!]}", "task", &task,
                                 "score", &score, "members", "weight", &weight, "kind", &kind,
                                 "features", "name", &feature, "importance", &importance),
                     0);
    assert_string_equal(task, "regression");
    assert_string_equal(kind, "linear");
    assert_string_equal(feature, "signal");
    assert_true(score == 2 * made.fixture.design.target.deviation);
    assert_true(weight == 0.7 && importance > 0.9);
    json_decref(description);
    release_ensemble();
}

/* NaN if the table is refused. */
static double evaluate(const char *csv, const char *metric)
{
    design_fixture other = {0};
    fixture_open(&other, csv);
    char *text;
    covey_status status = covey_model_evaluate(made.model, other.source, NULL, &text, NULL);
    fixture_release(&other);
    json_t *scores = status == COVEY_OK ? parse(text) : NULL;
    double score = json_number_or_nan(json_object_get(scores, metric));
    json_decref(scores);
    return score;
}

static void evaluation_matches_labels_by_value_and_columns_by_name(void **state)
{
    (void)state;
    make_ensemble(2, 1);
    const char *mixed = "signal,noise,y\n1,1,0.0\n14,1,1.00\n14,1,0\n1,1,7\n1,1,\n";
    assert_true(evaluate(mixed, "rows") == 4 && evaluate(mixed, "accuracy") == 0.5);
    assert_true(isnan(evaluate("signal,noise\n1,1\n", "rows")));
    release_ensemble();
    make_ensemble(CLASSES, 1);
    assert_true(evaluate("signal,noise,y\n14,1,c2\n1,1,c0\n7,1,c1\n7,1,c9\n", "accuracy") == 0.75);
    assert_true(isnan(evaluate("signal,noise,y\n14,1,other\n", "rows")));
    release_ensemble();
    make_ensemble(0, 1);
    assert_float_equal(evaluate("signal,noise,y\n7,1,1000107\n", "mae"), 100, 0.5);
    release_ensemble();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(predictions_are_weighted_means_of_the_members),
        cmocka_unit_test(any_division_of_the_members_gives_the_same_bits),
        cmocka_unit_test(a_saved_model_comes_back_bit_for_bit),
        cmocka_unit_test(a_chosen_objective_is_learned_by_and_saved),
        cmocka_unit_test(a_second_level_sees_the_outputs_of_the_first),
        cmocka_unit_test(damage_is_refused_or_harmless),
        cmocka_unit_test(inconsistent_models_are_refused),
        cmocka_unit_test(the_description_is_in_the_units_of_the_target),
        cmocka_unit_test(evaluation_matches_labels_by_value_and_columns_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
