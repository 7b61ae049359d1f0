/* The tiling and the schedule of a product, on simulated ranks of known speeds. */
#include "coding/product/tiling.h"
#include "src/base/random.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { RANKS = 6, SIDE = 6144 };
static const double TICK = 0.01, SILENT_AFTER = 1;
static const double HEALTHY_SECONDS = 20; /* of perfectly shared work on ranks of speed 1 */

static arena memory;

typedef struct {
    double speed, spent;
    duty queue[2];
    size_t queued;
    double busy;
} simulated_rank;

typedef struct {
    tiling cut;
    schedule *plan;
    simulated_rank ranks[RANKS];
    double now, seconds_per_work;
    uint64_t tickets;
    size_t complete, recomputed, cancelled;
} simulation;

static void end_duty(simulation *run, size_t rank, bool finished)
{
    simulated_rank *who = &run->ranks[rank];
    duty ended;
    bool news =
        schedule_end(run->plan, rank, who->queue->ticket, finished, who->spent, run->now, &ended);
    run->cancelled += !news;
    run->recomputed += news && ended.recomputes;
    if (news && schedule_has_enough(run->plan, ended.panel)) {
        schedule_complete(run->plan, ended.panel);
        schedule_open_until(run->plan, ++run->complete + run->cut.rules.window);
    }
    *who =
        (simulated_rank){who->speed, 0, {who->queue[1]}, who->queued - 1, who->busy + who->spent};
}

static void advance(simulation *run, size_t rank)
{
    simulated_rank *who = &run->ranks[rank];
    for (const duty *needless; (needless = schedule_next_needless(run->plan, rank));)
        who->queue[needless->ticket != who->queue->ticket].cancelled = true;
    for (duty *next; (next = schedule_next(run->plan, rank, run->now));) {
        next->ticket = ++run->tickets;
        who->queue[who->queued++] = *next;
    }
    if (who->queued == 0 || who->speed == 0)
        return;
    who->spent += TICK;
    double needed = run->cut.rules.work[who->queue->panel] * run->seconds_per_work / who->speed;
    if (who->queue->cancelled || who->spent >= needed)
        end_duty(run, rank, !who->queue->cancelled);
}

static simulation simulate(const code_kind *kind, size_t m, const double speeds[RANKS])
{
    tiling_request request = {.shape = {SIDE, SIDE, SIDE},
                              .scheme = {kind, {m, 1, 1}, RANKS, COVEY_FLOAT64},
                              .ranks = RANKS,
                              .threads = RANKS};
    simulation run = {.seconds_per_work = HEALTHY_SECONDS * RANKS / (double)(m * SIDE * SIDE)};
    assert_int_equal(tiling_create(&request, &memory, &run.cut, NULL), COVEY_OK);
    assert_int_equal(schedule_create(run.cut.rules, &memory, &run.plan, NULL), COVEY_OK);
    for (size_t rank = 0; rank < RANKS; rank++) {
        run.ranks[rank].speed = speeds[rank];
        assert_int_equal(schedule_join(run.plan, rank, 1, NULL), COVEY_OK);
    }
    while (run.complete < run.cut.rules.panels) {
        assert_true(run.now < 100 * HEALTHY_SECONDS);
        for (size_t rank = 0; rank < RANKS; rank++)
            schedule_observe(run.plan, rank, speeds[rank] == 0 && run.now > SILENT_AFTER, run.now);
        for (size_t rank = 0; rank < RANKS; rank++)
            advance(&run, rank);
        run.now += TICK;
    }
    return run;
}

/* Time beyond what the ranks' capacity explains, as a ratio. */
static double overhead(const simulation *run)
{
    double capacity = 0;
    for (size_t rank = 0; rank < RANKS; rank++)
        capacity += run->ranks[rank].speed / RANKS;
    return run->now * capacity / HEALTHY_SECONDS;
}

static void healthy_ranks_compute_nothing_in_vain(void **state)
{
    (void)state;
    simulation run = simulate(&code_polynomial, 5, (double[]){1, 1, 1, 1, 1, 1});
    assert_int_equal(run.cancelled + run.recomputed, 0);
    assert_true(overhead(&run) < 1.06);
}

static void one_straggler_costs_only_its_capacity_even_with_a_busy_root(void **state)
{
    (void)state;
    for (size_t slow = 1; slow < RANKS; slow++) {
        for (int frozen = 0; frozen < 2; frozen++) {
            double speeds[] = {0.7, 1, 1, 1, 1, 1};
            speeds[slow] = frozen ? 0 : 0.1;
            simulation coded = simulate(&code_polynomial, 5, speeds);
            simulation tiles = simulate(&code_none, 1, speeds);
            assert_int_equal(coded.recomputed, 0);
            assert_true(overhead(&coded) < 1.1 && overhead(&tiles) < 1.1);
        }
    }
}

static void a_slow_root_mostly_rests(void **state)
{
    (void)state;
    const double speeds[] = {0.1, 1, 1, 1, 1, 1};
    simulation runs[] = {simulate(&code_polynomial, 5, speeds), simulate(&code_none, 1, speeds)};
    for (size_t i = 0; i < 2; i++) {
        assert_true(runs[i].ranks[0].busy < 0.35 * runs[i].now && overhead(&runs[i]) < 1.1);
        assert_int_equal(runs[i].recomputed, 0);
    }
}

static void more_stragglers_than_tolerated_are_recomputed(void **state)
{
    (void)state;
    simulation run = simulate(&code_polynomial, 5, (double[]){1, 0, 1, 0.1, 0.1, 1});
    assert_true(run.recomputed > 0 && overhead(&run) < 1.3);
}

static void any_speeds_finish(void **state)
{
    (void)state;
    random_stream stream = {1};
    for (int trial = 0; trial < 20; trial++) {
        double speeds[RANKS] = {1};
        for (size_t rank = 1; rank < RANKS; rank++)
            speeds[rank] = fmax(1.5 * random_uniform(&stream) - 0.3, 0);
        simulation run = simulate(trial % 2 ? &code_mds : &code_replicate, 3, speeds);
        assert_true(overhead(&run) < 2.5);
    }
}

static void panels_cover_the_product_once(void **state)
{
    (void)state;
    random_stream stream = {2};
    for (int trial = 0; trial < 200; trial++) {
        size_t rows = 1 + random_below(&stream, 900), columns = 1 + random_below(&stream, 900);
        code_split split = {1 + random_below(&stream, 3), 1 + random_below(&stream, 3), 1};
        tiling_request request = {.shape = {rows, columns, 1 + random_below(&stream, 5000)},
                                  .scheme = {&code_polynomial, split, 10, COVEY_FLOAT64},
                                  .ranks = 10,
                                  .threads = 10 * (1 + random_below(&stream, 4))};
        tiling cut;
        assert_int_equal(tiling_create(&request, &memory, &cut, NULL), COVEY_OK);
        size_t row = 0, column = 0;
        for (const matrix_block *panel = cut.panels; panel < cut.panels + cut.rules.panels;
             panel++) {
            assert_true(panel->row == row && panel->column == column && panel->columns > 0);
            column = (column + panel->columns) % columns;
            row += column == 0 ? panel->rows : 0;
        }
        assert_true(row == rows && column == 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_ranks_compute_nothing_in_vain),
        cmocka_unit_test(one_straggler_costs_only_its_capacity_even_with_a_busy_root),
        cmocka_unit_test(a_slow_root_mostly_rests),
        cmocka_unit_test(more_stragglers_than_tolerated_are_recomputed),
        cmocka_unit_test(any_speeds_finish),
        cmocka_unit_test(panels_cover_the_product_once),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&memory);
    return failed;
}
