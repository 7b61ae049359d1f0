/* The resident operator through its public interface, against products in long double, on real
 * ranks with real signals. Every rank runs each job; the root checks it. */
#include "src/base/arena.h"
#include "src/base/clock.h"
#include "src/base/json.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/runtime/context.h"
#include "tests/support/ranks.h"

#include <covey/operator.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 16, STRIPED_ROWS = 1501, STRIPED_COLUMNS = 2203 };

/* Gathered once: a rank frozen inside a later broadcast would keep others out of the job. */
static pid_t processes[MOST_RANKS];

typedef struct {
    void *values;
    covey_precision precision;
    covey_layout layout;
    size_t rows, columns;
    covey_matrix *handle;
} array;

typedef struct {
    covey_context *context;
    size_t rows, columns;
    covey_precision precision;
    int tolerance, frozen_count;     /* the last ranks are the ones to freeze */
    double spoiler;                  /* goes into the last entry of A, unless it is 0 */
    double (*scale)(size_t, size_t); /* of A; NULL for rows far apart */
    bool has_integers;
    const char *trace;

    random_stream random;
    arena memory;
    array a;
    size_t warnings;
} trial;

static size_t position(const array *of, size_t row, size_t column)
{
    return of->layout == COVEY_ROW_MAJOR ? row * of->columns + column : column * of->rows + row;
}

static double entry(const array *of, size_t row, size_t column)
{
    size_t at = position(of, row, column);
    return of->precision == COVEY_FLOAT32 ? ((float *)of->values)[at] : ((double *)of->values)[at];
}

static void set_entry(const array *of, size_t row, size_t column, double value)
{
    if (of->precision == COVEY_FLOAT32)
        ((float *)of->values)[position(of, row, column)] = (float)value;
    else
        ((double *)of->values)[position(of, row, column)] = value;
}

/* `scale` gives each entry's size. The layout is left to chance. */
static array random_array(trial *self, size_t rows, size_t columns, double (*scale)(size_t, size_t))
{
    array made = {.values = ARENA_ARRAY(&self->memory, double, rows *columns),
                  .precision = self->precision,
                  .layout = (covey_layout)random_below(&self->random, 2),
                  .rows = rows,
                  .columns = columns};
    CHECK(covey_matrix_wrap(made.values, made.precision, made.layout, rows, columns, 0,
                            &made.handle, NULL) == COVEY_OK);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < columns; j++)
            set_entry(&made, i, j, (2 * random_uniform(&self->random) - 1) * scale(i, j));
    return made;
}

static double rows_far_apart(size_t row, size_t column)
{
    (void)column;
    static const double scales[] = {1, 1e6, 1e-6, 0, 1e12, 1, 1e-12};
    return scales[row % COUNT_OF(scales)];
}

static double columns_far_apart(size_t row, size_t column)
{
    (void)row;
    return column % 2 ? 1e-9 : 1e9;
}

/* Each entry's error is measured against its own row of the operator and column of x. */
static void check_product(const trial *self, bool transposed, const array *x, const array *y)
{
    double tolerance = self->precision == COVEY_FLOAT32 ? 2e-4 : 1e-12;
    for (size_t i = 0; i < y->rows; i++) {
        for (size_t j = 0; j < y->columns; j++) {
            long double sum = 0, row_squares = 0, column_squares = 0;
            for (size_t k = 0; k < x->rows; k++) {
                long double a = transposed ? entry(&self->a, k, i) : entry(&self->a, i, k);
                long double b = entry(x, k, j);
                sum += a * b;
                row_squares += a * a;
                column_squares += b * b;
            }
            CHECK(fabsl(entry(y, i, j) - sum) <=
                  tolerance * sqrtl(row_squares * column_squares / x->rows));
        }
    }
}

static void apply_and_check(trial *self, covey_operator *a, bool transposed, size_t width)
{
    array x = random_array(self, transposed ? self->rows : self->columns, width, columns_far_apart);
    array y = random_array(self, transposed ? self->columns : self->rows, width, columns_far_apart);
    CHECK((transposed ? covey_operator_apply_transpose
                      : covey_operator_apply)(a, x.handle, y.handle, NULL) == COVEY_OK);
    check_product(self, transposed, &x, &y);
    covey_matrix_free(x.handle);
    covey_matrix_free(y.handle);
}

static void freeze_last_ranks(const trial *self)
{
    for (int i = 1; i <= self->frozen_count; i++)
        ranks_freeze(processes[self->context->size - i]);
}

static void wake_last_ranks(const trial *self)
{
    for (int i = 1; i <= self->frozen_count; i++)
        kill(processes[self->context->size - i], SIGCONT);
}

/* The frozen ranks miss the encoding of the transpose, and have to make up for it. */
static covey_status apply_around_a_freeze(covey_operator *a, void *user, covey_error *error)
{
    (void)error;
    trial *self = user;
    apply_and_check(self, a, false, 1);
    freeze_last_ranks(self);
    apply_and_check(self, a, false, 3);
    apply_and_check(self, a, true, 1);
    apply_and_check(self, a, false, 1);
    wake_last_ranks(self);
    apply_and_check(self, a, true, 2);
    return COVEY_OK;
}

/* With the second rank stopped, nothing is decoded unless the first has caught up. */
static covey_status stop_one_rank_then_another(covey_operator *a, void *user, covey_error *error)
{
    (void)error;
    trial *self = user;
    for (int rank = 1; rank <= 2; rank++) {
        ranks_freeze(processes[rank]);
        for (int round = 0; round < 100; round++)
            apply_and_check(self, a, round % 2, 1);
        kill(processes[rank], SIGCONT);
    }
    return COVEY_OK;
}

static covey_status freeze_for_good(covey_operator *a, void *user, covey_error *error)
{
    (void)error;
    freeze_last_ranks(user);
    apply_and_check(user, a, false, 1);
    return COVEY_OK;
}

static double peaks_in_first_column(size_t row, size_t column)
{
    return column > 0 ? 1 : 1.7e9 * (row % 7 < 3);
}

static double zero_in_first_row(size_t row, size_t column)
{
    (void)column;
    return row > 0;
}

static covey_status apply_past_the_peaks(covey_operator *a, void *user, covey_error *error)
{
    trial *self = user;
    array x = random_array(self, self->columns, 1, zero_in_first_row);
    array y = random_array(self, self->rows, 1, zero_in_first_row);
    freeze_last_ranks(self);
    CHECK(covey_operator_apply(a, x.handle, y.handle, error) == COVEY_OK);
    wake_last_ranks(self);
    for (size_t i = 0; i < self->rows; i++)
        set_entry(&self->a, i, 0, 0); /* so that they excuse no error */
    check_product(self, false, &x, &y);
    covey_matrix_free(x.handle);
    covey_matrix_free(y.handle);
    return COVEY_OK;
}

static double hundreds(size_t row, size_t column)
{
    (void)column;
    return row % 3 ? 100 : 400;
}

static void round_entries(const array *of)
{
    for (size_t i = 0; i < of->rows; i++)
        for (size_t j = 0; j < of->columns; j++)
            set_entry(of, i, j, rint(entry(of, i, j)));
}

static covey_status apply_to_integers(covey_operator *a, void *user, covey_error *error)
{
    trial *self = user;
    array x = random_array(self, self->columns, 2, hundreds);
    array y = random_array(self, self->rows, 2, hundreds);
    round_entries(&x);
    freeze_last_ranks(self);
    CHECK(covey_operator_apply(a, x.handle, y.handle, error) == COVEY_OK);
    wake_last_ranks(self);
    for (size_t i = 0; i < y.rows * y.columns; i++) {
        double sum = 0;
        for (size_t k = 0; k < x.rows; k++)
            sum += entry(&self->a, i / 2, k) * entry(&x, k, i % 2);
        CHECK(entry(&y, i / 2, i % 2) == sum);
    }
    covey_matrix_free(x.handle);
    covey_matrix_free(y.handle);
    return COVEY_OK;
}

static covey_status make_mistakes(covey_operator *a, void *user, covey_error *error)
{
    trial *self = user;
    array x = random_array(self, self->columns, 2, columns_far_apart);
    array y = random_array(self, self->rows, 2, columns_far_apart);
    double before = entry(&y, 0, 0);
    CHECK(covey_operator_apply(a, y.handle, x.handle, error) == COVEY_BAD_INPUT);
    CHECK(strstr(error->message, "x must be 5 x 2 and y 9 x 2"));
    set_entry(&x, 3, 1, NAN);
    CHECK(covey_operator_apply(a, x.handle, y.handle, error) == COVEY_BAD_INPUT);
    CHECK(strstr(error->message, "NaN in row 3, column 1") && entry(&y, 0, 0) == before);
    apply_and_check(self, a, false, 2);

    set_entry(&x, 3, 1, 1e300); /* only the rows of 1e12 overflow */
    CHECK(covey_operator_apply(a, x.handle, y.handle, error) == COVEY_OK);
    for (size_t i = 0; i < self->rows; i++)
        CHECK(isfinite(entry(&y, i, 0)) && !isinf(entry(&y, i, 1)) == (i != 4));
    covey_matrix_free(x.handle);
    covey_matrix_free(y.handle);
    return FAIL(error, COVEY_STOPPED, "the solver gave up");
}

static void count_warning(void *user, covey_event event, const char *text, double fraction)
{
    (void)text;
    (void)fraction;
    ((trial *)user)->warnings += event == COVEY_EVENT_WARNING;
}

static covey_error run_job(trial *self, covey_operator_function function)
{
    covey_error outcome = {0};
    if (self->context->rank != ROOT) {
        covey_operator_run(self->context, NULL, NULL, NULL, NULL, &outcome);
        return outcome;
    }
    self->random.state = self->rows;
    self->a =
        random_array(self, self->rows, self->columns, self->scale ? self->scale : rows_far_apart);
    if (self->has_integers)
        round_entries(&self->a);
    if (self->spoiler != 0)
        set_entry(&self->a, self->rows - 1, self->columns - 1, self->spoiler);
    char tolerance[16];
    snprintf(tolerance, sizeof tolerance, "%d", self->tolerance);
    covey_options *options;
    CHECK(covey_options_create(&options, NULL) == COVEY_OK);
    CHECK(covey_options_set(options, "tolerate", tolerance, NULL) == COVEY_OK);
    CHECK(covey_options_set(options, "threads", self->rows % 2 ? "3" : "1", NULL) == COVEY_OK);
    CHECK(!self->trace || covey_options_set(options, "trace", self->trace, NULL) == COVEY_OK);
    covey_options_set_listener(options, count_warning, self);
    covey_operator_run(self->context, self->a.handle, options, function, self, &outcome);
    covey_options_free(options);
    covey_matrix_free(self->a.handle);
    arena_release(&self->memory);
    return outcome;
}

static json_int_t summary_count(const trial *self, const char *key)
{
    json_t *summary = json_loads(covey_context_summary(self->context), 0, NULL);
    const json_t *value = json_object_get(summary, key);
    CHECK(json_is_integer(value));
    json_int_t count = json_integer_value(value);
    json_decref(summary);
    return count;
}

/* On a busy machine a healthy rank may stall now and then, which rightly costs a recomputation. */
static void tolerated_stragglers_are_decoded_around(covey_context *context)
{
    static const size_t shapes[][2] = {
        {1, 1}, {1, 40}, {2, 3}, {37, 1}, {101, 67}, {256, 300}, {STRIPED_ROWS, STRIPED_COLUMNS}};
    for (int tolerance = 0; tolerance < context->size && tolerance <= 2; tolerance++) {
        size_t stalled_jobs = 0;
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            bool single = (i + (size_t)tolerance) % 2 == 0;
            trial self = {.context = context,
                          .rows = shapes[i][0],
                          .columns = shapes[i][1],
                          .precision = single ? COVEY_FLOAT32 : COVEY_FLOAT64,
                          .tolerance = tolerance,
                          .frozen_count = tolerance};
            CHECK(run_job(&self, apply_around_a_freeze).status == COVEY_OK);
            if (context->rank != ROOT)
                continue;
            CHECK(summary_count(&self, "rounds") == 5);
            CHECK(summary_count(&self, "recomputed_blocks") == 0 || self.warnings > 0);
            stalled_jobs += self.warnings > 0;
            if (tolerance == 0)
                CHECK(summary_count(&self, "decoded_blocks") == 0);
        }
        CHECK(stalled_jobs < COUNT_OF(shapes) / 2);
    }
}

static void a_stopped_rank_rejoins(covey_context *context)
{
    trial self = {.context = context, .rows = 90, .columns = 70, .tolerance = 1};
    CHECK(run_job(&self, stop_one_rank_then_another).status == COVEY_OK);
    if (context->rank == ROOT)
        CHECK(summary_count(&self, "decoded_blocks") >= 90 &&
              summary_count(&self, "recomputed_blocks") < 10);
}

static void one_straggler_too_many_is_recomputed(covey_context *context)
{
    trial self = {.context = context,
                  .rows = STRIPED_ROWS,
                  .columns = STRIPED_COLUMNS,
                  .tolerance = context->size > 2,
                  .frozen_count = 1 + (context->size > 2)};
    CHECK(run_job(&self, apply_around_a_freeze).status == COVEY_OK);
    if (context->rank == ROOT)
        CHECK(summary_count(&self, "recomputed_blocks") >= 3 && self.warnings == 1);
}

static void drowned_rows_are_recomputed(covey_context *context)
{
    trial self = {.context = context,
                  .rows = STRIPED_ROWS,
                  .columns = STRIPED_COLUMNS,
                  .tolerance = 1,
                  .frozen_count = 1,
                  .scale = peaks_in_first_column};
    CHECK(run_job(&self, apply_past_the_peaks).status == COVEY_OK);
    if (context->rank == ROOT)
        CHECK(summary_count(&self, "recomputed_blocks") > 0);
}

/* In float32 the noise of decoding would be too much for rounding. */
static void integers_give_integers(covey_context *context, covey_precision precision)
{
    trial self = {.context = context,
                  .rows = (size_t)2 * STRIPED_ROWS, /* for stripes in float32 too */
                  .columns = STRIPED_COLUMNS,
                  .precision = precision,
                  .tolerance = 1,
                  .frozen_count = 1,
                  .scale = hundreds,
                  .has_integers = true};
    CHECK(run_job(&self, apply_to_integers).status == COVEY_OK);
    if (context->rank == ROOT)
        CHECK(summary_count(&self, precision == COVEY_FLOAT64 ? "decoded_blocks"
                                                              : "recomputed_blocks") > 0);
}

static void the_job_ends_without_a_frozen_rank(covey_context *context)
{
    char trace[64];
    snprintf(trace, sizeof trace, "operator-%d.trace.h5", (int)getpid());
    trial self = {.context = context,
                  .rows = 50,
                  .columns = 20,
                  .tolerance = 1,
                  .frozen_count = 1,
                  .trace = trace};
    CHECK(run_job(&self, freeze_for_good).status == COVEY_OK);
    if (context->rank != ROOT)
        return;
    const int *lost;
    CHECK(covey_context_lost_ranks(context, &lost) == 1 && lost[0] == context->size - 1);
    CHECK(strstr(covey_context_summary(context), "\"rounds_missed\": [0, 0, 0, 1]") ||
          self.warnings > 1);
    CHECK(unlink(trace) == 0);
    wake_last_ranks(&self);
}

static void mistakes_are_refused_by_name(covey_context *context)
{
    trial self = {.context = context, .rows = 9, .columns = 5, .tolerance = context->size > 1};
    covey_error outcome = run_job(&self, make_mistakes);
    CHECK(outcome.status == COVEY_STOPPED && strcmp(outcome.message, "the solver gave up") == 0);

    self.spoiler = -INFINITY;
    outcome = run_job(&self, make_mistakes);
    CHECK(outcome.status == COVEY_BAD_INPUT &&
          strstr(outcome.message, "-infinity in row 8, column 4"));

    self.tolerance = context->size;
    outcome = run_job(&self, make_mistakes);
    CHECK(outcome.status == COVEY_BAD_INPUT && strstr(outcome.message, "it can be at most"));
}

int main(void)
{
    covey_context *context = ranks_begin();
    CHECK(context->size <= MOST_RANKS);
    for (int rank = 0; rank < context->size; rank++)
        processes[rank] = process_of_rank(rank);
    tolerated_stragglers_are_decoded_around(context);
    mistakes_are_refused_by_name(context);
    if (context->size == 4)
        the_job_ends_without_a_frozen_rank(context);
    if (context->size > 1)
        one_straggler_too_many_is_recomputed(context);
    if (context->size > 2) {
        a_stopped_rank_rejoins(context);
        drowned_rows_are_recomputed(context);
        integers_give_integers(context, COVEY_FLOAT64);
        integers_give_integers(context, COVEY_FLOAT32);
    }
    return ranks_end(context);
}
