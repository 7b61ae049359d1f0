/* The time model on tables that it never saw: each table's shipped records are predicted from those
 * of all other tables. Then what loading and asking the model cost. */
#include "predictor/model/forecast.h"
#include "predictor/model/example.h"
#include "predictor/model/shipped.h"
#include "src/base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUESTIONS = 100000 };

static const double SHORTEST_TASK = 0.2;

typedef struct {
    const fit_record *record;
    member_spec spec;
    bool is_real, predicted;
    task_estimate estimate;
} trial;

static void require(bool condition)
{
    if (!condition) {
        fputs("forecast: out of memory, or the shipped records are damaged\n", stderr);
        exit(EXIT_FAILURE);
    }
}

static void predict_table(trial *trials, size_t count, uint64_t table)
{
    buffer others = {0};
    for (size_t i = 0; i < count; i++)
        if (record_table_key(trials[i].record) != table)
            buffer_put(&others, trials[i].record, 1, sizeof(fit_record));
    time_model *model;
    require(time_model_make(BUFFER_ITEMS(&others, fit_record), BUFFER_COUNT(&others, fit_record), 0,
                            &model, NULL) == COVEY_OK);
    for (trial *one = trials; one < trials + count; one++)
        if (record_table_key(one->record) == table) {
            one->estimate = time_model_estimate_record(model, one->record, &one->spec);
            one->predicted = true;
        }
    time_model_free(model);
    buffer_release(&others);
}

/* Of the errors of some predictions. */
typedef struct {
    buffer relative;
    double within_twice, absolute;
} score;

static void score_add(score *sums, double predicted, double seconds)
{
    buffer_put_f64(&sums->relative, fabs(predicted - seconds) / seconds);
    sums->within_twice += predicted <= 2 * seconds && seconds <= 2 * predicted;
    sums->absolute += fabs(predicted - seconds);
}

static int by_size(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static void score_print(score *sums, size_t count)
{
    double *relative = BUFFER_ITEMS(&sums->relative, double);
    require(!sums->relative.failed);
    qsort(relative, count, sizeof *relative, by_size);
    printf(" %.0f%% | %.0f%% | %.3f s |", 50 * (relative[count / 2] + relative[(count - 1) / 2]),
           100 * sums->within_twice / (double)count, sums->absolute / (double)count);
    buffer_release(&sums->relative);
}

/* A NULL kind stands for all. */
static void print_row(const trial *trials, size_t count, const learner_kind *kind, bool stops_early,
                      bool real_only)
{
    score learned = {0}, analytic = {0};
    size_t tasks = 0, held = 0;
    for (const trial *one = trials; one < trials + count; one++) {
        const fit_record *record = one->record;
        double seconds = record->seconds * record->speed;
        if ((kind && one->spec.kind != kind) || record->cost.may_stop_early != stops_early ||
            (real_only && !one->is_real) || one->estimate.seconds / record->speed <= SHORTEST_TASK)
            continue;
        tasks++;
        held += one->estimate.low <= seconds && seconds <= one->estimate.high;
        score_add(&learned, one->estimate.seconds / record->speed, record->seconds);
        score_add(&analytic, cost_seconds(&record->cost, record->cost.rounds) / record->speed,
                  record->seconds);
    }
    if (tasks == 0)
        return;
    printf("| %s | %s | %zu |",
           kind        ? kind->name
           : real_only ? "all, real tables only"
                       : "all",
           stops_early ? "early stop" : "fixed", tasks);
    score_print(&learned, tasks);
    printf(" %.0f%% |", 100 * (double)held / (double)tasks);
    score_print(&analytic, tasks);
    putchar('\n');
}

static void print_accuracy(const trial *trials, size_t count)
{
    puts("| Kind | Rounds | Tasks | Median error | Within 2× | Mean absolute error | In interval |"
         " Analytic: median | Within 2× | Mean absolute |\n"
         "|---|---|---|---|---|---|---|---|---|---|");
    for (int stops_early = 0; stops_early <= 1; stops_early++) {
        for (size_t k = 0; learner_kind_at(k); k++)
            print_row(trials, count, learner_kind_at(k), stops_early, false);
        print_row(trials, count, NULL, stops_early, false);
        print_row(trials, count, NULL, stops_early, true);
    }
}

static double time_questions(time_model *model, const trial *trials, size_t count, size_t questions)
{
    double start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < questions; i++)
        time_model_estimate_record(model, trials[i % count].record, &trials[i % count].spec);
    return clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
}

static void print_costs(const trial *trials, size_t count)
{
    time_model *model;
    double start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    require(time_model_load(NULL, NULL, &model, NULL) == COVEY_OK);
    double loading = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    double fitting = time_questions(model, trials, count, count);
    printf("\nLoading: %.1f ms. Fitting all kinds and asking each case once: %.1f ms.\n%d "
           "estimates of %zu cases: %.2f s.\n",
           1e3 * loading, 1e3 * fitting, QUESTIONS, count,
           time_questions(model, trials, count, QUESTIONS));
    time_model_free(model);
}

int main(void)
{
    buffer records = {0};
    require(shipped_read(FROM_REAL_TABLES, &records));
    size_t real_count = BUFFER_COUNT(&records, fit_record);
    require(shipped_read(FROM_GENERATED_TABLES, &records));
    size_t count = BUFFER_COUNT(&records, fit_record), tables = 0;
    trial *trials = calloc(count, sizeof *trials);
    require(trials && !records.failed);
    for (size_t i = 0; i < count; i++) {
        trials[i].record = &BUFFER_ITEMS(&records, fit_record)[i];
        trials[i].is_real = i < real_count;
        require(spec_parse(trials[i].record->spec, &trials[i].spec, NULL) == COVEY_OK);
    }
    for (size_t i = 0; i < count; i++)
        if (!trials[i].predicted) {
            predict_table(trials, count, record_table_key(trials[i].record));
            tables++;
        }
    printf("%zu fits on %zu tables; %zu of them on real ones.\n\n", count, tables, real_count);
    print_accuracy(trials, count);
    print_costs(trials, count);
    free(trials);
    buffer_release(&records);
    return EXIT_SUCCESS;
}
