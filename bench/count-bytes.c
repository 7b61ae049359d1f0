/* Preloaded, it appends to the file that BYTES_MOVED names how many bytes its rank sent and
 * received in the calls that Covey's mailbox makes, and the median CPU time from one of its
 * sends to the next. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_GAPS = 1 << 16 };

static long long moved;
static double gaps[MOST_GAPS], last_send;
static size_t gap_count;

static void note(int count, MPI_Datatype datatype)
{
    int size = 0;
    MPI_Type_size(datatype, &size);
    moved += (long long)count * size;
}

static void note_send(int count, MPI_Datatype datatype)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    double now = (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
    if (gap_count < MOST_GAPS)
        gaps[gap_count++] = now - last_send;
    last_send = now;
    note(count, datatype);
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    note_send(count, datatype);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    note_send(count, datatype);
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Imrecv(void *buf, int count, MPI_Datatype datatype, MPI_Message *message,
               MPI_Request *request)
{
    note(count, datatype);
    return PMPI_Imrecv(buf, count, datatype, message, request);
}

int MPI_Finalize(void)
{
    const char *path = getenv("BYTES_MOVED");
    FILE *tally = path ? fopen(path, "a") : NULL;
    if (tally) {
        int rank;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        qsort(gaps, gap_count, sizeof *gaps, ascending);
        fprintf(tally, "%d %lld %g\n", rank, moved, gaps[gap_count / 2]);
        fclose(tally);
    }
    return PMPI_Finalize();
}
