/* The program's own MPI, which need not be the one that Covey was built with.
 *
 * Nothing here includes mpi.h. Every argument of the calls that we pass on is an integer or a
 * pointer, and 64-bit Linux gives each a register or stack slot of its own. So a call's arguments
 * can be handed on as words, whether its handles are MPICH's integers or Open MPI's pointers. */
#ifndef COVEY_PROFILE_PRELOAD_BINDING_H
#define COVEY_PROFILE_PRELOAD_BINDING_H

#include "src/profile/calls.h"

/* The upper half of one that holds an int may be anything. */
typedef uintptr_t word;

/* Words beyond a call's own arguments are whatever lay there, and it ignores them. */
enum { MOST_ARGUMENTS = 13 };
typedef int mpi_function(word, word, word, word, word, word, word, word, word, word, word, word,
                         word);

static inline int call_with(mpi_function *function, const word *a)
{
    return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                    a[12]);
}

#define INVOKE(function, ...) call_with(function, (const word[MOST_ARGUMENTS]){__VA_ARGS__})

/* By its position in a call_kind. */
static inline int int_argument(const word *arguments, size_t position)
{
    return (int)arguments[position - 1];
}

static inline void *pointer_argument(const word *arguments, size_t position)
{
    return (void *)arguments[position - 1]; // NOLINT(performance-no-int-to-ptr): it was a pointer
}

typedef struct {
    word world, world_group, in_place, no_status;
    int any_source, thread_level;
    size_t handle_size;
    mpi_function *query_thread, *comm_rank, *comm_size, *comm_test_inter, *comm_group,
        *group_translate_ranks, *group_free, *type_size, *request_get_status, *irecv, *isend, *wait;
} mpi_binding;

extern mpi_binding mpi;

/* The definition of `name` that the program would have got without us, or NULL. */
void *binding_find(const char *name);

/* Fills `mpi` in after MPI_Init. False for an MPI that is neither of MPICH's family nor Open MPI.
 */
bool binding_begin(void);

static inline word handle_in(word argument)
{
    return mpi.handle_size == sizeof(uint32_t) ? (uint32_t)argument : argument;
}

word handle_at(const void *handles, size_t index);

/* What a call that has succeeded sent, or moved to or from a file or window. */
int64_t binding_bytes(const call_kind *kind, const word *arguments);

/* Negative for no process, and for the peers of an intercommunicator. */
int binding_world_rank(word comm, int rank);

/* A freed communicator's handle may come back for another. */
void binding_forget_ranks(void);

#endif
