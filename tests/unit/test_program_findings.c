/* Faults that are planted in the logs of a made-up program must be placed, whatever its clocks say.
 * Sixteen ranks in a ring lie on eight nodes, under four switches. */
#include "src/base/random.h"
#include "src/telemetry/analysis/analysis.h"
#include "src/telemetry/tracefile/rank_logs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { RANKS = 16, STEPS = 64, BYTES = 1 << 20 };

static const double WORK = 0.1, TRANSFER = 0.002;

/* Of the ranks from `first` up to `end`. */
typedef struct {
    uint32_t first, end;
    double work, held_back, processor, link; /* times as much as the others', where not 0 */
    double clock_lead;
} fault;

static bool hits(const fault *planted, uint32_t rank)
{
    return planted->first <= rank && rank < planted->end;
}

static double times(const fault *planted, uint32_t rank, double factor)
{
    return hits(planted, rank) && factor > 0 ? factor : 1;
}

static double computation(const fault *planted, uint32_t rank)
{
    return WORK * times(planted, rank, planted->work) * times(planted, rank, planted->held_back) *
           times(planted, rank, planted->processor);
}

static void add(log_writer *log, span timed, double start, double end)
{
    timed.start = start;
    timed.end = end;
    assert_int_equal(log_writer_span(log, &timed, NULL), COVEY_OK);
}

static span half(uint32_t peer, int64_t number, int64_t bytes)
{
    span seen = span_unmeasured(PHASE_MESSAGE);
    seen.family = peer;
    seen.task = number;
    seen.bytes = bytes;
    seen.work = 1;
    return seen;
}

/* A step computes, swaps messages with both neighbours, and ends in a barrier. */
static void log_steps(log_writer *log, const fault *planted, uint32_t rank)
{
    double length =
        fmax(WORK, computation(planted, planted->first)) * 1.05 + TRANSFER * fmax(planted->link, 1);
    for (int64_t step = 0; step < STEPS; step++) {
        double start = (double)step * length, ready[3];
        uint32_t ranks[3] = {(rank + RANKS - 1) % RANKS, (rank + 1) % RANKS, rank};
        for (size_t i = 0; i < 3; i++)
            ready[i] =
                start + computation(planted, ranks[i]) *
                            (1 + 0.05 * random_fraction(random_derive(ranks[i], (uint64_t)step)));
        span timed = span_unmeasured(PHASE_COMPUTE);
        timed.iteration = step;
        timed.steps = 1;
        timed.cpu_seconds = (ready[2] - start) / times(planted, rank, planted->held_back);
        timed.counts[0] = (int64_t)(1e9 * timed.cpu_seconds);
        timed.counts[1] = (int64_t)(1e9 * WORK * times(planted, rank, planted->work));
        add(log, timed, start, ready[2]);
        timed.phase = PHASE_WAIT;
        timed.cpu_seconds = (start + length - ready[2]) / times(planted, rank, planted->held_back);
        add(log, timed, ready[2], start + length);
        for (size_t i = 0; i < 2; i++) {
            double way =
                TRANSFER * (hits(planted, rank) ? 1 : times(planted, ranks[i], planted->link));
            add(log, half(ranks[i], step, BYTES), ready[2], ready[2]);
            add(log, half(ranks[i], step, -1), ready[2], fmax(ready[2], ready[i]) + way);
        }
        add(log, half(ALL_RANKS, step, 0), start + length - 1e-5, start + length);
    }
}

static void write_log(const char *folder, const fault *planted, uint32_t rank)
{
    arena memory = {0};
    trace about = {.job = "profile",
                   .run_id = "1",
                   .slurm_job = "",
                   .slurm_step = "",
                   .output = "ring",
                   .started = 1e9 + (hits(planted, rank) ? planted->clock_lead : 0),
                   .state = TRACE_FINISHED,
                   .summary =
                       json_pack("{si si si}", "rank", rank, "ranks", RANKS, "cores_id", rank),
                   .rank_count = 1,
                   .counter_names = {"cpu_nanoseconds", "instructions"}};
    rank_facts facts = {.threads = 1, .cores = 1};
    snprintf(facts.place.path, sizeof facts.place.path, "top/s%u/n%u", rank / 4, rank / 2);
    log_writer *log;
    assert_int_equal(
        log_writer_start(&log, rank_log_path(folder, rank, &memory), NULL, &about, 1, NULL),
        COVEY_OK);
    assert_int_equal(log_writer_rank(log, 0, &facts, NULL), COVEY_OK);
    log_steps(log, planted, rank);
    assert_int_equal(log_writer_finish(log, NULL), COVEY_OK);
    log_writer_close(log, true);
    json_decref(about.summary);
    arena_release(&memory);
}

/* `expected` has the kind, place and cause of each finding. Returns the cost of the first. */
static double expect_findings(fault planted, const char *expected)
{
    char folder[] = "covey-logs-XXXXXX", told[256] = "";
    assert_non_null(mkdtemp(folder));
    for (uint32_t rank = 0; rank < RANKS; rank++)
        write_log(folder, &planted, rank);
    trace *run;
    analysis found;
    assert_int_equal(trace_open(folder, &run, NULL), COVEY_OK);
    assert_int_equal(analyse(run, 1, &found, NULL), COVEY_OK);
    for (const finding *one = found.findings; one < found.findings + found.finding_count; one++)
        snprintf(told + strlen(told), sizeof told - strlen(told), "%s %s %s;",
                 finding_kind_name(one->kind), one->location, one->cause);
    double cost = found.finding_count ? found.findings->cost_seconds : 0;
    assert_true(run->seconds < 30);
    assert_int_equal(found.heat_maps[0].columns, STEPS);
    analysis_release(&found);
    trace_close(run);
    rank_logs_remove(folder);
    assert_string_equal(told, expected);
    return cost;
}

static void a_slow_place_is_blamed_for_what_the_others_waited(void **state)
{
    (void)state;
    expect_findings((fault){0}, "");
    expect_findings((fault){5, 6, .held_back = 3}, "slow_rank n2 compute;");
    expect_findings((fault){0, 2, .processor = 3}, "slow_node n0 compute;");
    double cost = expect_findings((fault){8, 12, .held_back = 4}, "slow_switch s2 compute;");
    assert_float_equal(cost, STEPS * 3 * WORK, 2);
}

static void more_work_is_imbalance_and_a_slow_rank_with_little_is_nothing(void **state)
{
    (void)state;
    double cost = expect_findings((fault){2, 4, .work = 3}, "imbalance job ;");
    assert_float_equal(cost, STEPS * 2 * WORK * 14 / 16, 1);
    expect_findings((fault){2, 4, .work = 0.25, .held_back = 4}, "");
}

static void slow_links_are_placed_at_their_node_or_switch(void **state)
{
    (void)state;
    double cost = expect_findings((fault){6, 8, .link = 50}, "slow_node n3 transfer;");
    assert_true(cost > STEPS * 20 * TRANSFER && cost < STEPS * 55 * TRANSFER);
    expect_findings((fault){4, 8, .link = 50}, "slow_switch s1 transfer;");
}

static void a_wrong_clock_is_no_slow_link(void **state)
{
    (void)state;
    const double leads[] = {0.05, -0.05, 3600, -3600};
    for (size_t i = 0; i < sizeof leads / sizeof *leads; i++)
        expect_findings((fault){6, 8, .work = 0.3, .clock_lead = leads[i]}, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_place_is_blamed_for_what_the_others_waited),
        cmocka_unit_test(more_work_is_imbalance_and_a_slow_rank_with_little_is_nothing),
        cmocka_unit_test(slow_links_are_placed_at_their_node_or_switch),
        cmocka_unit_test(a_wrong_clock_is_no_slow_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
