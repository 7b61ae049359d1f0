/* An MPI program that knows nothing of Covey, for covey profile to record: spmd MODE
 *
 * The variables STEPS, WORK (units for a step), BYTES (of a message) and STATUS set it up. Rank ODD
 * has MORE times the work, and takes SLOWER times as long for a unit. A unit is a page fault, which
 * fake-pmu.c counts as an instruction, and 50 microseconds of CPU time, or with SLEEPS of sleep. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, ITEMS = 1000 };

static int rank, ranks, left, right;

static int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static void work(void)
{
    int is_odd = rank == setting("ODD", -1);
    size_t units = (size_t)setting("WORK", 100) * (size_t)(is_odd ? setting("MORE", 1) : 1);
    double seconds = 50e-6 * (double)units * (is_odd ? setting("SLOWER", 1) : 1);
    double due = cpu_seconds() + seconds;
    char *page = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t unit = 0; unit < units; unit++) {
        *(volatile char *)page = 1;
        madvise(page, PAGE, MADV_DONTNEED);
    }
    munmap(page, PAGE);
    if (setting("SLEEPS", 0))
        usleep((useconds_t)(1e6 * seconds));
    while (!setting("SLEEPS", 0) && cpu_seconds() < due)
        continue;
}

/* In one of the usual ways. */
static void swap(const char *way, const char *out, char *in, int bytes, int to, int from)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    if (strcmp(way, "sendrecv") == 0) {
        MPI_Sendrecv(out, bytes, MPI_CHAR, to, 7, in, bytes, MPI_CHAR, from, 7, MPI_COMM_WORLD,
                     statuses);
    } else if (strcmp(way, "send") == 0) {
        MPI_Irecv(in, bytes, MPI_CHAR, from, 7, MPI_COMM_WORLD, requests);
        MPI_Send(out, bytes, MPI_CHAR, to, 7, MPI_COMM_WORLD);
        MPI_Wait(requests, statuses);
    } else {
        MPI_Irecv(in, bytes, MPI_CHAR, from, 7, MPI_COMM_WORLD, requests);
        MPI_Isend(out, bytes, MPI_CHAR, to, 7, MPI_COMM_WORLD, requests + 1);
        for (int is_done = strcmp(way, "poll"); !is_done;)
            MPI_Test(requests + 1, &is_done, statuses + 1);
        MPI_Waitall(2, requests, statuses);
    }
    int received;
    MPI_Get_count(statuses, MPI_CHAR, &received);
    if (statuses->MPI_SOURCE != from || received != bytes || in[bytes - 1] != (char)from)
        MPI_Abort(MPI_COMM_WORLD, 9);
}

static void run_ring(const char *way)
{
    int bytes = setting("BYTES", 1000);
    char *out = malloc(2 * (size_t)bytes);
    memset(out, rank, (size_t)bytes);
    for (int step = 0; step < setting("STEPS", 100); step++) {
        work();
        swap(way, out, out + bytes, bytes, right, left);
        swap(way, out, out + bytes, bytes, left, right);
        if (step % 10 == 9)
            MPI_Allreduce(MPI_IN_PLACE, &step, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    free(out);
}

/* One call of each kind, with arguments that MPI ignores where it may. */
static void make_all_calls(void)
{
    int items[ITEMS], sums[ITEMS], *all = calloc((size_t)ranks, sizeof items);
    for (int i = 0; i < ITEMS; i++)
        items[i] = rank + i;
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Sendrecv_replace(items, ITEMS, MPI_INT, ranks - 1 - right, 1, ranks - 1 - left, 1, reversed,
                         MPI_STATUS_IGNORE);
    MPI_Comm_free(&reversed);
    MPI_Send(items, ITEMS, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Allreduce(items, sums, ITEMS, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Gather(rank ? items : MPI_IN_PLACE, ITEMS, rank ? MPI_INT : MPI_DATATYPE_NULL, all, ITEMS,
               MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Alltoall(sums, 2, MPI_INT, all, 2, MPI_INT, MPI_COMM_WORLD);
    MPI_Win window;
    MPI_Win_create(all, sizeof items, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(items, 10, MPI_INT, right, 100, 10, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "result", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof items, all, ITEMS, MPI_INT,
                          MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    free(all);
}

/* Rank 1 never comes to the barrier, nor sends what rank 2 polls for. */
static void get_stuck(const char *how)
{
    int item = 0;
    while (rank == 2 && !item)
        MPI_Iprobe(1, 0, MPI_COMM_WORLD, &item, MPI_STATUS_IGNORE);
    if (rank != 1)
        MPI_Barrier(MPI_COMM_WORLD);
    else if (strcmp(how, "deadlock") == 0)
        MPI_Recv(&item, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        raise(strcmp(how, "crash") == 0 ? SIGSEGV : 0);
    for (;;)
        pause();
}

/* Prints the nanoseconds of a call: the least mean of some batches. */
static void time_calls(void)
{
    double least = 1;
    for (int batch = 0, item = 0, other; batch < setting("STEPS", 100); batch++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        double began = MPI_Wtime();
        for (int i = 0; i < 10000; i++) {
            MPI_Irecv(&other, 1, MPI_INT, left, 0, MPI_COMM_WORLD, requests);
            MPI_Isend(&item, 1, MPI_INT, right, 0, MPI_COMM_WORLD, requests + 1);
            MPI_Waitall(2, requests, statuses);
        }
        double seconds = (MPI_Wtime() - began) / 30000;
        least = seconds < least ? seconds : least;
    }
    if (rank == 0)
        printf("%.1f\n", 1e9 * least);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    left = (rank + ranks - 1) % ranks;
    right = (rank + 1) % ranks;
    const char *mode = argc > 1 ? argv[1] : "send";
    if (strcmp(mode, "calls") == 0)
        make_all_calls();
    else if (strcmp(mode, "time") == 0)
        time_calls();
    else
        run_ring(mode);
    if (strstr("deadlock crash pause", mode))
        get_stuck(mode);
    MPI_Finalize();
    return setting("STATUS", 0);
}
