/* What stands for MPI in a build without it, so that the runtime and the command have one source.
 *
 * The world has one rank, whose messages to itself never reach MPI. So whatever concerns only that
 * rank succeeds, and whatever would need a second one fails. It is not installed.
 */
#ifndef COVEY_RUNTIME_WITHOUT_MPI_H
#define COVEY_RUNTIME_WITHOUT_MPI_H

typedef int MPI_Comm, MPI_Fint, MPI_Request, MPI_Message;

typedef struct {
    int MPI_SOURCE, MPI_TAG;
} MPI_Status;

enum { MPI_SUCCESS, MPI_ERR_OTHER };
enum { MPI_COMM_NULL, MPI_COMM_WORLD };
enum { MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED };
enum { MPI_REQUEST_NULL, MPI_STATUS_IGNORE, MPI_ERRORS_RETURN, MPI_ANY_SOURCE, MPI_ANY_TAG };
enum { MPI_BYTE, MPI_CHAR, MPI_INT, MPI_UINT64_T };
enum { MPI_MAX_ERROR_STRING = 1 };

/* The further arguments only count as used. */
static inline int without_mpi(int outcome, ...)
{
    return outcome;
}

#define MPI_Comm_rank(communicator, rank) without_mpi(MPI_SUCCESS, communicator, *(rank) = 0)
#define MPI_Comm_size(communicator, size) without_mpi(MPI_SUCCESS, communicator, *(size) = 1)
#define MPI_Init_thread(...) without_mpi(MPI_SUCCESS, __VA_ARGS__)
#define MPI_Finalize() without_mpi(MPI_SUCCESS)
#define MPI_Bcast(...) without_mpi(MPI_SUCCESS, __VA_ARGS__)
#define MPI_Ibarrier(...) without_mpi(MPI_SUCCESS, __VA_ARGS__)
#define MPI_Test(request, done, status) without_mpi(MPI_SUCCESS, request, *(done) = 1, status)

#define WITHOUT_MPI_FAILS(...) without_mpi(MPI_ERR_OTHER, __VA_ARGS__)
#define MPI_Abort WITHOUT_MPI_FAILS
#define MPI_Comm_f2c WITHOUT_MPI_FAILS
#define MPI_Comm_free WITHOUT_MPI_FAILS
#define MPI_Comm_idup WITHOUT_MPI_FAILS
#define MPI_Comm_set_errhandler WITHOUT_MPI_FAILS
#define MPI_Comm_test_inter WITHOUT_MPI_FAILS
#define MPI_Error_string WITHOUT_MPI_FAILS
#define MPI_Finalized WITHOUT_MPI_FAILS
#define MPI_Get_count WITHOUT_MPI_FAILS
#define MPI_Iallgather WITHOUT_MPI_FAILS
#define MPI_Improbe WITHOUT_MPI_FAILS
#define MPI_Imrecv WITHOUT_MPI_FAILS
#define MPI_Initialized WITHOUT_MPI_FAILS
#define MPI_Is_thread_main WITHOUT_MPI_FAILS
#define MPI_Isend WITHOUT_MPI_FAILS
#define MPI_Issend WITHOUT_MPI_FAILS
#define MPI_Query_thread WITHOUT_MPI_FAILS
#define MPI_Recv WITHOUT_MPI_FAILS
#define MPI_Request_free WITHOUT_MPI_FAILS
#define MPI_Send WITHOUT_MPI_FAILS
#define MPI_Sendrecv WITHOUT_MPI_FAILS

#endif
