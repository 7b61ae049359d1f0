/* Findings on short traces that are written span by span, in shapes that real jobs have shown. */
#include "src/telemetry/analysis/analysis.h"

#include <math.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { RANKS = 4, MOST_SPANS = 256 };

static const rank_facts ranks[RANKS] = {
    {.threads = 1}, {.threads = 1}, {.threads = 1}, {.threads = 1}};
static span spans[MOST_SPANS];
static size_t span_count;
static analysis found;

static covey_status pass(const trace *run, span_fields wanted, span_visitor *visit, void *user,
                         covey_error *error)
{
    (void)wanted;
    return visit(user, spans, run->span_count, error);
}

static span *add(job_phase phase, uint32_t rank, double start, double end, span_ending ending)
{
    assert_true(span_count < MOST_SPANS);
    span *added = &spans[span_count++];
    *added = span_unmeasured(phase);
    added->rank = rank;
    added->start = start;
    added->end = end;
    added->ending = ending;
    return added;
}

static const finding *only_finding_after(double seconds)
{
    trace run = {.job = "train",
                 .slurm_job = "",
                 .seconds = seconds,
                 .state = TRACE_UNFINISHED,
                 .rank_count = RANKS,
                 .span_count = span_count,
                 .ranks = ranks,
                 .pass = pass};
    assert_int_equal(analyse(&run, 1, &found, NULL), COVEY_OK);
    assert_int_equal(found.finding_count, 1);
    return found.findings;
}

static void a_rank_that_answers_now_and_then_is_not_frozen(void **state)
{
    (void)state;
    for (int i = 0; i < 10; i++)
        add(PHASE_SILENT, 2, 2.0 * i, 2.0 * i + 2, SPAN_DONE);
    assert_non_null(strstr(only_finding_after(20)->text, "rank 2 kept falling silent"));
}

static void a_silence_whose_next_piece_is_due_has_not_ended(void **state)
{
    (void)state;
    add(PHASE_SILENT, 2, 10, 1000, SPAN_CONTINUES);
    assert_non_null(strstr(only_finding_after(1003)->text, "gave no answer from 10 s on"));
}

static void a_silence_ends_with_an_answer(void **state)
{
    (void)state;
    add(PHASE_SILENT, 2, 10, 12, SPAN_CONTINUES);
    add(PHASE_SILENT, 2, 12, 14, SPAN_DONE);
    assert_non_null(strstr(only_finding_after(20)->text, "gave no answer from 10 s to 14 s"));
}

/* Of the 40 thread seconds in the stall, one rank uses 10 and another 2. */
static void a_frozen_root_costs_all_that_the_others_did_not_do(void **state)
{
    (void)state;
    add(PHASE_SILENT, 0, 10, 20, SPAN_DONE);
    add(PHASE_FIT, 1, 5, 25, SPAN_DONE)->cpu_seconds = 20;
    add(PHASE_FIT, 2, 5, 12, SPAN_DONE)->cpu_seconds = 7;
    const finding *stall = only_finding_after(30);
    assert_int_equal(stall->kind, FINDING_FROZEN_RANK);
    assert_true(fabs(stall->cost_seconds - 7) < 1e-6);
    assert_non_null(strstr(stall->text, "rank 0, or the whole job, stood still from 10 s to 20 s"));
}

/* Ranks 1 to 3 share the rows, and rank 0 has them all, which takes three times as long. */
static void a_rank_that_a_gradient_code_goes_around_costs_the_detour(void **state)
{
    (void)state;
    add(PHASE_SILENT, 3, 0, 30, SPAN_CONTINUES);
    for (int round = 0; round < 10; round++) {
        for (uint32_t rank = 0; rank < 3; rank++) {
            double work = rank == 0 ? 3 : 1;
            span *share = add(PHASE_GRADIENT, rank, 3.0 * round, 3.0 * round + work, SPAN_DONE);
            share->thread = 1;
            share->iteration = round;
            share->work = work;
        }
    }
    const finding *frozen = only_finding_after(30);
    assert_int_equal(frozen->kind, FINDING_FROZEN_RANK);
    assert_true(fabs(frozen->cost_seconds - 20) < 1e-3);
}

/* As under a CPU limit, which stops all ranks most of the time, and seldom hits a short span. */
static void scraps_between_long_spans_hide_no_slow_rank(void **state)
{
    (void)state;
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        int length = rank == 2 ? 4 : 1;
        for (int start = 0; start < 24; start += length) {
            double cut = start + length - 0.002;
            span *piece = add(PHASE_PREDICT, rank, start, cut, SPAN_CONTINUES);
            span *scrap = add(PHASE_PREDICT, rank, cut, start + length, SPAN_DONE);
            piece->thread = scrap->thread = 1;
            piece->work = 1;
            piece->cpu_seconds = 0.25;
            scrap->cpu_seconds = 0.002;
        }
    }
    assert_non_null(strstr(only_finding_after(24)->text, "rank 2 ran 4.0× slower"));
}

static void an_unfinished_job_is_not_declared_healthy(void **state)
{
    (void)state;
    trace run = {
        .job = "train", .state = TRACE_UNFINISHED, .rank_count = 1, .ranks = ranks, .pass = pass};
    assert_int_equal(analyse(&run, 1, &found, NULL), COVEY_OK);
    assert_non_null(strstr(found.verdict, "with no finding in that time"));
}

static void add_fit(uint32_t rank, uint32_t family, int start, int seconds, double work)
{
    for (int second = start; second < start + seconds; second++) {
        span *piece = add(PHASE_FIT, rank, second, second + 1, SPAN_CONTINUES);
        piece->thread = 1;
        piece->family = family;
        piece->work = work;
    }
}

/* After 20 s, the slow rank does five sixths of a member, and a healthy one the rest. */
static void a_member_that_fell_mostly_to_a_slow_rank_does_not_clear_it(void **state)
{
    (void)state;
    for (uint32_t rank = 0; rank < RANKS; rank++)
        add_fit(rank, 1, 0, 20, rank == 2 ? 1 : 4);
    add_fit(2, 2, 20, 20, 1);
    add_fit(1, 2, 20, 1, 4);
    assert_non_null(strstr(only_finding_after(40)->text, "rank 2 ran 4.0× slower from the start"));
}

/* Of 71 rounds of 4 s, every tenth was recorded. Each waited 3 s for rank 2. */
static void a_recorded_round_stands_for_those_until_the_next(void **state)
{
    (void)state;
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        for (int round = 0; round <= 70; round += 10) {
            double start = 4.0 * round;
            span *result = add(PHASE_GRADIENT, rank, start, start + (rank == 2 ? 4 : 1), SPAN_DONE);
            result->thread = 1;
            result->iteration = round;
            result->work = 1;
        }
    }
    assert_float_equal(only_finding_after(284)->cost_seconds, 71 * 3, 1);
}

static void add_piece(uint32_t rank, int round, double start, double end, double work,
                      span_ending ending)
{
    span *piece = add(PHASE_GRADIENT, rank, start, end, ending);
    piece->thread = 1;
    piece->iteration = round;
    piece->work = work;
    piece->cpu_seconds = work > 0 ? 1 : 0.001;
}

/* A real task for a round sets up, works and hands over, and some then wait for their peers. */
static void a_round_is_one_result_however_its_task_was_cut(void **state)
{
    (void)state;
    for (int round = 0; round < 20; round++) {
        for (uint32_t rank = 0; rank < RANKS; rank++) {
            double start = 4.0 * round, done = start + 0.001 + (rank == 2 ? 3.99 : 1);
            add_piece(rank, round, start, start + 0.001, 0, SPAN_CONTINUES);
            add_piece(rank, round, start + 0.001, done, 1, SPAN_CONTINUES);
            add_piece(rank, round, done, rank < 2 ? start + 4 : done + 0.001, 0, SPAN_DONE);
        }
    }
    const finding *slow = only_finding_after(80);
    assert_true(slow->rank_count == 1 && slow->ranks[0] == 2);
    assert_float_equal(slow->cost_seconds, 20 * 3, 3);
}

static int forget(void **state)
{
    (void)state;
    span_count = 0;
    analysis_release(&found);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_rank_that_answers_now_and_then_is_not_frozen, forget),
        cmocka_unit_test_teardown(a_silence_whose_next_piece_is_due_has_not_ended, forget),
        cmocka_unit_test_teardown(a_silence_ends_with_an_answer, forget),
        cmocka_unit_test_teardown(a_frozen_root_costs_all_that_the_others_did_not_do, forget),
        cmocka_unit_test_teardown(a_rank_that_a_gradient_code_goes_around_costs_the_detour, forget),
        cmocka_unit_test_teardown(a_recorded_round_stands_for_those_until_the_next, forget),
        cmocka_unit_test_teardown(a_round_is_one_result_however_its_task_was_cut, forget),
        cmocka_unit_test_teardown(scraps_between_long_spans_hide_no_slow_rank, forget),
        cmocka_unit_test_teardown(an_unfinished_job_is_not_declared_healthy, forget),
        cmocka_unit_test_teardown(a_member_that_fell_mostly_to_a_slow_rank_does_not_clear_it,
                                  forget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
