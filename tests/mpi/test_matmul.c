/* covey_matmul() against plain GEMM. Ranks other than the root serve until an order says no more.
 */
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/runtime/context.h"
#include "tests/support/products.h"
#include "tests/support/ranks.h"

#include <covey/covey.h>
#include <jansson.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MIXING_CODES = 4, MOST_RANKS = 64, MOST_ATTEMPTS = 4 };
static const char *const codes[] = {"mds",       "polynomial", "matdot",    "entangled",
                                    "replicate", "none",       "scalapack", "auto"};

static covey_context *context;
static arena memory;
static pid_t processes[MOST_RANKS];

typedef struct {
    const char *code, *split; /* the split may be NULL */
    matrix a, b;              /* row-major float64 */
    covey_precision precision;
    bool transpose_a, transpose_b, through_files;
    int frozen[2]; /* ranks, or 0, that stop before their first order and wake after the last panel
                    */
    bool freezes_midway; /* they stop after the first panel instead, with any amount of work done */
    bool warned;

    covey_error error;
    matrix c;
    double decoded, recomputed, error_estimate;
} trial;

static void announce(int more)
{
    MPI_Request request;
    MPI_Ibcast(&more, 1, MPI_INT, ROOT, MPI_COMM_WORLD, &request);
    CHECK(mpi_wait(&request, NULL) == COVEY_OK);
}

static void serve(void)
{
    for (int more;;) {
        MPI_Request request;
        MPI_Ibcast(&more, 1, MPI_INT, ROOT, MPI_COMM_WORLD, &request);
        CHECK(mpi_wait(&request, NULL) == COVEY_OK);
        if (!more)
            return;
        covey_matmul(context, NULL, NULL, NULL, NULL, NULL);
    }
}

static void freeze_ranks(const trial *run)
{
    for (size_t i = 0; i < COUNT_OF(run->frozen) && run->frozen[i]; i++)
        ranks_freeze(processes[run->frozen[i]]);
}

static void listen_to(void *user, covey_event event, const char *text, double fraction)
{
    (void)text;
    trial *run = user;
    run->warned |= event == COVEY_EVENT_WARNING;
    if (event != COVEY_EVENT_PROGRESS)
        return;
    if (fraction < 1)
        freeze_ranks(run);
    for (size_t i = 0; fraction == 1 && i < COUNT_OF(run->frozen) && run->frozen[i]; i++)
        kill(processes[run->frozen[i]], SIGCONT);
}

static covey_matrix *handle_of(const trial *run, matrix view, const char *place)
{
    covey_matrix *made;
    if (run->through_files)
        CHECK(covey_matrix_open(place, &made, NULL) == COVEY_OK);
    else
        CHECK(covey_matrix_wrap(view.data, view.type,
                                view.transposed ? COVEY_COLUMN_MAJOR : COVEY_ROW_MAJOR, view.rows,
                                view.columns, view.stride, &made, NULL) == COVEY_OK);
    return made;
}

static covey_matrix *operand_of(const trial *run, matrix numbers, bool transpose, const char *place)
{
    matrix stored = laid_out(transpose ? matrix_transpose(numbers) : numbers, run->precision,
                             numbers.rows % 2, &memory);
    if (run->through_files)
        save_matrix(place, stored);
    return handle_of(run, stored, place);
}

static covey_options *options_of(trial *run)
{
    covey_options *options;
    CHECK(covey_options_create(&options, NULL) == COVEY_OK);
    const char *settings[][2] = {{"code", run->code},
                                 {"no-trace", "true"},
                                 {"threads", run->transpose_a ? "2" : "1"},
                                 {"transpose-a", run->transpose_a ? "true" : "false"},
                                 {"transpose-b", run->transpose_b ? "true" : "false"}};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        CHECK(covey_options_set(options, settings[i][0], settings[i][1], NULL) == COVEY_OK);
    CHECK(!run->split || covey_options_set(options, "split", run->split, NULL) == COVEY_OK);
    covey_options_set_listener(options, listen_to, run);
    return options;
}

static void read_summary(trial *run)
{
    json_t *summary = json_loads(covey_context_summary(context), 0, NULL);
    CHECK(json_unpack(summary, "{sF sF sF}", "decoded_blocks", &run->decoded, "recomputed_blocks",
                      &run->recomputed, "error_estimate", &run->error_estimate) == 0);
    json_decref(summary);
}

static covey_status multiply(trial *run)
{
    run->c = laid_out(random_factor(run->a.rows, run->b.columns, 3, &memory), run->precision,
                      run->transpose_b, &memory);
    covey_matrix *a = operand_of(run, run->a, run->transpose_a, "a.h5:/A");
    covey_matrix *b = operand_of(run, run->b, run->transpose_b, "b.h5:/B");
    covey_matrix *c = handle_of(run, run->c, "c.h5:/in/group");
    covey_options *options = options_of(run);
    announce(true);
    if (!run->freezes_midway)
        freeze_ranks(run);
    covey_status status = covey_matmul(context, a, b, c, options, &run->error);
    if (status == COVEY_OK)
        read_summary(run);
    if (status == COVEY_OK && run->through_files)
        run->c = load_matrix("c.h5:/in/group", &memory);
    covey_options_free(options);
    covey_matrix_free(a);
    covey_matrix_free(b);
    covey_matrix_free(c);
    return status;
}

static void expect_product(trial *run)
{
    double error = INFINITY;
    if (multiply(run) == COVEY_OK) {
        matrix truth = plain_product(run->a, run->b, &memory);
        error = truth.rows > truth.columns && truth.columns < 16 /* short rows may cancel out */
                    ? worst_row_error(matrix_transpose(run->c), matrix_transpose(truth), &memory)
                    : worst_row_error(run->c, truth, &memory);
    }
    bool accurate = error <= (run->precision == COVEY_FLOAT32 ? 2e-4 : 1e-12);
    if (!accurate)
        fprintf(stderr, "%s, %zu x %zu x %zu in %s: error %g. %s\n", run->code, run->a.rows,
                run->b.columns, run->a.columns, precision_name(run->precision), error,
                run->error.message);
    CHECK(accurate);
    arena_release(&memory);
}

static trial trial_of(const char *code, size_t rows, size_t columns, size_t inner)
{
    return (trial){.code = code,
                   .a = random_factor(rows, inner, 1, &memory),
                   .b = random_factor(inner, columns, 2, &memory)};
}

static double *entry(matrix of, size_t row, size_t column)
{
    return (double *)of.data + row * of.stride + column;
}

static void any_shape_and_layout_gives_the_product(size_t code)
{
    static const size_t shapes[][3] = {{0, 3, 2},    {3, 0, 2},      {3, 2, 0},   {1, 1, 1},
                                       {2, 17, 3},   {301, 1, 40},   {1, 130, 7}, {23, 19, 9001},
                                       {67, 45, 33}, {515, 530, 129}};
    /* ScaLAPACK spins while it waits, which takes long on more ranks than cores. */
    bool spins = strcmp(codes[code], "scalapack") == 0 && context->size > 2;
    for (size_t i = spins ? COUNT_OF(shapes) - 1 : 0; i < COUNT_OF(shapes); i++) {
        trial run = trial_of(codes[code], shapes[i][0], shapes[i][1], shapes[i][2]);
        size_t variant = 7 * i + 5 * code + 3 * (size_t)context->size;
        run.precision = variant & 1 ? COVEY_FLOAT32 : COVEY_FLOAT64;
        run.transpose_a = variant & 2;
        run.transpose_b = variant & 4;
        run.through_files = variant & 8;
        expect_product(&run);
    }
}

/* Rows of A lie 2^40 apart or are zero, and its columns undo the scales of B's rows. */
static void spread_scales(const trial *run)
{
    for (size_t l = 0; l < run->a.columns; l++) {
        for (size_t i = 0; i < run->a.rows; i++)
            *entry(run->a, i, l) *= i % 11 ? ldexp(1, 20 * (int)(i % 3) + 8 * (int)(l % 7)) : 0;
        for (size_t j = 0; j < run->b.columns; j++)
            *entry(run->b, l, j) *= ldexp(1, 4 * (int)(j % 5) - 8 * (int)(l % 7));
    }
}

/* On a busy machine a healthy rank may stall too, and its shares are then rightly recomputed. That
 * does not happen every time, as a fault would. */
static bool must_repeat(const trial *run, int *attempts)
{
    bool recomputed = run->recomputed > 0 || run->warned;
    CHECK(!recomputed || ++*attempts < MOST_ATTEMPTS);
    return recomputed;
}

static void a_frozen_rank_is_not_waited_for(size_t code, int rank, bool scaled)
{
    bool decodes = code < MIXING_CODES && context->size > 3;
    trial run;
    int attempts = 0;
    do {
        run = trial_of(codes[code], 1100, 700, 300);
        run.frozen[0] = rank;
        if (scaled)
            spread_scales(&run);
        expect_product(&run);
    } while (decodes && must_repeat(&run, &attempts));
    CHECK(run.error_estimate < 1e-12 && (!decodes || run.decoded > 0));
}

static void a_rank_may_freeze_amid_its_shares(size_t code)
{
    trial run = trial_of(codes[code], 1100, 700, 300);
    run.frozen[0] = 1;
    run.freezes_midway = true;
    expect_product(&run);
}

static void scale_part(matrix of, matrix_block part, size_t row_step, double factor)
{
    for (size_t r = part.row; r < part.row + part.rows; r += row_step)
        for (size_t c = part.column; c < part.column + part.columns; c++)
            *entry(of, r, c) *= factor;
}

static trial uneven_trial(size_t code, covey_precision precision)
{
    trial run = trial_of(codes[code], 600, 400, 200);
    run.precision = precision;
    run.frozen[0] = 1;
    return run;
}

static void peaks_that_meet_small_rows_do_no_harm(size_t code, double peak, double met)
{
    trial run;
    int attempts = 0;
    do {
        run = uneven_trial(code, peak < 1e10 ? COVEY_FLOAT32 : COVEY_FLOAT64);
        scale_part(run.a, (matrix_block){0, 0, 600, 1}, 7, peak);
        scale_part(run.b, (matrix_block){0, 0, 1, 400}, 1, met);
        expect_product(&run);
    } while (must_repeat(&run, &attempts));
}

static void huge_operands_are_no_overflow(size_t code)
{
    trial run = uneven_trial(code, COVEY_FLOAT32);
    scale_part(run.a, (matrix_block){0, 0, 600, 200}, 1, 1e-10);
    scale_part(run.b, (matrix_block){0, 0, 200, 400}, 1, 5e37);
    expect_product(&run);
}

/* Every seventh row of C underflows to zero. */
static void underflow_spoils_no_other_row(size_t code, covey_precision precision, double tiny)
{
    trial run = uneven_trial(code, precision);
    matrix truth = plain_product(run.a, run.b, &memory);
    scale_part(run.a, (matrix_block){0, 0, 600, 200}, 7, tiny);
    scale_part(run.b, (matrix_block){0, 0, 200, 400}, 1, tiny);
    CHECK(multiply(&run) == COVEY_OK);
    double found[400];
    for (size_t r = 0; r < 600; r++) {
        matrix_copy(matrix_packed(found, 1, 400, COVEY_FLOAT64), matrix_part(run.c, r, 0, 1, 400));
        for (size_t c = 0; c < 400; c++)
            CHECK(fabs(found[c] / tiny - (r % 7 ? *entry(truth, r, c) : 0)) < 2e-3);
    }
    arena_release(&memory);
}

static void random_scales_keep_each_row_accurate(size_t code, uint64_t seed)
{
    trial run = uneven_trial(code, seed % 2 ? COVEY_FLOAT32 : COVEY_FLOAT64);
    random_stream random = {.state = seed};
    for (int i = 0; i < 40; i++) {
        matrix of = i % 2 ? run.a : run.b;
        matrix_block line = {random_below(&random, of.rows), 0, 1, of.columns};
        if (i % 4 < 2)
            line = (matrix_block){0, random_below(&random, of.columns), of.rows, 1};
        double factor = ldexp(i % 13 > 0, (int)random_below(&random, 41) - 20);
        scale_part(of, line, 1 + random_below(&random, 3), factor);
    }
    expect_product(&run);
}

static void uneven_scales_give_the_product(size_t code)
{
    peaks_that_meet_small_rows_do_no_harm(code, 1.7e9, 0);
    peaks_that_meet_small_rows_do_no_harm(code, 1e6, 1e-6);
    peaks_that_meet_small_rows_do_no_harm(code, 1e12, 1e-12);
    huge_operands_are_no_overflow(code);
    underflow_spoils_no_other_row(code, COVEY_FLOAT32, 1e-25);
    underflow_spoils_no_other_row(code, COVEY_FLOAT64, 1e-170);
    for (uint64_t seed = 0; seed < 4; seed++)
        random_scales_keep_each_row_accurate(code, 4 * code + seed);
}

static void round_to_integers(matrix of, double size)
{
    for (size_t i = 0; i < of.rows * of.columns; i++)
        *entry(of, 0, i) = rint(*entry(of, 0, i) * size);
}

/* `size` is that of a typical entry. Every fifth row of A keeps its fractions, or is zero. */
static trial integers_stay_exact(size_t code, covey_precision precision, double size, double fifth)
{
    trial run = uneven_trial(code, precision);
    run.transpose_b = code % 2;
    round_to_integers(run.a, size);
    round_to_integers(run.b, size);
    scale_part(run.a, (matrix_block){0, 0, 600, 200}, 5, fifth);
    matrix truth = plain_product(run.a, run.b, &memory);
    CHECK(multiply(&run) == COVEY_OK);
    matrix found = laid_out(run.c, COVEY_FLOAT64, false, &memory);
    for (size_t r = 0; r < found.rows; r++)
        for (size_t c = 0; c < found.columns; c++) {
            double ours = *entry(found, r, c), right = *entry(truth, r, c);
            CHECK(r % 5 ? ours == right && !signbit(ours) == !signbit(right)
                        : fabs(ours - right) <= 1e-3 * size * size);
        }
    arena_release(&memory);
    return run;
}

/* Small ones are rounded. With large ones, GEMM's sums only just fit, and noise would exceed 1. */
static void integers_give_integers(size_t code)
{
    trial small;
    int attempts = 0;
    do
        small = integers_stay_exact(code, COVEY_FLOAT64, 100, 0.125);
    while (must_repeat(&small, &attempts));
    CHECK(small.decoded > 0 || context->size == 3);
    integers_stay_exact(code, COVEY_FLOAT64, 6e6, 0);
    integers_stay_exact(code, COVEY_FLOAT32, 1, 0.125);
    integers_stay_exact(code, COVEY_FLOAT32, 300, 0);
}

static void splits_along_several_sides_work(void)
{
    static const char *const methods[][2] = {{"polynomial", "2x2x1"},
                                             {"entangled", "2x1x2"},
                                             {"entangled", "1x2x2"},
                                             {"replicate", "1x3x1"},
                                             {"none", "5x3x1"}};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        trial run = trial_of(methods[i][0], 601, 499, 1601);
        run.split = methods[i][1];
        run.frozen[0] = 1;
        spread_scales(&run);
        expect_product(&run);
    }
}

static void too_many_frozen_ranks_are_made_up_for(void)
{
    trial run = trial_of("mds", 1100, 700, 300);
    run.frozen[0] = 1;
    run.frozen[1] = 2;
    expect_product(&run);
    CHECK(run.recomputed > 0 && run.warned);
}

static void nan_stays_in_place_or_is_refused(size_t code)
{
    trial run = trial_of(codes[code], 40, 30, 20);
    *entry(code % 2 ? run.a : run.b, 7, 9) = NAN;
    if (code >= MIXING_CODES) {
        expect_product(&run);
        return;
    }
    CHECK(multiply(&run) == COVEY_BAD_INPUT);
    CHECK(strstr(run.error.message, "NaN at row 7, column 9"));
}

static void overflow_is_refused(void)
{
    trial run = trial_of("mds", 40, 30, 20);
    *entry(run.a, 3, 5) = *entry(run.b, 5, 8) = 1e300;
    CHECK(multiply(&run) == COVEY_BAD_INPUT && strstr(run.error.message, "overflows float64"));
}

static void lead(void)
{
    for (size_t code = 0; code < COUNT_OF(codes); code++) {
        any_shape_and_layout_gives_the_product(code);
        nan_stays_in_place_or_is_refused(code);
        if (context->size > 2 && code < MIXING_CODES) {
            uneven_scales_give_the_product(code);
            integers_give_integers(code);
        }
        if (context->size > 1 && code < COUNT_OF(codes) - 2) {
            a_frozen_rank_is_not_waited_for(code, 1, true);
            a_frozen_rank_is_not_waited_for(code, context->size - 1, false);
            a_rank_may_freeze_amid_its_shares(code);
        }
    }
    if (context->size == 1)
        overflow_is_refused();
    if (context->size > 3)
        too_many_frozen_ranks_are_made_up_for();
    if (context->size > 5)
        splits_along_several_sides_work();
    announce(false);
}

int main(void)
{
    context = ranks_begin();
    CHECK(context->size <= MOST_RANKS);
    for (int rank = 0; rank < context->size; rank++)
        processes[rank] = process_of_rank(rank);
    if (context->rank != ROOT) {
        serve();
        return ranks_end(context);
    }
    char folder[] = "/tmp/covey-matmul-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    lead();
    CHECK(unlink("a.h5") == 0 && unlink("b.h5") == 0 && unlink("c.h5") == 0 && rmdir(folder) == 0);
    arena_release(&memory);
    return ranks_end(context);
}
