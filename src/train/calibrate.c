/* Calibration: timing fits of varied members on varied tables, for the history. */
#include "predictor/model/forecast.h"
#include "predictor/model/history.h"
#include "predictor/model/pilot.h"
#include "predictor/model/practice_table.h"
#include "src/base/blas_room.h"
#include "src/base/clock.h"
#include "src/base/cpu.h"
#include "src/base/json.h"
#include "src/base/sizes.h"
#include "src/train/fit_task.h"
#include "src/train/training_input.h"

#include <covey/calibrate.h>

enum {
    DEFAULT_SECONDS = 180,
    DRAWS = 30,        /* of a member, to find one that takes a suitable time */
    BATCH_RECORDS = 64 /* are stored together, so that an interruption loses few */
};

/* Shorter fits say little, and longer ones leave time for too few. */
static const double SHORTEST_FIT = 0.15, LONGEST_FIT = 0.9;

/* Of a generated table: its most cells, and about the seconds that one takes to prepare. */
static const double CELL_LIMIT = 5e6, CELL_SECONDS = 1e-7;

typedef struct {
    const covey_options *options;
    arena memory;
    const char *history;
    double start, seconds;
    random_stream random;
    speed_probe probe;
    time_model *model;
    buffer unsaved; /* of fit_record */
    size_t fit_count, table_count;
} calibration;

/* Some rows of a table, less one fold. */
typedef struct {
    fit_request request;
    labelled_frame held_out;
    table_traits traits;
    pilot_rows pilot;
} exercise;

static double time_left(const calibration *run)
{
    return run->start + run->seconds - clock_now();
}

static covey_status refuse_history(const calibration *run, covey_error *error)
{
    return BAD_INPUT(error, "cannot write the history in %s. Pass --history DIR.", run->history);
}

static covey_status save_records(calibration *run, covey_error *error)
{
    TRY(buffer_status(&run->unsaved, error));
    size_t count = BUFFER_COUNT(&run->unsaved, fit_record);
    run->unsaved.size = 0;
    if (history_append(run->history, BUFFER_ITEMS(&run->unsaved, fit_record), count,
                       &run->options->reading.audience))
        return COVEY_OK;
    return refuse_history(run, error);
}

/* Takes the first `share` of the shard's rows. */
static covey_status set_exercise(calibration *run, const problem *posed, labelled_frame shard,
                                 double share, arena *memory, exercise *set, covey_error *error)
{
    size_t rows = (size_t)ceil(share * (double)shard.rows.rows), counts[2] = {0};
    shard.rows = frame_slice(&shard.rows, 0, rows);
    uint32_t *sides[2] = {ARENA_ARRAY(memory, uint32_t, rows), ARENA_ARRAY(memory, uint32_t, rows)};
    if (memory->failed)
        return NO_MEMORY(error);
    size_t folds = 3 + random_below(&run->random, 6);
    for (uint32_t r = 0; r < rows; r++) {
        bool held = random_below(&run->random, folds) == 0;
        if (shard.weights[r] > 0)
            sides[held][counts[held]++] = r;
    }
    set->request = (fit_request){.posed = posed,
                                 .shard = shard,
                                 .chosen = sides[0],
                                 .chosen_count = counts[0],
                                 .held_out = counts[1] > 0 ? &set->held_out : NULL,
                                 .threads = 1};
    TRY(labels_gather(&shard, sides[1], counts[1], memory, &set->held_out, error));
    TRY(traits_measure(posed, &shard, &set->traits, error));
    uint32_t *chosen = ARENA_ARRAY(memory, uint32_t, PILOT_ROW_LIMIT);
    labelled_frame gathered;
    TRY(chosen ? labels_gather(&shard, chosen,
                               pilot_choose_rows(&shard, posed->features.count, chosen), memory,
                               &gathered, error)
               : NO_MEMORY(error));
    TRY(pilot_rows_make(&set->pilot, posed, gathered, memory, error));
    return pilot_rounds(&set->pilot, 0, &set->traits.values[TRAIT_PILOT_ROUNDS], error);
}

static fit_case case_of(const exercise *set, const member_spec *spec)
{
    const fit_request *request = &set->request;
    fit_shape shape = {request->posed, request->shard.rows.rows, request->chosen_count,
                       .held_out_rows = set->held_out.rows.rows};
    return (fit_case){spec, shape, &set->traits};
}

/* By the thread's own clock, which other processes disturb least. Passes over a fit that might
 * overrun the time limit, but for the first short one: a busy node should not come away empty. */
static covey_status time_fit(calibration *run, exercise *set, const member_spec *spec,
                             covey_error *error)
{
    fit_case fit = case_of(set, spec);
    task_estimate estimate = time_model_estimate(run->model, &fit);
    bool is_first = run->fit_count == 0 && estimate.seconds <= LONGEST_FIT;
    bool may_overrun = estimate.high / probe_speed(&run->probe, spec->kind) > time_left(run);
    if (set->request.chosen_count == 0 || (may_overrun && !is_first))
        return COVEY_OK;
    set->request.settings = spec->settings;
    set->request.seed = random_next(&run->random);
    arena memory = {0};
    buffer result = {0};
    fit_result made = {.fitted = &result};
    double speed = pilot_speed(&set->pilot, spec, set->traits.values[TRAIT_LANDMARK_LEAVES]);
    double start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    covey_status status =
        fit_result_make((fit_method){.kind = spec->kind}, &set->request, &made, &memory, error);
    arena_release(&memory);
    double seconds = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    buffer_release(&result);
    TRY(status);

    fit_record record = record_make(&fit, speed > 0 ? speed : probe_speed(&run->probe, spec->kind),
                                    made.rounds, seconds);
    buffer_put(&run->unsaved, &record, 1, sizeof record);
    listener_progress(&run->options->reading.audience, "calibrating",
                      fmin(1 - time_left(run) / run->seconds, 1));
    /* The first is saved at once, so that a folder that can't be written wastes no time. */
    return run->fit_count++ % BATCH_RECORDS == 0 ? save_records(run, error) : COVEY_OK;
}

/* Settles for the longest of its draws if all are too short, as single trees often are. */
static covey_status time_drawn_member(calibration *run, exercise *set, const learner_kind *kind,
                                      size_t turn, covey_error *error)
{
    member_spec drawn, best;
    double best_seconds = 0;
    for (size_t draw = 0; draw < DRAWS && best_seconds < SHORTEST_FIT; draw++) {
        TRY(spec_draw(kind, turn, &run->random, &drawn, error));
        fit_case fit = case_of(set, &drawn);
        double seconds = time_model_estimate(run->model, &fit).seconds;
        if (seconds > best_seconds && seconds <= LONGEST_FIT) {
            best = drawn;
            best_seconds = seconds;
        }
    }
    return best_seconds > 0 ? time_fit(run, set, &best, error) : COVEY_OK;
}

static covey_status practise(calibration *run, const problem *posed, const training_shard *shard,
                             double share, const preset *listed, covey_error *error)
{
    arena memory = {0};
    exercise set;
    covey_status status = set_exercise(run, posed, shard->rows, share, &memory, &set, error);
    for (size_t i = 0; listed && status == COVEY_OK && i < listed->member_count; i++)
        status = time_fit(run, &set, &listed->members[i], error);
    const learner_kind *kind;
    /* The kinds with the most turns matter most, so they come before the time runs out. */
    for (size_t turn = PRACTICE_TURNS; turn-- > 0;)
        for (size_t k = 0; status == COVEY_OK && (kind = learner_kind_at(k)); k++)
            if (turn == 0 || kind->practice[turn])
                status = time_drawn_member(run, &set, kind, turn, error);
    arena_release(&memory);
    return status;
}

/* The user's table is worth the preset's members, and all the time that there is. */
static covey_status practise_on_input(calibration *run, training_input *input, training_data *data,
                                      bool is_users, covey_error *error)
{
    preset members;
    training_shard shard;
    TRY(training_input_claim(input, error));
    TRY(training_input_prepare(input, data, &members, error));
    TRY(training_data_borrow_shard(data, 0, &shard, error));
    const problem *posed = &data->design.posed;
    TRY(practise(run, posed, &shard, 1, is_users ? &members : NULL, error));
    while (is_users && time_left(run) > LONGEST_FIT && run->fit_count < HISTORY_JOB_LIMIT)
        TRY(practise(run, posed, &shard, random_between(&run->random, 0.1, 1), NULL, error));
    return COVEY_OK;
}

static covey_status practise_on_table(calibration *run, const covey_table *table,
                                      const covey_options *options, covey_error *error)
{
    destination files = {0};
    training_input input = {.table = table, .options = options, .files = &files};
    training_data data = TRAINING_DATA_EMPTY;
    covey_status status = practise_on_input(run, &input, &data, options == run->options, error);
    run->table_count++;
    training_data_release(&data);
    training_input_release(&input);
    destination_release(&files);
    return status;
}

static covey_status practise_on_generated(calibration *run, covey_error *error)
{
    covey_options options = {.target = PRACTICE_TARGET, .scratch = run->options->scratch};
    covey_status status;
    do {
        arena memory = {0};
        covey_table *table = NULL;
        double cells = fmin(CELL_LIMIT, fmax(time_left(run), LONGEST_FIT) / 8 / CELL_SECONDS);
        uint64_t seed = random_derive(run->options->seed, run->table_count);
        status = practice_table_make(seed, cells, &memory, &table, error);
        if (status == COVEY_OK)
            status = practise_on_table(run, table, &options, error);
        covey_table_free(table);
        arena_release(&memory);
    } while (status == COVEY_OK && time_left(run) > fmin(LONGEST_FIT, run->seconds / 2));
    return status;
}

static json_t *describe(const calibration *run)
{
    json_t *speeds = json_object();
    for (size_t i = 0; learner_kind_at(i); i++)
        json_object_set_new(speeds, learner_kind_at(i)->name,
                            json_real(probe_speed(&run->probe, learner_kind_at(i))));
    return json_pack("{s:I, s:I, s:f, s:o?, s:o}", "fits", (json_int_t)run->fit_count, "tables",
                     (json_int_t)run->table_count, "seconds", clock_now() - run->start, "history",
                     json_string(run->history), "speeds", speeds);
}

static covey_status calibrate(calibration *run, const covey_table *table, covey_error *error)
{
    const covey_options *options = run->options;
    run->history = options->no_history ? NULL : history_folder(options->history, &run->memory);
    if (!run->history)
        return BAD_INPUT(error, "calibration needs a folder for its records. Pass --history DIR.");
    if (!table && options->target)
        return BAD_INPUT(error, "--target needs a table. Name one, or leave both out.");
    if (!history_is_writable(run->history))
        return refuse_history(run, error);
    run->probe = probe_measure();
    TRY(time_model_load(run->history, &options->reading.audience, &run->model, error));
    TRY(table ? practise_on_table(run, table, options, error) : practise_on_generated(run, error));
    return save_records(run, error);
}

covey_status covey_calibrate(const covey_table *table, const covey_options *options, char **summary,
                             covey_error *error)
{
    options = options_or_defaults(options);
    calibration run = {.options = options,
                       .start = clock_now(),
                       .seconds = options->time_limit > 0 ? options->time_limit : DEFAULT_SECONDS,
                       .random = {options->seed}};
    TRY(blas_make_room(0, error));
    blas_enter_serial();
    covey_status status = calibrate(&run, table, error);
    blas_leave_serial();
    if (status == COVEY_OK && summary)
        status = json_hand_over(describe(&run), summary, error);
    time_model_free(run.model);
    buffer_release(&run.unsaved);
    arena_release(&run.memory);
    return status;
}
