/* How the ranks write a product's file: who writes which page, and what a late writer can do. */
#include "src/runtime/context.h"
#include "tests/support/products.h"
#include "tests/support/ranks.h"

#include <covey/covey.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ROWS = 1201, COLUMNS = 907, INNER = 700, PAGE = 64 << 10, PAGES = 256, MOST_RANKS = 64 };

static covey_context *context;
static pid_t processes[MOST_RANKS];
static arena memory;
static matrix truth;

/* What this rank's tasks did to the output. */
static int written[PAGES];
static bool has_unflushed;
static int late_writes;

static bool writer_freezes;
static atomic_bool has_woken;

static bool is_task_on_output(int descriptor)
{
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return gettid() != getpid() && readlink(link, path, sizeof path - 1) > 0 &&
           strstr(path, "c.h5.partial");
}

/* The first rank but the root that comes to write stands still, and then writes rubbish. */
static bool freezes_now(void)
{
    return writer_freezes && context->rank != ROOT && mkdir("frozen", 0700) == 0;
}

static void note_waking(int number)
{
    (void)number;
    atomic_store(&has_woken, true);
}

/* As ranks_freeze() does, the main thread stops the process between two calls of MPI. */
static void freeze_this_rank(void)
{
    atomic_store(&has_woken, false);
    signal(SIGCONT, note_waking);
    kill(getpid(), SIGUSR2);
    while (!atomic_load(&has_woken))
        clock_sleep(1e-3);
}

/* The next three take the place of the C library's. */
ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    if (!is_task_on_output(fd))
        return syscall(SYS_pwrite64, fd, buf, n, offset);
    if (freezes_now()) {
        freeze_this_rank();
        late_writes++;
        return syscall(SYS_pwrite64, fd, memset((void *)buf, 0x7f, n), n, offset);
    }
    for (size_t page = (size_t)offset / PAGE; page * PAGE < (size_t)offset + n; page++)
        written[size_min(page, PAGES - 1)] = 1;
    has_unflushed = true;
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

int fdatasync(int fildes)
{
    if (is_task_on_output(fildes))
        has_unflushed = false;
    return (int)syscall(SYS_fdatasync, fildes);
}

int rename(const char *old, const char *new)
{
    int failed = renameat(AT_FDCWD, old, AT_FDCWD, new);
    for (int rank = 1; rank < context->size; rank++)
        kill(processes[rank], SIGCONT);
    return failed;
}

static int sum_over_ranks(int value)
{
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    CHECK(mpi_wait(&request, NULL) == COVEY_OK);
    return value;
}

/* Returns the size of the output, once no rank has a task left. */
static off_t multiply(const char *code)
{
    covey_options *options;
    covey_matrix *matrices[3];
    const char *const places[] = {"a.h5", "b.h5", "c.h5"};
    CHECK(covey_options_create(&options, NULL) == COVEY_OK);
    CHECK(covey_options_set(options, "no-trace", "true", NULL) == COVEY_OK);
    CHECK(covey_options_set(options, "threads", "1", NULL) == COVEY_OK);
    CHECK(covey_options_set(options, "code", code, NULL) == COVEY_OK);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        CHECK(covey_matrix_open(places[i], &matrices[i], NULL) == COVEY_OK);
    memset(written, 0, sizeof written);
    has_unflushed = false;
    CHECK(covey_matmul(context, matrices[0], matrices[1], matrices[2], options, NULL) == COVEY_OK);
    sum_over_ranks(0);
    if (context->rank == ROOT)
        CHECK(worst_row_error(load_matrix("c.h5", &memory), truth, &memory) < 1e-12);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        covey_matrix_free(matrices[i]);
    covey_options_free(options);
    struct stat about;
    CHECK(stat("c.h5", &about) == 0 && access("c.h5.partial", F_OK) != 0);
    sum_over_ranks(0);
    return about.st_size;
}

/* On a busy machine a writer may be given up on, and its pages then pass to another. */
static off_t each_page_has_one_writer_who_flushes_it(const char *code)
{
    for (int attempt = 0;; attempt++) {
        off_t size = multiply(code);
        CHECK(context->rank == ROOT || !has_unflushed);
        MPI_Allreduce(MPI_IN_PLACE, written, PAGES, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        bool holds = true;
        for (off_t page = 0; page < PAGES; page++)
            holds &= written[page] == (page * PAGE < size);
        if (holds)
            return size;
        CHECK(attempt < 3);
    }
}

static void a_late_writer_changes_nothing(const char *code, off_t usual_size)
{
    writer_freezes = true;
    for (int attempt = 0; sum_over_ranks(late_writes) == 0; attempt++) {
        CHECK(attempt < 3); /* the root may have done it all */
        CHECK(multiply(code) == usual_size);
    }
    CHECK(context->rank != ROOT || rmdir("frozen") == 0);
}

static void make_operands(void)
{
    matrix a = random_factor(ROWS, INNER, 1, &memory),
           b = random_factor(INNER, COLUMNS, 2, &memory);
    save_matrix("a.h5:/A", a);
    save_matrix("b.h5:/B", b);
    truth = plain_product(a, b, &memory);
}

int main(void)
{
    context = ranks_begin();
    CHECK(context->size <= MOST_RANKS);
    char folder[] = "/tmp/covey-output-XXXXXX";
    CHECK(context->rank != ROOT || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, ROOT, MPI_COMM_WORLD);
    CHECK(chdir(folder) == 0);
    if (context->rank == ROOT)
        make_operands();
    for (int rank = 0; rank < context->size; rank++) {
        processes[rank] = process_of_rank(rank);
        context->node_of[rank] = rank; /* so each must flush for itself */
    }
    off_t size = each_page_has_one_writer_who_flushes_it("none");
    CHECK(each_page_has_one_writer_who_flushes_it("polynomial") == size);
    if (context->size > 1)
        a_late_writer_changes_nothing(context->size > 2 ? "polynomial" : "none", size);
    if (context->rank == ROOT)
        CHECK(!unlink("a.h5") && !unlink("b.h5") && !unlink("c.h5") && !rmdir(folder));
    arena_release(&memory);
    return ranks_end(context);
}
