/* Open files that know their name, for messages; outputs that appear whole or not at all. */
#ifndef COVEY_BASE_FILES_H
#define COVEY_BASE_FILES_H

#include "src/base/arena.h"
#include "src/base/permissions.h"
#include "src/base/stamp.h"

#include <stdbool.h>

/* A zeroed file is closed. */
typedef struct {
    char *path;
    int descriptor;
    bool temporary;   /* removed on release, unless its name has passed to another file */
    file_stamp stamp; /* as it was when it was opened for reading */
    int failure;      /* the errno of a file_settle() */
} file;

covey_status file_open(file *opened, const char *path, covey_error *error);

/* For writing into a file that another rank has made. */
covey_status file_join(file *opened, const char *path, covey_error *error);

/* Fails if the content has changed since it was opened, whatever has become of its name. */
covey_status file_check_unchanged(const file *opened, covey_error *error);

/* Fails if its name has passed to another file. A job that may have been taken over while it was
 * frozen asks this of its partial output, just before it acts on a name. */
covey_status file_check_named(const file *opened, covey_error *error);

/* A new temporary file, whose name is `stem` followed by `ending`. One that a killed job left is
 * replaced, so the stem must be the caller's alone: a claimed output, or another scratch file. */
covey_status file_create_scratch(file *scratch, const char *stem, const char *ending,
                                 covey_error *error);

/* A new temporary file in `folder`, with a name that no other process has. */
covey_status file_create_unique(file *scratch, const char *folder, covey_error *error);

/* Has NFS drop what it has cached, if other nodes have written since. */
void file_refresh(const file *opened);

/* Both transfer all of `size` or fail. Safe from several threads. */
covey_status file_read(const file *source, uint64_t offset, void *bytes, size_t size,
                       covey_error *error);
covey_status file_write(const file *target, uint64_t offset, const void *bytes, size_t size,
                        covey_error *error);

/* Has the disk start on what was written so far, so that a later flush waits less. */
void file_start_flush(const file *written);

uint64_t file_size(const file *opened);

/* Makes what was written visible to other nodes, without waiting for a local disk. */
covey_status file_publish(const file *written, covey_error *error);

/* The same, or a flush to the disk, for threads that write side by side. The system tells just one
 * of them of a failure, whoever's pages were lost, so after one all calls fail. */
covey_status file_settle(file *written, bool to_disk, covey_error *error);

/* Moves it out, leaving `source` closed. */
file file_take(file *source);

void file_release(file *opened);

/* `path` as other ranks must spell it, since their working folder may differ. It lives in `memory`,
 * and is `path` itself if that fails. */
const char *path_for_other_ranks(const char *path, arena *memory);

/* For ranks other than the root: explains why a file of the root's is not there. */
covey_status file_check_shared(const char *path, covey_error *error);

/* The file's name without its folder and its last ending. NULL without memory. */
const char *path_stem(const char *path, arena *memory);

/* True when both paths exist and lead to one file. */
bool file_is_same(const char *path, const char *other);

typedef struct {
    file partial; /* write here */
    char *target;

    /* Set before the claim, if at all. */
    const readership *allowed; /* borrowed; NULL for everyone */
    bool is_public;            /* a new one is readable by all, whatever the umask */
    bool takes_over;           /* from a job that holds the path, which then can't commit */
} output_file;

/* Claims `path` by creating and locking "PATH.partial". It fails at once if the path can't be
 * written or another job holds it. What is at `path` stays until the commit.
 *
 * The output gets the owner, group, mode and ACL of what it replaces, or those of any new file, but
 * is at no moment open to anyone who is not `allowed`. */
covey_status output_claim(output_file *output, const char *path, covey_error *error);

/* Fails as a claim would just now, but touches nothing, so many processes may ask at once. */
covey_status output_check(const char *path, covey_error *error);

/* Flushes the content to disk and renames it into place. */
covey_status output_commit(output_file *output, covey_error *error);

/* Drops an output that was not committed. */
void output_release(output_file *output);

#endif
