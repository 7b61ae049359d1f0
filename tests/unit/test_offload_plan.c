/* The plan, on lanes whose true speeds a simulated clock plays out. */
#include "predictor/inference/offload_plan.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { LANES = 5, SLICES = 2000 };

static const double TICK = 0.002;

typedef struct {
    offload_lane lanes[LANES];
    double factors[LANES]; /* of the true time over the expected one */
    double dies_at[LANES]; /* or 0 */
    size_t done[LANES];
} trial;

static void advance(trial *self, offload_plan *plan, size_t i, double now)
{
    offload_lane *lane = &self->lanes[i];
    if (self->dies_at[i] > 0 && now > self->dies_at[i])
        lane->is_open = false;
    bool has_ended = now >= lane->started + self->factors[i] * (lane->due - lane->started);
    if (lane->run.count == 0 || (lane->is_open && !has_ended))
        return;
    for (size_t k = 0; lane->is_open && k < lane->run.count; k++)
        self->done[i] += offload_plan_finish_slice(plan, lane->run.first + k);
    offload_plan_end_run(plan, lane);
}

/* Returns the seconds. Every slice must count once. */
static double play(trial *self, size_t slice_count)
{
    offload_slice slices[SLICES] = {0};
    offload_plan plan = {self->lanes, slices, LANES, slice_count, 0, 0, 0};
    size_t ticks = 0, done = 0;
    for (; !offload_plan_is_done(&plan); ticks++) {
        assert_true(ticks < 1000000);
        for (size_t i = 0; i < LANES; i++)
            advance(self, &plan, i, (double)ticks * TICK);
        for (size_t i = 0; i < LANES; i++)
            if (offload_plan_assign(&plan, &self->lanes[i], (double)ticks * TICK))
                assert_in_range(self->lanes[i].run.count, 1, self->lanes[i].most_slices);
    }
    for (size_t i = 0; i < LANES; i++)
        done += self->done[i];
    assert_int_equal(done, slice_count);
    return (double)ticks * TICK;
}

/* `*rate` gets the slices a second of all lanes together. */
static trial draw_trial(uint64_t seed, double *rate)
{
    random_stream random = {seed};
    trial drawn = {0};
    *rate = 0;
    for (size_t i = 0; i < LANES; i++) {
        drawn.lanes[i] = (offload_lane){.is_open = true,
                                        .latency = 0.01 * random_uniform(&random),
                                        .slice_seconds = 0.005 * pow(100, random_uniform(&random)),
                                        .most_slices = 64};
        drawn.factors[i] = 1;
        *rate += 1 / drawn.lanes[i].slice_seconds;
    }
    return drawn;
}

static void unequal_lanes_end_together(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        double rate;
        trial drawn = draw_trial(seed, &rate);
        assert_true(play(&drawn, SLICES) < 1.1 * SLICES / rate);
    }
}

static void a_lane_that_freezes_or_dies_costs_its_own_share(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        double rate;
        trial drawn = draw_trial(seed, &rate);
        drawn.factors[1] = INFINITY;
        drawn.dies_at[2] = 0.3;
        rate -= 1 / drawn.lanes[1].slice_seconds + 1 / drawn.lanes[2].slice_seconds;
        assert_true(play(&drawn, SLICES) < 1.1 * SLICES / rate + 0.5);
        assert_int_equal(drawn.done[1], 0);
    }
}

static void a_small_job_avoids_a_distant_server_and_a_slow_start(void **state)
{
    (void)state;
    for (size_t near = 0; near < 2; near++) {
        trial two = {.factors = {1, 1}};
        two.lanes[near] = (offload_lane){.is_open = true, .slice_seconds = 0.01, .most_slices = 64};
        two.lanes[!near] = (offload_lane){
            .is_open = true, .latency = 0.5, .slice_seconds = 1e-4, .most_slices = 64};
        assert_true(play(&two, 10) < 0.12);
        assert_int_equal(two.done[near], 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unequal_lanes_end_together),
        cmocka_unit_test(a_lane_that_freezes_or_dies_costs_its_own_share),
        cmocka_unit_test(a_small_job_avoids_a_distant_server_and_a_slow_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
