/* Preloaded, it appends to the file that BYTES_MOVED names how many bytes its rank sent and
 * received in the calls that Covey's mailbox makes, and the CPU seconds of its main thread. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long long moved;

static void note(int count, MPI_Datatype datatype)
{
    int size = 0;
    MPI_Type_size(datatype, &size);
    moved += (long long)count * size;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    note(count, datatype);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    note(count, datatype);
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
        struct timespec used;
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
        fprintf(tally, "%d %lld %f\n", rank, moved, (double)used.tv_sec + 1e-9 * (double)used.tv_nsec);
        fclose(tally);
    }
    return PMPI_Finalize();
}
