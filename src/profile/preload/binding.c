#include "src/profile/preload/binding.h"

#include "src/base/random.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum { VERSION_TEXT_SIZE = 8192, KNOWN_RANKS = 256 };

mpi_binding mpi;

static struct known_rank {
    word comm;
    int rank, in_world;
} known_ranks[KNOWN_RANKS];

/* An interpreter loads MPI for one of its modules alone, out of the sight of RTLD_NEXT. Its objects
 * come after ours, and a handle finds only what an object and its own libraries define. */
void *binding_find(const char *name)
{
    void *found = dlsym(RTLD_NEXT, name);
    Dl_info unused;
    struct link_map *object = NULL;
    dladdr1(&mpi, &unused, (void **)&object, RTLD_DL_LINKMAP);
    while (!found && object && (object = object->l_next)) {
        void *handle = dlopen(object->l_name, RTLD_LAZY | RTLD_NOLOAD);
        found = handle ? dlsym(handle, name) : NULL;
        if (handle && !found)
            dlclose(handle);
    }
    return found;
}

static bool find_all(void)
{
    const struct {
        mpi_function **function;
        const char *name;
    } wanted[] = {{&mpi.query_thread, "PMPI_Query_thread"},
                  {&mpi.comm_rank, "PMPI_Comm_rank"},
                  {&mpi.comm_size, "PMPI_Comm_size"},
                  {&mpi.comm_test_inter, "PMPI_Comm_test_inter"},
                  {&mpi.comm_group, "PMPI_Comm_group"},
                  {&mpi.group_translate_ranks, "PMPI_Group_translate_ranks"},
                  {&mpi.group_free, "PMPI_Group_free"},
                  {&mpi.type_size, "PMPI_Type_size_x"},
                  {&mpi.request_get_status, "PMPI_Request_get_status"},
                  {&mpi.irecv, "PMPI_Irecv"},
                  {&mpi.isend, "PMPI_Isend"},
                  {&mpi.wait, "PMPI_Wait"}};
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++)
        if (!(*wanted[i].function = binding_find(wanted[i].name)))
            return false;
    return true;
}

/* The constants are those that each family has fixed for all its releases. A library with MPI 5's
 * common ABI has others, under the same name for itself. */
static bool recognise(void)
{
    static char version[VERSION_TEXT_SIZE];
    int length;
    Dl_info library;
    int (*describe)(char *, int *) = binding_find("PMPI_Get_library_version");
    word (*from_fortran)(int) = binding_find("PMPI_Comm_f2c");
    if (!describe || describe(version, &length) != 0 || !dladdr(describe, &library) ||
        strstr(library.dli_fname, "libmpi_abi"))
        return false;
    if (strstr(version, "Open MPI") && from_fortran)
        mpi = (mpi_binding){.world = from_fortran(0),
                            .in_place = 1,
                            .no_status = 0,
                            .any_source = -1,
                            .handle_size = sizeof(void *)};
    else if (strstr(version, "MPICH") || strstr(version, "Intel(R) MPI"))
        mpi = (mpi_binding){.world = 0x44000000,
                            .in_place = (word)-1,
                            .no_status = 1,
                            .any_source = -2,
                            .handle_size = sizeof(uint32_t)};
    return mpi.handle_size > 0;
}

bool binding_begin(void)
{
    return recognise() && find_all() && INVOKE(mpi.query_thread, (word)&mpi.thread_level) == 0 &&
           INVOKE(mpi.comm_group, mpi.world, (word)&mpi.world_group) == 0;
}

word handle_at(const void *handles, size_t index)
{
    word handle = 0;
    memcpy(&handle, (const char *)handles + index * mpi.handle_size, mpi.handle_size);
    return handle;
}

static bool joins_two_groups(word comm)
{
    int is_inter = 1;
    INVOKE(mpi.comm_test_inter, comm, (word)&is_inter);
    return is_inter;
}

static int64_t count_items(const call_kind *kind, const word *arguments)
{
    if (kind->counts == COUNT_TOTAL)
        return int_argument(arguments, kind->count);
    int ranks = 0;
    if (!joins_two_groups(arguments[kind->comm - 1]))
        INVOKE(mpi.comm_size, arguments[kind->comm - 1], (word)&ranks);
    if (kind->counts == COUNT_FOR_EACH_RANK)
        return (int64_t)ranks * int_argument(arguments, kind->count);
    const int *counts = pointer_argument(arguments, kind->count);
    int64_t items = 0;
    for (int rank = 0; rank < ranks; rank++)
        items += counts[rank];
    return items;
}

/* MPI ignores the count and type of a buffer in place, or for no process: they may be anything. */
int64_t binding_bytes(const call_kind *kind, const word *arguments)
{
    if (!kind->count || arguments[kind->count - 2] == mpi.in_place ||
        (kind->peer && int_argument(arguments, kind->peer) < 0))
        return 0;
    int64_t items = count_items(kind, arguments), size = 0;
    if (items > 0)
        INVOKE(mpi.type_size, arguments[kind->type - 1], (word)&size);
    return items * size;
}

static int translate(word comm, int rank)
{
    int in_world = -1, ranks = 0;
    word group = 0;
    if (joins_two_groups(comm) || INVOKE(mpi.comm_size, comm, (word)&ranks) != 0 || rank >= ranks ||
        INVOKE(mpi.comm_group, comm, (word)&group) != 0)
        return -1;
    INVOKE(mpi.group_translate_ranks, group, 1, (word)&rank, mpi.world_group, (word)&in_world);
    INVOKE(mpi.group_free, (word)&group);
    return in_world;
}

int binding_world_rank(word comm, int rank)
{
    comm = handle_in(comm);
    if (comm == mpi.world || rank < 0)
        return rank;
    struct known_rank *known = &known_ranks[(random_derive(comm, 0) + (size_t)rank) % KNOWN_RANKS];
    if (known->comm != comm || known->rank != rank)
        *known = (struct known_rank){comm, rank, translate(comm, rank)};
    return known->in_world;
}

void binding_forget_ranks(void)
{
    memset(known_ranks, 0, sizeof known_ranks);
}
