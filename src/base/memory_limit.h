/* How much memory a rank may hold: resident pages, those of mapped files included. */
#ifndef COVEY_BASE_MEMORY_LIMIT_H
#define COVEY_BASE_MEMORY_LIMIT_H

#include <stdbool.h>
#include <stddef.h>

/* What a process holds with MPI and the other libraries loaded, before any work. */
enum { PROCESS_BYTES = 40 << 20 };

typedef struct {
    size_t bytes;

    /* The user asked for it. Any other limit is an equal share of something that ranks may use
     * unequally, so it should shape a job, but not refuse one. */
    bool given;
    const char *origin; /* for messages, such as "--memory" or "the cgroup's limit" */
} memory_limit;

/* `asked` bytes if that is above zero. Otherwise a rank's share of what Slurm granted, or else of
 * the cgroup's limit, or else of the node's memory. */
memory_limit memory_limit_for(double asked, size_t ranks_on_node);

/* The bytes of --memory alone, for checks that no other limit may fail. 0 if it was not given. */
size_t memory_limit_asked(double asked);

/* The tightest limit on the cgroups, v2 or v1, that the file `membership` lists, or on their
 * ancestors, in the tree at `mount`. SIZE_MAX if there is none. */
size_t memory_limit_of_cgroups(const char *membership, const char *mount);

/* The bytes that this process may still map under `ulimit -v` and `ulimit -d`, resident or not.
 * SIZE_MAX if neither is set. */
size_t memory_mappable(void);

typedef struct {
    char text[24];
} size_text;

/* Such as "340M", as --memory reads it. Rounded up, so an amount that is needed will do. */
size_text memory_text(double bytes);

#endif
