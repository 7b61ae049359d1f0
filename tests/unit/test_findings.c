/* Planted faults must be found, placed and costed, and nothing else. */
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/telemetry/analysis/analysis.h"
#include "tests/support/synthetic_trace.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { TRIALS = 300 };

/* Of the latest call to study_job(). */
static analysis found;
static double job_seconds;
static uint64_t job_seed;

static void study_trace(trace *run)
{
    covey_error error = {0};
    analysis_release(&found);
    assert_int_equal(analyse(run, 1, &found, &error), COVEY_OK);
    job_seconds = run->seconds;
    trace_close(run);
}

static void study_job(const synthetic_job *job)
{
    job_seed = job->seed;
    study_trace(synthetic_trace(job));
}

static void complain(const char *expectation)
{
    for (size_t i = 0; i < found.finding_count; i++)
        print_message("%s: %s\n", finding_kind_name(found.findings[i].kind),
                      found.findings[i].text);
    fail_msg("seed %zu: expected %s", (size_t)job_seed, expectation);
}

#define EXPECT(condition) ((condition) ? (void)0 : complain(#condition))

static bool is_near(double value, double truth, double share)
{
    return fabs(value - truth) <= share * truth;
}

static const finding *only_finding(finding_kind kind, const char *location)
{
    EXPECT(found.finding_count == 1);
    EXPECT(found.findings->kind == kind);
    EXPECT(strcmp(found.findings->location, location) == 0);
    return found.findings;
}

static bool names_ranks(const finding *made, size_t first, size_t count)
{
    for (size_t i = 0; i < made->rank_count; i++)
        if (made->ranks[i] != first + i)
            return false;
    return made->rank_count == count;
}

static synthetic_job job_with(size_t ranks, fault_kind kind, size_t first, size_t count,
                              double factor)
{
    synthetic_job job = synthetic_job_of(ranks);
    job.faults[0] =
        (planted_fault){.kind = kind, .first_rank = first, .rank_count = count, .factor = factor};
    return job;
}

static void a_slow_node_is_told_in_plain_words(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_SLOW_COMPUTE, 6, 2, 4);
    job.faults[0].from = 12;
    job.noise = 0;
    job.in_rounds = true;
    study_job(&job);
    assert_string_equal(only_finding(FINDING_SLOW_NODE, "n3")->text,
                        "n3 ran 4.0× slower from 12 s on and cost 134 s; try --exclude=n3");
    assert_true(is_near(job_seconds, 60 + 134, 0.01));
    assert_string_equal(found.verdict,
                        "The train job took 194 s on 8 ranks, with one finding, which cost 134 s.");
}

static void outside_slurm_the_advice_has_no_flag_of_slurm(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_SLOW_COMPUTE, 4, 4, 4);
    trace *run = synthetic_trace(&job);
    run->slurm_job = "";
    study_trace(run);
    const char *text = only_finding(FINDING_SLOW_SWITCH, "s1")->text;
    EXPECT(strstr(text, "all nodes under s1 ran") && strstr(text, "try without n2,n3"));
}

static void a_spell_has_its_start_and_its_end(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_SLOW_COMPUTE, 3, 1, 3);
    job.spans_per_rank = 400;
    job.faults[0].from = 20;
    job.faults[0].until = 35;
    study_job(&job);
    const finding *made = only_finding(FINDING_SLOW_RANK, "n1");
    EXPECT(fabs(made->from - 20) < 1 && fabs(made->until - 35) < 2 && strstr(made->text, " s to "));
}

static void two_slow_nodes_under_two_switches_stay_nodes(void **state)
{
    (void)state;
    synthetic_job job = job_with(16, FAULT_SLOW_COMPUTE, 2, 2, 2.5);
    job.faults[1] = (planted_fault){FAULT_SLOW_COMPUTE, 4, 2, .factor = 6};
    study_job(&job);
    EXPECT(found.finding_count == 2);
    EXPECT(found.findings[0].kind == FINDING_SLOW_NODE && names_ranks(&found.findings[0], 4, 2));
    EXPECT(found.findings[1].kind == FINDING_SLOW_NODE && names_ranks(&found.findings[1], 2, 2));
}

static void a_node_is_not_confused_with_one_whose_name_it_begins(void **state)
{
    (void)state;
    synthetic_job job = job_with(40, FAULT_SLOW_COMPUTE, 2, 2, 4);
    job.nodes_per_switch = 0;
    study_job(&job);
    EXPECT(names_ranks(only_finding(FINDING_SLOW_NODE, "n1"), 2, 2));
}

static void one_healthy_rank_does_not_clear_a_large_switch(void **state)
{
    (void)state;
    synthetic_job job = job_with(96, FAULT_SLOW_COMPUTE, 33, 31, 3);
    job.nodes_per_switch = 16;
    study_job(&job);
    const finding *made = only_finding(FINDING_SLOW_SWITCH, "s1");
    EXPECT(names_ranks(made, 33, 31) && strstr(made->text, "nearly all nodes under s1"));
}

static void seven_tenths_of_a_job_may_be_slow(void **state)
{
    (void)state;
    synthetic_job job = job_with(20, FAULT_SLOW_COMPUTE, 6, 14, 3);
    study_job(&job);
    for (size_t rank = 0; rank < job.ranks; rank++) {
        EXPECT(found.ranks[rank].is_outlier == (rank >= 6));
        EXPECT(is_near(found.ranks[rank].compute_factor, rank >= 6 ? 3 : 1, 0.1));
    }
}

static void a_frozen_rank_is_found_with_its_moment(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_FROZEN, 5, 1, 1);
    job.faults[0].from = 20;
    study_job(&job);
    const finding *made = only_finding(FINDING_FROZEN_RANK, "n2");
    EXPECT(names_ranks(made, 5, 1) && made->from == 20 && isnan(made->factor));
    EXPECT(is_near(made->cost_seconds, 40.0 / 8, 0.1));
}

static void a_frozen_switch_is_one_finding(void **state)
{
    (void)state;
    synthetic_job job = job_with(16, FAULT_FROZEN, 4, 4, 1);
    study_job(&job);
    EXPECT(names_ranks(only_finding(FINDING_FROZEN_RANK, "s1"), 4, 4));
}

static void more_work_is_imbalance_and_no_slow_rank(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_MORE_WORK, 3, 1, 3);
    job.in_rounds = true;
    study_job(&job);
    const finding *made = only_finding(FINDING_IMBALANCE, "job");
    double balanced = 60 * (7 + 3) / 8.0;
    EXPECT(names_ranks(made, 3, 1) && !found.ranks[3].is_outlier);
    EXPECT(is_near(made->cost_seconds, job_seconds - balanced, 0.1));
    EXPECT(is_near(found.balance_saving, job_seconds - balanced, 0.1));
}

/* The slow rank comes last in every round, though it has no more work than most. */
static void imbalance_names_the_rank_with_the_most_work(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_MORE_WORK, 3, 1, 3);
    job.faults[1] = (planted_fault){FAULT_SLOW_COMPUTE, 6, 1, .factor = 4};
    job.in_rounds = true;
    study_job(&job);
    EXPECT(found.finding_count == 2);
    for (const finding *made = found.findings; made < found.findings + 2; made++)
        EXPECT(names_ranks(made, made->kind == FINDING_IMBALANCE ? 3 : 6, 1));
}

static void slow_files_are_no_slow_rank(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_SLOW_FILES, 0, 8, 2);
    study_job(&job);
    EXPECT(is_near(only_finding(FINDING_IO_WAIT, "job")->cost_seconds, 30, 0.1));

    job = job_with(8, FAULT_SLOW_FILES, 4, 4, 6);
    study_job(&job);
    EXPECT(names_ranks(only_finding(FINDING_IO_WAIT, "s1"), 4, 4));
}

static void crowded_cores_are_no_slow_rank(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_CROWDED, 0, 8, 3);
    study_job(&job);
    EXPECT(strstr(only_finding(FINDING_OVERSUBSCRIBED, "job")->text, "3.0 threads on a core"));

    job = job_with(8, FAULT_CROWDED, 2, 2, 3);
    study_job(&job);
    EXPECT(names_ranks(only_finding(FINDING_OVERSUBSCRIBED, "n1"), 2, 2));
}

static void waits_for_a_core_are_no_uneven_work(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_CROWDED, 0, 8, 3);
    job.in_rounds = true;
    study_job(&job);
    only_finding(FINDING_OVERSUBSCRIBED, "job");
}

/* Of 5,000 rounds, the trace has about 340, and of the second half only 44. */
static synthetic_job with_sampled_rounds(synthetic_job job, uint64_t seed)
{
    job.in_rounds = true;
    job.spans_per_rank = 5000;
    job.unthinned_rounds = 64;
    job.seconds = 600;
    job.seed = seed;
    return job;
}

static void a_slow_rank_is_found_in_a_sample_of_the_rounds(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        synthetic_job job = with_sampled_rounds(synthetic_job_of(8), seed);
        study_job(&job);
        EXPECT(found.finding_count == 0);
        double healthy_seconds = job_seconds;

        job.faults[0] = (planted_fault){FAULT_SLOW_COMPUTE, 5, 1, 3, .from = seed % 2 ? 300 : 0};
        study_job(&job);
        const finding *slow = only_finding(FINDING_SLOW_RANK, "n2");
        EXPECT(names_ranks(slow, 5, 1) && is_near(slow->factor, 3, 0.1));
        EXPECT(is_near(slow->cost_seconds, job_seconds - healthy_seconds, 0.2));
    }
}

/* The early rounds were all recorded, and few of the late ones. */
static void waits_for_a_core_cost_as_much_in_rounds_that_were_not_recorded(void **state)
{
    (void)state;
    for (int from = 0; from <= 200; from += 200) {
        synthetic_job job = with_sampled_rounds(job_with(8, FAULT_CROWDED, 0, 8, 3), 1);
        job.faults[0].from = from;
        job.faults[0].until = from ? 0 : 600;
        study_job(&job);
        double from_sample = only_finding(FINDING_OVERSUBSCRIBED, "job")->cost_seconds;
        job.unthinned_rounds = 0;
        study_job(&job);
        EXPECT(
            is_near(from_sample, only_finding(FINDING_OVERSUBSCRIBED, "job")->cost_seconds, 0.15));
    }
}

static void short_delays_of_messages_are_excused_on_crowded_ranks(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_SLOW_TRANSFER, 5, 1, 10);
    job.spans_per_rank = 1000; /* so that a healthy message takes 3 ms */
    job.in_rounds = true;
    study_job(&job);
    only_finding(FINDING_SLOW_RANK, "n2");

    job.faults[1] = (planted_fault){FAULT_CROWDED, 0, 8, .factor = 2};
    study_job(&job);
    only_finding(FINDING_OVERSUBSCRIBED, "job");
}

static void a_rank_that_is_less_slow_has_not_recovered(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_SLOW_COMPUTE, 3, 1, 2);
    job.faults[1] = (planted_fault){FAULT_SLOW_COMPUTE, 3, 1, .factor = 4, .until = 40};
    study_job(&job);
    EXPECT(strstr(only_finding(FINDING_SLOW_RANK, "n1")->text, "from the start"));
}

static void a_slow_rank_is_found_among_crowded_ones(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_CROWDED, 0, 8, 2);
    job.faults[1] = (planted_fault){FAULT_SLOW_COMPUTE, 5, 1, .factor = 4};
    study_job(&job);
    EXPECT(found.finding_count == 2);
    for (size_t rank = 0; rank < job.ranks; rank++)
        EXPECT(found.ranks[rank].is_outlier == (rank == 5));
}

static void a_core_lost_to_another_process_is_a_slow_rank(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_FOREIGN_LOAD, 5, 1, 3);
    study_job(&job);
    EXPECT(strstr(only_finding(FINDING_SLOW_RANK, "n2")->text, "another process took the CPU"));
}

static void the_root_may_share_its_core_with_its_own_chores(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_FOREIGN_LOAD, 0, 1, 2);
    job.faults[0].from = job.chores_from = 40;
    study_job(&job);
    EXPECT(found.finding_count == 0);

    job.faults[0].from = 10;
    study_job(&job);
    EXPECT(fabs(only_finding(FINDING_SLOW_RANK, "n0")->until - 40) < 2);
}

static void serving_rounds_does_not_make_the_root_slow(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_FOREIGN_LOAD, 0, 1, 3);
    job.in_rounds = true;
    study_job(&job);
    EXPECT(!found.ranks[0].is_outlier);

    job.faults[0].rank_count = 2;
    study_job(&job);
    only_finding(FINDING_SLOW_NODE, "n0");

    job.faults[0] = (planted_fault){FAULT_SLOW_COMPUTE, 0, 1, .factor = 3};
    study_job(&job);
    only_finding(FINDING_SLOW_RANK, "n0");
}

static size_t hottest_rank(const heat_map *map, size_t column, size_t ranks)
{
    size_t hottest = 0;
    for (size_t rank = 1; rank < ranks; rank++)
        if (map->factors[rank * map->columns + column] >
            map->factors[hottest * map->columns + column])
            hottest = rank;
    return hottest;
}

static void the_heat_map_shows_a_straggler_that_totals_hide(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_MOVING, 0, 8, 4);
    job.faults[0].spell = 7;
    job.in_rounds = true;
    study_job(&job);
    const finding *made = only_finding(FINDING_IMBALANCE, "job");
    EXPECT(names_ranks(made, 0, 8) && strstr(made->text, "a straggler moved"));
    EXPECT(is_near(made->factor, 4, 0.15) && is_near(made->cost_seconds, job_seconds - 60, 0.1));

    const heat_map *map = found.heat_maps;
    EXPECT(found.heat_map_count == 1 && map->phase == PHASE_GRADIENT && map->columns == 100);
    EXPECT(is_near(map->balance_saving, job_seconds - 60 * (7 + 4) / 8.0, 0.1));
    size_t moves = 0;
    for (size_t column = 1; column < map->columns; column++) {
        size_t step = (hottest_rank(map, column, 8) + 8 - hottest_rank(map, column - 1, 8)) % 8;
        EXPECT(step <= 1);
        moves += step;
    }
    EXPECT(is_near((double)moves, job_seconds / 7, 0.1));
    for (size_t rank = 0; rank < job.ranks; rank++)
        EXPECT(found.ranks[rank].compute_factor < 1.2);
}

static void a_span_fills_the_heat_map_over_all_its_steps(void **state)
{
    (void)state;
    synthetic_job job = synthetic_job_of(4);
    job.spans_per_rank = 12;
    job.steps_per_span = 10;
    study_job(&job);
    const heat_map *map = found.heat_maps;
    EXPECT(map->iterations_per_column == 1 && map->columns > 100);
    for (size_t rank = 0; rank < job.ranks; rank++)
        for (size_t column = 0; column < 80; column++)
            EXPECT(is_near(map->factors[rank * map->columns + column], 1, 0.3));
}

static void a_straggler_that_moves_in_a_pool_is_one_finding(void **state)
{
    (void)state;
    synthetic_job job = job_with(8, FAULT_MOVING, 0, 8, 5);
    job.faults[0].spell = 7;
    job.spans_per_rank = 400;
    study_job(&job);
    EXPECT(names_ranks(only_finding(FINDING_IMBALANCE, "job"), 0, 8));
}

static size_t between(random_stream *stream, size_t least, size_t most)
{
    return least + random_below(stream, most - least + 1);
}

static double between_numbers(random_stream *stream, double least, double most)
{
    return least + (most - least) * (double)random_below(stream, 1000) / 1000;
}

static synthetic_job random_job(random_stream *stream, uint64_t seed)
{
    synthetic_job job = synthetic_job_of(0);
    job.seed = seed;
    job.ranks_per_node = between(stream, 2, 4);
    job.nodes_per_switch = between(stream, 2, 3);
    job.switches_per_group = 2;
    job.ranks = job.ranks_per_node * job.nodes_per_switch * 2 * between(stream, 2, 3);
    job.spans_per_rank = between(stream, 100, 200);
    job.seconds = between_numbers(stream, 20, 2000);
    job.noise = between_numbers(stream, 0, 0.15);
    job.in_rounds = random_below(stream, 2);
    return job;
}

static bool blames_a_place(const finding *made)
{
    return made->kind == FINDING_SLOW_RANK || made->kind == FINDING_SLOW_NODE ||
           made->kind == FINDING_SLOW_SWITCH || made->kind == FINDING_FROZEN_RANK;
}

static void healthy_jobs_have_no_finding(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        random_stream stream = {seed};
        synthetic_job job = random_job(&stream, seed);
        job.ranks = between(&stream, 1, 64);
        job.spans_per_rank = between(&stream, 30, 200);
        study_job(&job);
        EXPECT(found.finding_count == 0);
    }
}

static void noise_and_uneven_tasks_blame_no_place(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        random_stream stream = {seed};
        synthetic_job job = random_job(&stream, seed);
        job.noise = between_numbers(&stream, 0.1, 0.6);
        job.spans_per_rank = between(&stream, 3, 200);
        job.faults[0] =
            (planted_fault){FAULT_MORE_WORK, between(&stream, 0, 7), between(&stream, 0, 4),
                            .factor = between_numbers(&stream, 1, 10)};
        study_job(&job);
        for (size_t i = 0; i < found.finding_count; i++)
            EXPECT(!blames_a_place(&found.findings[i]));
    }
}

typedef struct {
    finding_kind kind;
    char location[32];
} expected_place;

/* Slows a rank, a node, a switch or a group of switches. */
static expected_place plant_somewhere(synthetic_job *job, random_stream *stream)
{
    size_t node = job->ranks_per_node, leaf = node * job->nodes_per_switch;
    const size_t sizes[] = {1, node, leaf, leaf * job->switches_per_group};
    const finding_kind kinds[] = {FINDING_SLOW_RANK, FINDING_SLOW_NODE, FINDING_SLOW_SWITCH,
                                  FINDING_SLOW_SWITCH};
    size_t level = random_below(stream, COUNT_OF(sizes));
    planted_fault *fault = job->faults;
    fault->rank_count = sizes[level];
    fault->first_rank = sizes[level] * random_below(stream, job->ranks / sizes[level]);
    expected_place place = {.kind = kinds[level]};
    snprintf(place.location, sizeof place.location, "%c%zu", "nnsg"[level],
             fault -> first_rank / size_max(sizes[level], node));
    return place;
}

/* The cost of rounds is known exactly, from the same job without the fault. */
static void slow_compute_is_placed_timed_and_costed(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        random_stream stream = {seed};
        synthetic_job job = random_job(&stream, seed);
        study_job(&job);
        double healthy_seconds = job_seconds;

        planted_fault *fault = job.faults;
        *fault = (planted_fault){.kind = FAULT_SLOW_COMPUTE,
                                 .factor = between_numbers(&stream, 2, 8),
                                 .from = job.seconds * between_numbers(&stream, 0, 0.5)};
        expected_place place = plant_somewhere(&job, &stream);
        study_job(&job);
        const finding *made = only_finding(place.kind, place.location);
        EXPECT(names_ranks(made, fault->first_rank, fault->rank_count));
        EXPECT(strcmp(made->cause, "compute") == 0);
        EXPECT(is_near(made->factor, fault->factor, 0.25));
        EXPECT(fabs(made->from - fault->from) < 0.05 * job_seconds);

        double lost_share = (1 - 1 / fault->factor) * (double)fault->rank_count / (double)job.ranks;
        double cost = job.in_rounds ? job_seconds - healthy_seconds
                                    : lost_share * (job.seconds - fault->from);
        EXPECT(is_near(made->cost_seconds, cost, 0.25));
    }
}

static void slow_transfer_is_placed_and_told_from_compute(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        random_stream stream = {seed};
        synthetic_job job = random_job(&stream, seed);
        planted_fault *fault = job.faults;
        *fault =
            (planted_fault){.kind = FAULT_SLOW_TRANSFER, .factor = between_numbers(&stream, 6, 20)};
        expected_place place = plant_somewhere(&job, &stream);
        if (fault->first_rank < job.ranks_per_node)
            continue; /* messages within the root's node have no peers to be compared with */
        study_job(&job);
        const finding *made = only_finding(place.kind, place.location);
        EXPECT(strcmp(made->cause, "transfer") == 0 && strstr(made->text, "transferred data"));
        EXPECT(is_near(made->factor, fault->factor, 0.3));
        EXPECT(is_near(found.ranks[fault->first_rank].compute_factor, 1, 0.2));
    }
}

static int release_findings(void **state)
{
    (void)state;
    analysis_release(&found);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_node_is_told_in_plain_words),
        cmocka_unit_test(outside_slurm_the_advice_has_no_flag_of_slurm),
        cmocka_unit_test(a_spell_has_its_start_and_its_end),
        cmocka_unit_test(two_slow_nodes_under_two_switches_stay_nodes),
        cmocka_unit_test(a_node_is_not_confused_with_one_whose_name_it_begins),
        cmocka_unit_test(one_healthy_rank_does_not_clear_a_large_switch),
        cmocka_unit_test(seven_tenths_of_a_job_may_be_slow),
        cmocka_unit_test(a_frozen_rank_is_found_with_its_moment),
        cmocka_unit_test(a_frozen_switch_is_one_finding),
        cmocka_unit_test(more_work_is_imbalance_and_no_slow_rank),
        cmocka_unit_test(imbalance_names_the_rank_with_the_most_work),
        cmocka_unit_test(slow_files_are_no_slow_rank),
        cmocka_unit_test(crowded_cores_are_no_slow_rank),
        cmocka_unit_test(waits_for_a_core_are_no_uneven_work),
        cmocka_unit_test(a_slow_rank_is_found_in_a_sample_of_the_rounds),
        cmocka_unit_test(waits_for_a_core_cost_as_much_in_rounds_that_were_not_recorded),
        cmocka_unit_test(short_delays_of_messages_are_excused_on_crowded_ranks),
        cmocka_unit_test(a_rank_that_is_less_slow_has_not_recovered),
        cmocka_unit_test(a_slow_rank_is_found_among_crowded_ones),
        cmocka_unit_test(a_core_lost_to_another_process_is_a_slow_rank),
        cmocka_unit_test(the_root_may_share_its_core_with_its_own_chores),
        cmocka_unit_test(serving_rounds_does_not_make_the_root_slow),
        cmocka_unit_test(the_heat_map_shows_a_straggler_that_totals_hide),
        cmocka_unit_test(a_span_fills_the_heat_map_over_all_its_steps),
        cmocka_unit_test(a_straggler_that_moves_in_a_pool_is_one_finding),
        cmocka_unit_test(healthy_jobs_have_no_finding),
        cmocka_unit_test(noise_and_uneven_tasks_blame_no_place),
        cmocka_unit_test(slow_compute_is_placed_timed_and_costed),
        cmocka_unit_test(slow_transfer_is_placed_and_told_from_compute),
    };
    return cmocka_run_group_tests(tests, NULL, release_findings);
}
