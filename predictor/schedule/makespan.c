#include "predictor/schedule/makespan.h"

#include "predictor/schedule/simulator.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

/* The errors of many tasks average out, so a large job needs fewer draws. */
enum { MOST_DRAWS = 16, TASKS_OVER_ALL_DRAWS = 1000 };

/* An interval that holds nine in ten is this many standard deviations wide. */
static const double INTERVAL_WIDTH = 3.29;

/* The shares of an error's variance that are a family's and a task's own. What is left is common
 * to the whole job, and so moves no task against another. */
static const double FAMILY_SHARE = 0.5, OWN_SHARE = 0.2;

static double normal_for(uint64_t seed, size_t item)
{
    return random_normal(&(random_stream){random_derive(seed, item)});
}

/* Draws come in mirrored pairs, which makes their mean steady. */
static simulated_task draw_task(const task_estimate *estimate, size_t task, size_t draw)
{
    double spread = estimate->low > 0 ? log(estimate->high / estimate->low) / INTERVAL_WIDTH : 0;
    uint64_t pair = draw / 2;
    double error = sqrt(FAMILY_SHARE) * normal_for(2 * pair, estimate->family) +
                   sqrt(OWN_SHARE) * normal_for(2 * pair + 1, task);
    double factor = exp(spread * (draw % 2 ? -error : error));
    return (simulated_task){estimate->seconds * factor, estimate->steps * factor};
}

static covey_status simulate_draw(schedule_rules rules, size_t slots, size_t draw, arena *memory,
                                  simulated_outcome *outcome, covey_error *error)
{
    simulated_task *tasks = ARENA_ARRAY(memory, simulated_task, rules.task_count);
    simulated_rank *ranks = ARENA_ARRAY(memory, simulated_rank, rules.ranks);
    scheduler *planner;
    TRY(scheduler_create(rules, memory, &planner, error));
    for (size_t task = 0; task < rules.task_count; task++)
        tasks[task] = draw_task(&rules.tasks[task], task, draw);
    for (size_t rank = 0; rank < rules.ranks; rank++)
        ranks[rank] = steady_rank(1, slots);
    return simulate(&(simulated_job){tasks, rules.task_count, ranks, rules.ranks},
                    scheduler_policy(planner), outcome, error);
}

covey_status makespan_expect(schedule_rules rules, size_t threads, double *seconds,
                             covey_error *error)
{
    *seconds = 0;
    if (rules.task_count == 0)
        return COVEY_OK;
    rules.ranks = size_min(rules.ranks, rules.task_count); /* more would stay idle */
    size_t slots = size_min(threads, divide_up(rules.task_count, rules.ranks));
    size_t draws = 2 * size_clamp(TASKS_OVER_ALL_DRAWS / 2 / rules.task_count, 1, MOST_DRAWS / 2);
    for (size_t draw = 0; draw < draws; draw++) {
        arena memory = {0};
        simulated_outcome outcome = {0};
        covey_status status = simulate_draw(rules, slots, draw, &memory, &outcome, error);
        arena_release(&memory);
        TRY(status);
        *seconds += outcome.makespan / (double)draws;
    }
    return COVEY_OK;
}
