/* What every row of the table of learners gives the rest of Covey. */
#include "predictor/inference/workload.h"
#include "predictor/model/forecast.h"
#include "tests/support/dense_table.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROWS = 200, DRAWS = 50 };

static void each_kind_is_found_by_its_name(void **state)
{
    (void)state;
    const learner_kind *kind;
    for (size_t i = 0; (kind = learner_kind_at(i)); i++) {
        assert_ptr_equal(learner_kind_named(kind->name), kind);
        assert_true(kind->settings_size <= SETTINGS_SIZE_LIMIT);
        assert_true(!kind->distributed_defaults == !kind->distributed_method);
    }
    assert_null(learner_kind_named("gb"));
}

/* With no records, as for a kind that is newer than the shipped ones. */
static void expect_sane_forecasts(const member_spec *spec, const problem *posed)
{
    time_model *unschooled;
    assert_int_equal(time_model_make(NULL, 0, 0, &unschooled, NULL), COVEY_OK);
    static const table_traits unmeasured;
    fit_case fit = {spec, {posed, ROWS, ROWS * 4 / 5, ROWS / 5, 0, 0}, &unmeasured};
    task_estimate estimate = time_model_estimate(unschooled, &fit);
    time_model_free(unschooled);
    fit_cost cost = spec->kind->cost(spec->settings, &fit.shape);
    double analytic = cost.fixed_seconds + cost.rounds * cost.round_seconds;
    assert_true(estimate.seconds > 0 && estimate.seconds < analytic * (1 + 1e-9));
    assert_true(cost.may_stop_early || estimate.seconds > analytic * (1 - 1e-9));
    assert_true(estimate.low < estimate.seconds && estimate.seconds < estimate.high);

    model_member member = {
        .spec = spec->text, .fold_count = 1, .stored.size = (size_t)cost.fitted_bytes};
    member_cost predicting =
        member_cost_of(&(covey_model){.levels = {*posed}, .members = &member}, 0);
    assert_true(member_row_seconds(&predicting) > 0 && member_row_seconds(&predicting) < 0.1);
}

static void practice_draws_valid_members_whose_times_can_be_forecast(void **state)
{
    (void)state;
    arena memory = {0};
    dense_table table = dense_table_create(&memory, ROWS, 3);
    random_stream random = {1};
    const learner_kind *kind;
    for (size_t i = 0; (kind = learner_kind_at(i)); i++) {
        for (size_t draw = 0; draw < (size_t)DRAWS * PRACTICE_TURNS; draw++) {
            member_spec spec;
            covey_error error;
            if (spec_draw(kind, draw % PRACTICE_TURNS, &random, &spec, &error) != COVEY_OK)
                fail_msg("%s", error.message);
            assert_ptr_equal(spec.kind, kind);
            expect_sane_forecasts(&spec, &table.posed);
        }
    }
    arena_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_is_found_by_its_name),
        cmocka_unit_test(practice_draws_valid_members_whose_times_can_be_forecast),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
