#include "src/pblas/grids.h"

#include "coding/scalapack/routines.h"
#include "src/pblas/settings.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Grids of the same processes share a context, and it outlives them: a late message between peers
 * must not meet a new communicator that has taken over the old one's number. */
typedef struct team {
    MPI_Group members;
    covey_context *context; /* or NULL */
    struct team *next;
} team;

static team *teams;

/* Covey computes on threads, which MPI_Init() doesn't allow unless these say so. Unlike a wrapper,
 * they reach every language's binding, and leave PMPI to the profilers. */
__attribute__((constructor)) static void ask_for_threads(void)
{
    setenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL", "MPI_THREAD_FUNNELED", false);
#if defined OMPI_MAJOR_VERSION && OMPI_MAJOR_VERSION < 5 /* later, it binds MPI_Init_thread() too \
                                                          */
    setenv("OMPI_MPI_THREAD_LEVEL", "1", false);
#endif
}

static bool is_first(MPI_Comm grid)
{
    int rank;
    MPI_Comm_rank(grid, &rank);
    return rank == 0;
}

static int agree_on_least_size(MPI_Comm grid)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length, processes;
    MPI_Comm_get_name(grid, name, &length);
    if (strcmp(name, OWN_GRID_NAME) == 0)
        return NEVER_CODED;
    MPI_Comm_size(grid, &processes);
    int size = is_first(grid) ? settings_least_size(processes) : 0;
    MPI_Bcast(&size, 1, MPI_INT, 0, grid);
    return size;
}

/* It is an attribute of the communicator, since BLACS reuses the handles of grids. */
int grids_least_size(MPI_Comm grid)
{
    static int key = MPI_KEYVAL_INVALID;
    if (key == MPI_KEYVAL_INVALID)
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    void *kept;
    int found;
    MPI_Comm_get_attr(grid, key, &kept, &found);
    if (found)
        return (int)(intptr_t)kept;
    intptr_t size = agree_on_least_size(grid);
    MPI_Comm_set_attr(grid, key, (void *)size); /* NOLINT(performance-no-int-to-ptr) */
    return (int)size;
}

static int free_teams(MPI_Comm self, int key, void *value, void *state)
{
    (void)self, (void)key, (void)value, (void)state;
    for (team *gone; (gone = teams); free(gone)) {
        teams = gone->next;
        covey_context_free(gone->context);
        MPI_Group_free(&gone->members);
    }
    return MPI_SUCCESS;
}

static void free_teams_when_mpi_ends(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_teams, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
}

static bool holds_on_all(MPI_Comm grid, bool condition)
{
    int mine = condition, all;
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, grid);
    return all;
}

static bool may_start_threads(void)
{
    int level, is_main;
    MPI_Query_thread(&level);
    MPI_Is_thread_main(&is_main);
    return level > MPI_THREAD_FUNNELED || (level == MPI_THREAD_FUNNELED && is_main);
}

/* A rank that may not have threads would leave the others in the collective call. */
static covey_context *create_context(MPI_Comm grid)
{
    covey_context *context = NULL;
    covey_error error = {.message = "another rank could not join"};
    const char *cause = "MPI was started without threads. Ask for MPI_THREAD_FUNNELED.";
    if (holds_on_all(grid, may_start_threads())) {
        if (holds_on_all(grid, covey_context_create(grid, &context, &error) == COVEY_OK))
            return context;
        cause = error.message;
    }
    if (is_first(grid))
        settings_warn("ScaLAPACK keeps every product", cause);
    covey_context_free(context);
    return NULL;
}

static const team *team_of(MPI_Group members)
{
    for (const team *known = teams; known; known = known->next) {
        int likeness;
        MPI_Group_compare(members, known->members, &likeness);
        if (likeness == MPI_IDENT)
            return known;
    }
    return NULL;
}

covey_context *grids_context(MPI_Comm grid)
{
    MPI_Group members;
    MPI_Comm_group(grid, &members);
    const team *known = team_of(members);
    team *fresh = known ? NULL : malloc(sizeof *fresh);
    if (known || !holds_on_all(grid, fresh) || !fresh) {
        free(fresh);
        MPI_Group_free(&members);
        return known ? known->context : NULL;
    }
    if (!teams)
        free_teams_when_mpi_ends();
    *fresh = (team){members, create_context(grid), teams};
    teams = fresh;
    return fresh->context;
}
