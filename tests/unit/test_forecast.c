#include "predictor/model/example.h"
#include "predictor/model/forecast.h"
#include "predictor/model/practice_table.h"
#include "predictor/model/shipped.h"
#include "src/base/sizes.h"
#include "tests/support/frames.h"
#include "tests/support/tree_trial.h"

#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROWS = 3000, RECORDS = 300 };

static member_spec parsed(const char *text)
{
    member_spec spec;
    assert_int_equal(spec_parse(text, &spec, NULL), COVEY_OK);
    return spec;
}

static void assert_within(double value, double truth, double factor)
{
    if (!(value <= truth * factor && value >= truth / factor))
        fail_msg("%g is not within a factor %g of %g", value, factor, truth);
}

/* Column 0 is a category of 4 even levels. Column 1 is a number, missing in every fifth row. The
 * class is the level's parity, or a coin's side. */
static table_traits traits_of_table(size_t rows, bool is_noise)
{
    static double values[ROWS][2];
    static float targets[ROWS], weights[ROWS];
    random_stream random = {1};
    for (size_t r = 0; r < rows; r++) {
        size_t level = random_below(&random, 4);
        values[r][0] = (double)level;
        values[r][1] = r % 5 ? random_uniform(&random) : NAN;
        targets[r] = (float)(is_noise ? random_below(&random, 2) : level % 2);
        weights[r] = 1;
    }
    arena memory = {0};
    problem posed = {.goal = objective_for(2)};
    labelled_frame shard = {
        test_frame(&memory, *values, rows, 2, (size_t[]){4, 0}, &posed.features), targets, weights};
    table_traits traits;
    assert_int_equal(traits_measure(&posed, &shard, &traits, NULL), COVEY_OK);
    arena_release(&memory);
    return traits;
}

static void traits_match_how_a_table_was_made(void **state)
{
    (void)state;
    table_traits easy = traits_of_table(ROWS, false), noise = traits_of_table(ROWS, true);
    assert_true(easy.values[TRAIT_FEATURES] == 2 && easy.values[TRAIT_CLASSES] == 2);
    assert_true(easy.values[TRAIT_CATEGORY_SHARE] == 0.5 && easy.values[TRAIT_MEAN_LEVELS] == 4);
    assert_within(easy.values[TRAIT_MISSING_SHARE], 0.1, 1.15);
    assert_within(easy.values[TRAIT_LABEL_ENTROPY], 1, 1.01);
    assert_true(easy.values[TRAIT_STUMP_GAIN] > 0.95 && noise.values[TRAIT_STUMP_GAIN] < 0.02);
    assert_true(easy.values[TRAIT_LANDMARK_ERROR] < 0.2 && noise.values[TRAIT_LANDMARK_ERROR] > 1);
    assert_true(easy.values[TRAIT_LANDMARK_LEAVES] < noise.values[TRAIT_LANDMARK_LEAVES]);
}

static void tiny_tables_have_finite_traits(void **state)
{
    (void)state;
    for (size_t rows = 1; rows < 24; rows++) {
        table_traits traits = traits_of_table(rows, true);
        for (size_t t = 0; t < TRAIT_COUNT; t++)
            assert_true(isfinite(traits.values[t]) && traits.values[t] >= 0);
    }
}

static void any_probe_gives_a_usable_speed(void **state)
{
    (void)state;
    const speed_probe probes[] = {probe_measure(), {NAN, -1}, {INFINITY, 1e-40F}};
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_within(probe_speed(&probes[i], learner_kind_named("mlp")), 1, 101);
    assert_within(probe_speed(&(speed_probe){0}, learner_kind_named("mlp")), 1, 1.0001);
    assert_within(probe_speed(&(speed_probe){2, 8}, learner_kind_named("gbt")), 2, 1.0001);
}

static void the_steps_are_those_that_a_fit_counts(void **state)
{
    (void)state;
    const char *members[] = {"tree", "forest:trees=3", "gbt:trees=5", "mlp:hidden=8,epochs=2"};
    tree_trial trial;
    tree_trial_make(&trial, 500, 5, 3, 1);
    time_model *model;
    assert_int_equal(time_model_load(NULL, NULL, &model, NULL), COVEY_OK);
    table_traits traits;
    assert_int_equal(traits_measure(&trial.posed, &trial.request.shard, &traits, NULL), COVEY_OK);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        member_spec spec = parsed(members[i]);
        task_control control = {0};
        buffer fitted = {0};
        fit_result result = {&fitted, (double[5]){0}, 0};
        trial.request.settings = spec.settings;
        trial.request.control = &control;
        assert_int_equal(spec.kind->fit(&trial.request, &result, NULL), COVEY_OK);
        fit_case fit = {&spec, {&trial.posed, 500, 500, 0, 0, 0}, &traits};
        task_estimate estimate = time_model_estimate(model, &fit);
        assert_true(estimate.steps == control.steps && estimate.rounds == result.rounds);
        assert_true(0 < estimate.low && estimate.low < estimate.seconds);
        assert_true(estimate.seconds < estimate.high && estimate.peak_bytes > 0);
        assert_ptr_equal(learner_kind_at(estimate.kind), spec.kind);
        buffer_release(&fitted);
    }
    time_model_free(model);
    arena_release(&trial.memory);
}

/* A made-up machine, twice as fast as the reference. Its pace has a trend and a step that the
 * analytic cost knows nothing of, and its fits stop sooner on fewer rows. */
static fit_record made_up_record(const member_spec *spec, random_stream *random)
{
    fit_record record = {.version = spec->kind->version, .speed = 2};
    memcpy(record.spec, spec->text, sizeof record.spec);
    record.shard_rows = record.chosen_rows = round(random_between(random, 1e3, 1e5));
    record.traits.values[TRAIT_MEAN_BINS] = (float)random_between(random, 4, 250);
    record.traits.values[TRAIT_TOP_BIN_SHARE] = (float)random_uniform(random);
    record.cost = (fit_cost){
        .rounds = 500, .may_stop_early = true, .round_seconds = 1e-7 * record.chosen_rows};
    record.rounds = round(sqrt(record.chosen_rows));
    double pace = pow(record.traits.values[TRAIT_MEAN_BINS], 0.3) *
                  (record.traits.values[TRAIT_TOP_BIN_SHARE] > 0.5 ? 3 : 1);
    record.seconds = pace * cost_seconds(&record.cost, record.rounds) / record.speed;
    return record;
}

static time_model *model_of(const fit_record *records, size_t count)
{
    time_model *model;
    assert_int_equal(time_model_make(records, count, count, &model, NULL), COVEY_OK);
    return model;
}

static fit_record *made_up_records(const member_spec *spec, random_stream *random)
{
    static fit_record records[RECORDS];
    for (size_t i = 0; i < RECORDS; i++)
        records[i] = made_up_record(spec, random);
    return records;
}

static void a_law_is_learned_and_the_interval_holds(void **state)
{
    (void)state;
    member_spec spec = parsed("gbt");
    random_stream random = {2};
    time_model *model = model_of(made_up_records(&spec, &random), RECORDS);
    size_t close = 0, held = 0;
    for (size_t i = 0; i < 200; i++) {
        fit_record unseen = made_up_record(&spec, &random);
        task_estimate estimate = time_model_estimate_record(model, &unseen, &spec);
        double truth = unseen.seconds * unseen.speed;
        assert_within(estimate.rounds, unseen.rounds, 1.1);
        close += fabs(estimate.seconds / truth - 1) < 0.15;
        held += estimate.low <= truth && truth <= estimate.high;
    }
    assert_in_range(close, 160, 200);
    assert_in_range(held, 180, 200);
    time_model_free(model);
}

static void a_repeated_case_gets_sharp(void **state)
{
    (void)state;
    member_spec spec = parsed("gbt");
    random_stream random = {3};
    fit_record *records = made_up_records(&spec, &random);
    records[0].seconds *= 4;
    for (size_t fold = 1; fold < 5; fold++)
        records[fold] = records[0];
    time_model *model = model_of(records, RECORDS);
    task_estimate estimate = time_model_estimate_record(model, &records[0], &spec);
    assert_within(estimate.seconds, records[0].seconds * records[0].speed, 1.05);
    assert_within(estimate.high, estimate.seconds, 1.3);
    time_model_free(model);
}

static void other_versions_of_a_learner_are_ignored(void **state)
{
    (void)state;
    member_spec spec = parsed("gbt");
    random_stream random = {4};
    fit_record *records = made_up_records(&spec, &random);
    for (size_t i = 0; i < RECORDS; i++)
        records[i].version++;
    records[0].cost.may_stop_early = false;
    time_model *model = model_of(records, RECORDS);
    assert_within(time_model_estimate_record(model, &records[0], &spec).seconds,
                  cost_seconds(&records[0].cost, 500), 1.0001);
    time_model_free(model);
}

/* After a learner's version is raised, run scripts/time-records. */
static void absurd_records_are_ignored(void **state)
{
    (void)state;
    member_spec spec = parsed("gbt");
    random_stream random = {4};
    fit_record *records = made_up_records(&spec, &random), asked = records[0];
    time_model *without = model_of(records + 2, RECORDS - 2);
    records[0].seconds = 1e-300;
    records[1].cost = (fit_cost){.rounds = 1, .round_seconds = 1e-320};
    time_model *with = model_of(records, RECORDS);
    assert_within(time_model_estimate_record(with, &asked, &spec).high,
                  time_model_estimate_record(without, &asked, &spec).high, 1.001);
    time_model_free(with);
    time_model_free(without);
}

static void a_longer_pilot_means_more_rounds_even_of_a_case_asked_before(void **state)
{
    (void)state;
    member_spec spec = parsed("gbt:trees=5000,rate=0.02,patience=100");
    fit_record asked = made_up_record(&spec, &(random_stream){1});
    asked.cost.rounds = 5000;
    asked.cost.may_stop_early = true;
    time_model *model = model_of(&asked, 0);
    asked.traits.values[TRAIT_PILOT_ROUNDS] = 10;
    double few = time_model_estimate_record(model, &asked, &spec).rounds;
    asked.traits.values[TRAIT_PILOT_ROUNDS] = 100;
    assert_true(time_model_estimate_record(model, &asked, &spec).rounds > 3 * few);
    time_model_free(model);
}

static void every_kind_has_current_shipped_records(void **state)
{
    (void)state;
    buffer shipped = {0};
    assert_true(shipped_read(FROM_REAL_TABLES, &shipped));
    assert_true(shipped_read(FROM_GENERATED_TABLES, &shipped));
    const fit_record *records = BUFFER_ITEMS(&shipped, fit_record);
    for (size_t k = 0; learner_kind_at(k); k++) {
        size_t current = 0;
        for (size_t i = 0; i < BUFFER_COUNT(&shipped, fit_record); i++)
            current += parsed(records[i].spec).kind == learner_kind_at(k) &&
                       records[i].version == learner_kind_at(k)->version;
        assert_true(current >= 24);
    }
    buffer_release(&shipped);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traits_match_how_a_table_was_made),
        cmocka_unit_test(tiny_tables_have_finite_traits),
        cmocka_unit_test(any_probe_gives_a_usable_speed),
        cmocka_unit_test(the_steps_are_those_that_a_fit_counts),
        cmocka_unit_test(a_law_is_learned_and_the_interval_holds),
        cmocka_unit_test(a_repeated_case_gets_sharp),
        cmocka_unit_test(other_versions_of_a_learner_are_ignored),
        cmocka_unit_test(absurd_records_are_ignored),
        cmocka_unit_test(a_longer_pilot_means_more_rounds_even_of_a_case_asked_before),
        cmocka_unit_test(every_kind_has_current_shipped_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
