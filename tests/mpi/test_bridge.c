#include "coding/scalapack/grid.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/runtime/context.h"
#include "tests/support/ranks.h"

#include <covey/scalapack.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LARGEST = 48, ROOM = LARGEST * LARGEST, TRIALS = 10 };

/* A rank's whole array, with the gaps and the parts outside the submatrix, which must not change.
 */
typedef struct {
    array_descriptor layout;
    int row, column;
    union {
        double f64[ROOM];
        float f32[ROOM];
    };
} operand;

typedef struct {
    char transa, transb;
    int m, n, k;
    double alpha, beta;
    bool single;
    operand a, b, c;
} trial;

static covey_context *context;
static covey_options *options;

static int draw(random_stream *stream, int low, int high)
{
    return low + (int)random_below(stream, (size_t)high - (size_t)low + 1);
}

static void draw_operand(operand *made, random_stream *stream, const process_grid *grid,
                         bool single, int rows, int columns)
{
    made->row = draw(stream, 1, 6);
    made->column = draw(stream, 1, 6);
    array_descriptor *layout = &made->layout;
    *layout = (array_descriptor){.type = DENSE_DESCRIPTOR, .grid = grid->handle};
    layout->rows = made->row + rows + draw(stream, -1, 3);
    layout->columns = made->column + columns + draw(stream, -1, 3);
    layout->block_rows = draw(stream, 1, 9);
    layout->block_columns = draw(stream, 1, 20);
    layout->first_grid_row = draw(stream, 0, 11) % abs(grid->rows);
    layout->first_grid_column = draw(stream, 0, 11) % abs(grid->columns);
    layout->leading = LARGEST - context->rank;
    random_stream own = {random_next(stream) + (uint64_t)context->rank};
    for (size_t i = 0; i < ROOM; i++)
        if (single)
            made->f32[i] = (float)random_normal(&own);
        else
            made->f64[i] = random_normal(&own);
}

static void draw_trial(trial *test, uint64_t seed, const process_grid *grid)
{
    random_stream stream = {seed};
    *test =
        (trial){.transa = "NtNC"[seed % 4], .transb = "nNTT"[seed % 4], .single = seed % 3 == 2};
    test->m = draw(&stream, 1, 35);
    test->n = draw(&stream, 1, 35);
    test->k = seed == 7 ? 0 : draw(&stream, 1, 35);
    test->alpha = seed == 4 ? 0 : -1.5;
    test->beta = seed % 5 == 1 ? 0 : 0.25;
    bool flip_a = seed % 2 == 1, flip_b = seed % 4 >= 2;
    draw_operand(&test->a, &stream, grid, test->single, flip_a ? test->k : test->m,
                 flip_a ? test->m : test->k);
    draw_operand(&test->b, &stream, grid, test->single, flip_b ? test->n : test->k,
                 flip_b ? test->k : test->n);
    draw_operand(&test->c, &stream, grid, test->single, test->m, test->n);
    if (test->beta == 0)
        memset(test->c.f64, 0xff, sizeof test->c.f64); /* NaN in either precision */
}

static covey_status by_covey(trial *t, covey_error *error)
{
    const int *a = &t->a.layout.type, *b = &t->b.layout.type, *c = &t->c.layout.type;
    if (t->single)
        return covey_psgemm(context, t->transa, t->transb, t->m, t->n, t->k, (float)t->alpha,
                            t->a.f32, t->a.row, t->a.column, a, t->b.f32, t->b.row, t->b.column, b,
                            (float)t->beta, t->c.f32, t->c.row, t->c.column, c, options, error);
    return covey_pdgemm(context, t->transa, t->transb, t->m, t->n, t->k, t->alpha, t->a.f64,
                        t->a.row, t->a.column, a, t->b.f64, t->b.row, t->b.column, b, t->beta,
                        t->c.f64, t->c.row, t->c.column, c, options, error);
}

static void by_scalapack(trial *t)
{
    operand *a = &t->a, *b = &t->b, *c = &t->c;
    if (t->single)
        psgemm_(&t->transa, &t->transb, &t->m, &t->n, &t->k, &(float){(float)t->alpha}, a->f32,
                &a->row, &a->column, &a->layout, b->f32, &b->row, &b->column, &b->layout,
                &(float){(float)t->beta}, c->f32, &c->row, &c->column, &c->layout);
    else
        pdgemm_(&t->transa, &t->transb, &t->m, &t->n, &t->k, &t->alpha, a->f64, &a->row, &a->column,
                &a->layout, b->f64, &b->row, &b->column, &b->layout, &t->beta, c->f64, &c->row,
                &c->column, &c->layout);
}

static void compare(uint64_t seed, const process_grid *grid)
{
    static trial ours, theirs;
    draw_trial(&ours, seed, grid);
    theirs = ours;
    CHECK(by_covey(&ours, NULL) == COVEY_OK);
    if (grid->row >= 0)
        by_scalapack(&theirs);
    for (size_t i = 0; i < ROOM; i++) {
        double found = ours.single ? ours.c.f32[i] : ours.c.f64[i];
        double wanted = ours.single ? theirs.c.f32[i] : theirs.c.f64[i];
        CHECK(isnan(wanted) ? isnan(found) : fabs(found - wanted) < (ours.single ? 1e-3 : 1e-11));
    }
}

/* Of the last `ranks` ranks, so that a smaller grid leaves out the root. */
static process_grid make_grid(int ranks, int rows)
{
    bool inside = context->rank >= context->size - ranks;
    MPI_Comm members;
    MPI_Comm_split(MPI_COMM_WORLD, inside, 0, &members);
    process_grid grid =
        inside ? grid_create(members, rows) : (process_grid){NO_GRID, -1, -1, -1, -1};
    MPI_Comm_free(&members);
    return grid;
}

static void compare_on_grid(int ranks, int rows, uint64_t seed)
{
    process_grid grid = make_grid(ranks, rows);
    compare(seed, &grid);
    if (grid.row >= 0)
        grid_release(&grid);
}

/* Sets `*field` to `value` on the last rank alone. */
static void expect_refusal(trial *test, int *field, int value, const char *text)
{
    int before = *field;
    double corner = test->c.f64[0];
    if (context->rank == context->size - 1)
        *field = value;
    covey_error error;
    CHECK(by_covey(test, &error) == COVEY_BAD_INPUT && strstr(error.message, text));
    CHECK(test->c.f64[0] == corner);
    *field = before;
}

static void check_refusals(const process_grid *grid)
{
    static trial test;
    for (uint64_t seed = 0; test.m < 16 || test.k < 16; seed += 60) /* several rows on each rank */
        draw_trial(&test, seed, grid);
    test.a.layout.block_rows = test.b.layout.block_rows = 1;
    expect_refusal(&test, &test.a.row, 0, "ia and ja count from 1");
    expect_refusal(&test, &test.c.column, 40, "has no");
    expect_refusal(&test, &test.b.layout.leading, 1, "the leading dimension of B is 1");
    expect_refusal(&test, &test.b.layout.first_grid_row, -1, "Replicated");
    expect_refusal(&test, &test.a.layout.grid, NO_GRID, "must have all ranks of its grid");
    if (context->size > 1)
        expect_refusal(&test, &test.k, test.k + 1, "differs from rank 0's");
}

static pid_t paused;

/* The job's first event stops a rank, and its warning that the rank is lost continues it. */
static void pause_during_the_job(void *user, covey_event event, const char *text, double fraction)
{
    (void)fraction;
    int *stage = user;
    if (*stage == 0 && kill(paused, SIGSTOP) == 0)
        *stage = 1;
    if (event == COVEY_EVENT_WARNING && strstr(text, "does not answer") &&
        kill(paused, SIGCONT) == 0)
        *stage = 2;
}

static void check_paused_rank_gets_its_blocks(const process_grid *grid)
{
    int stage = 0;
    paused = process_of_rank(2);
    covey_options_set_listener(options, pause_during_the_job, &stage);
    compare(0, grid);
    CHECK(context->rank != ROOT || stage == 2);
    CHECK(covey_context_lost_ranks(context, NULL) == 0);
    covey_options_set_listener(options, NULL, NULL);
}

int main(void)
{
    context = ranks_begin();
    char folder[] = "bridge-XXXXXX";
    CHECK(mkdtemp(folder) && covey_options_create(&options, NULL) == COVEY_OK);
    CHECK(covey_options_set(options, "scratch", folder, NULL) == COVEY_OK);
    const char *codes[] = {"polynomial", "auto", "mds", "scalapack", "matdot"};
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        int ranks = context->size - (seed % 3 == 0 && context->size > 1),
            rows = 1 + (int)seed % ranks;
        CHECK(covey_options_set(options, "code", codes[seed % COUNT_OF(codes)], NULL) == COVEY_OK);
        compare_on_grid(ranks, ranks % rows == 0 ? rows : ranks, seed);
    }
    process_grid column = make_grid(context->size, context->size);
    check_refusals(&column);
    if (context->size > 2)
        check_paused_rank_gets_its_blocks(&column);
    grid_release(&column);
    CHECK(rmdir(folder) == 0); /* no scratch file is left */
    covey_options_free(options);
    return ranks_end(context);
}
