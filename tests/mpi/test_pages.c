/* No two ranks write into one page of a file, where NFS could lose what one of them wrote. */
#include "coding/scalapack/grid.h"
#include "src/base/sizes.h"
#include "src/runtime/context.h"
#include "tests/support/products.h"
#include "tests/support/ranks.h"

#include <covey/covey.h>
#include <covey/scalapack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The matrix takes several rounds of chunks on two ranks. */
enum { ROWS = 1201, COLUMNS = 907, INNER = 3, PAGE = 64 << 10, PAGES = 256 };

static const char *watched_ending;
static int written[PAGES];

static bool is_watched(int descriptor)
{
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return watched_ending && readlink(link, path, sizeof path - 1) > 0 &&
           strstr(path, watched_ending);
}

/* Takes the place of the C library's. */
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    if (is_watched(fd))
        for (size_t page = (size_t)offset / PAGE; page * PAGE < (size_t)offset + n; page++)
            written[size_min(page, PAGES - 1)] = 1;
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

static void check_each_page_had_one_writer(void)
{
    MPI_Allreduce(MPI_IN_PLACE, written, PAGES, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (size_t page = 0; page < PAGES; page++)
        CHECK(page * PAGE < sizeof(double) * ROWS * COLUMNS ? written[page] == 1
                                                            : written[page] <= 1);
    memset(written, 0, sizeof written);
}

static covey_matrix *wrapped(matrix of)
{
    covey_matrix *made;
    CHECK(covey_matrix_wrap(of.data, of.type, COVEY_ROW_MAJOR, of.rows, of.columns, 0, &made,
                            NULL) == COVEY_OK);
    return made;
}

static void write_a_product(covey_context *context, const covey_options *options, arena *memory)
{
    matrix factors[] = {random_factor(ROWS, INNER, 1, memory),
                        random_factor(INNER, COLUMNS, 2, memory),
                        random_factor(ROWS, COLUMNS, 3, memory)};
    covey_matrix *a = wrapped(factors[0]), *b = wrapped(factors[1]), *c = wrapped(factors[2]);
    watched_ending = ".c.scratch";
    CHECK(covey_matmul(context, a, b, c, options, NULL) == COVEY_OK);
    matrix truth = plain_product(factors[0], factors[1], memory);
    CHECK(context->rank != ROOT || worst_row_error(factors[2], truth, memory) < 1e-12);
    covey_matrix_free(a);
    covey_matrix_free(b);
    covey_matrix_free(c);
}

static spread_matrix counting(const process_grid *grid, size_t rows, size_t columns, arena *memory)
{
    spread_matrix made;
    CHECK(spread_create(&made, grid, (spread_shape){rows, columns, 7, 5}, COVEY_FLOAT64, memory,
                        NULL) == COVEY_OK);
    for (size_t i = 0; i < made.local.rows * made.local.columns; i++)
        ((double *)made.local.data)[i] = (double)(i % 1009);
    return made;
}

static void write_an_operand(covey_context *context, const covey_options *options, arena *memory)
{
    process_grid grid = grid_create(MPI_COMM_WORLD, context->size % 2 ? 1 : 2);
    spread_matrix a = counting(&grid, ROWS, COLUMNS, memory);
    spread_matrix b = counting(&grid, COLUMNS, 1, memory), c = counting(&grid, ROWS, 1, memory);
    watched_ending = ".a.h5";
    CHECK(covey_pdgemm(context, 'N', 'N', ROWS, 1, COLUMNS, 1, a.local.data, 1, 1, &a.layout.type,
                       b.local.data, 1, 1, &b.layout.type, 0, c.local.data, 1, 1, &c.layout.type,
                       options, NULL) == COVEY_OK);
    const int *one = &(int){1};
    pdgemm_("N", "N", &(int){ROWS}, one, &(int){COLUMNS}, &(double){-1}, a.local.data, one, one,
            &a.layout, b.local.data, one, one, &b.layout, &(double){1}, c.local.data, one, one,
            &c.layout);
    for (size_t i = 0; i < c.local.rows * c.local.columns; i++)
        CHECK(((double *)c.local.data)[i] == 0); /* integers leave no rounding error */
    grid_release(&grid);
}

int main(void)
{
    covey_context *context = ranks_begin();
    covey_options *options;
    arena memory = {0};
    CHECK(covey_options_create(&options, NULL) == COVEY_OK);
    CHECK(covey_options_set(options, "no-trace", "true", NULL) == COVEY_OK);
    CHECK(covey_options_set(options, "code", "scalapack", NULL) == COVEY_OK);
    write_a_product(context, options, &memory);
    check_each_page_had_one_writer();
    CHECK(covey_options_set(options, "code", "mds", NULL) == COVEY_OK);
    write_an_operand(context, options, &memory);
    check_each_page_had_one_writer();
    covey_options_free(options);
    arena_release(&memory);
    return ranks_end(context);
}
