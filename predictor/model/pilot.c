#include "predictor/model/pilot.h"

#include "ensembles/labels.h"
#include "ensembles/small_fit.h"
#include "src/base/cpu.h"
#include "src/base/random.h"

#include <stdio.h>

enum { PILOT_CELLS = 1 << 20, FEWEST_ROWS = 256, RUNS = 32, HELD_OUT_ONE_IN = 5 };
enum { FEWEST_STEPS = 3, FEWEST_ROUNDS = 12, MOST_ROUNDS = 400, PILOT_BYTES = 24 << 20 };

/* What is timed, and the most that the first steps and the booster should take. */
static const double TIMED_SECONDS = 0.02, FIRST_STEPS_SECONDS = 0.3, BOOSTER_SECONDS = 0.16;

/* Of the longest that a fit could take, what the booster may if that is more. */
static const double BOOSTER_SHARE = 0.02;

static const char BOOSTER[] = "gbt:rate=0.3,patience=6,leaves=24,min_leaf=10,columns=0.5";
static const double BOOSTER_RATE = 0.3, BOOSTER_LEAVES = 24, USUAL_ROUNDS = 25;

size_t pilot_choose_rows(const labelled_frame *shard, size_t features, uint32_t *chosen)
{
    size_t rows = shard->rows.rows, count = 0;
    size_t each = size_clamp(PILOT_CELLS / features, FEWEST_ROWS, PILOT_ROW_LIMIT) / RUNS;
    for (size_t run = 0; run < RUNS; run++) {
        size_t first = run * rows / RUNS, end = size_min((run + 1) * rows / RUNS, first + each);
        for (size_t row = first; row < end; row++)
            if (shard->weights[row] > 0)
                chosen[count++] = (uint32_t)row;
    }
    return count;
}

covey_status pilot_rows_make(pilot_rows *made, const problem *posed, labelled_frame gathered,
                             arena *memory, covey_error *error)
{
    size_t rows = gathered.rows.rows, counts[2] = {0};
    uint32_t *sides[2] = {ARENA_ARRAY(memory, uint32_t, rows), ARENA_ARRAY(memory, uint32_t, rows)};
    TRY(frame_add_row_bins(&gathered.rows, memory, error));
    for (uint32_t row = 0; row < rows; row++) {
        bool is_held = random_derive(0, row) % HELD_OUT_ONE_IN == 0;
        sides[is_held][counts[is_held]++] = row;
    }
    made->request = (fit_request){.posed = posed,
                                  .shard = gathered,
                                  .chosen = sides[0],
                                  .chosen_count = counts[0],
                                  .held_out = counts[1] > 0 ? &made->held_out : NULL,
                                  .threads = 1};
    return labels_gather(&gathered, sides[1], counts[1], memory, &made->held_out, error);
}

static fit_cost cost_on(const pilot_rows *rows, const member_spec *spec, double leaves_per_row)
{
    const fit_request *request = &rows->request;
    fit_shape shape = {.posed = request->posed,
                       .shard_rows = request->shard.rows.rows,
                       .chosen_rows = request->chosen_count,
                       .held_out_rows = rows->held_out.rows.rows,
                       .leaves_per_row = leaves_per_row};
    return spec->kind->cost(spec->settings, &shape);
}

/* The first step also sets the fit up, and so is not timed. */
typedef struct {
    task_control control;
    double first, last;
    size_t steps;
} step_timer;

static void time_step(void *user, control_event event)
{
    step_timer *timer = user;
    if (event != CONTROL_STEPPED)
        return;
    timer->last = clock_read(CLOCK_THREAD_CPUTIME_ID);
    timer->first = timer->steps++ == 0 ? timer->last : timer->first;
    if (timer->steps >= FEWEST_STEPS && timer->last - timer->first >= TIMED_SECONDS)
        atomic_store(&timer->control.cancelled, true);
}

double pilot_speed(const pilot_rows *rows, const member_spec *spec, double leaves_per_row)
{
    if (rows->request.chosen_count == 0)
        return 0;
    fit_cost cost = cost_on(rows, spec, leaves_per_row);
    double step_seconds = cost.round_seconds / fmax(cost.round_steps, 1);
    if (FEWEST_STEPS * step_seconds > FIRST_STEPS_SECONDS ||
        (cost.has_fixed_size && cost.peak_bytes > PILOT_BYTES))
        return 0;
    step_timer timer = {.control.watcher = {time_step, &timer, pthread_self()}};
    fit_request request = rows->request;
    request.settings = spec->settings;
    request.control = &timer.control;
    arena memory = {0};
    buffer fitted = {0};
    fit_result result = {&fitted, ARENA_ARRAY(&memory, double, request.posed->features.count), 0};
    blas_enter_serial();
    if (result.importance)
        spec->kind->fit(&request, &result, NULL);
    blas_leave_serial();
    buffer_release(&fitted);
    arena_release(&memory);
    bool is_timed = timer.steps >= FEWEST_STEPS && timer.last > timer.first;
    return is_timed ? step_seconds * (double)(timer.steps - 1) / (timer.last - timer.first) : 0;
}

double pilot_reach(const table_traits *traits)
{
    double rounds = traits->values[TRAIT_PILOT_ROUNDS];
    return (rounds > 0 ? rounds : USUAL_ROUNDS) * BOOSTER_RATE * sqrt(BOOSTER_LEAVES);
}

covey_status pilot_rounds(const pilot_rows *rows, double fit_seconds, float *rounds,
                          covey_error *error)
{
    member_spec booster;
    TRY(spec_parse(BOOSTER, &booster, error));
    if (!rows->request.held_out || rows->request.chosen_count == 0)
        return COVEY_OK;
    double seconds = fmax(BOOSTER_SECONDS, BOOSTER_SHARE * fit_seconds);
    double most = fmin(seconds / cost_on(rows, &booster, 0).round_seconds, MOST_ROUNDS);
    if (most < FEWEST_ROUNDS)
        return COVEY_OK;
    char member[SPEC_TEXT_LIMIT];
    snprintf(member, sizeof member, "%s,trees=%.0f", BOOSTER, most);
    arena memory = {0};
    const tree_model *model;
    covey_status status = small_fit_as(member, rows->request, NULL, &memory, &model, error);
    if (status == COVEY_OK) {
        size_t best = model->tree_count / model->goal.width - 1;
        *rounds = (float)best;
    }
    arena_release(&memory);
    return status;
}
