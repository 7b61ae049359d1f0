/* Telling one version of a file from another, on any node. */
#ifndef COVEY_BASE_STAMP_H
#define COVEY_BASE_STAMP_H

#include "src/base/error.h"

#include <stdbool.h>

/* Plain data, which may be sent to another rank. It has no device, whose number differs between
 * NFS clients. Zeroed, it is of something that is absent, or not a regular file. */
typedef struct {
    bool is_file;
    uint32_t mode, owner, group, links;
    uint64_t inode, size;
    int64_t modified, changed; /* mtime and ctime, in nanoseconds */
} file_stamp;

/* Both ask the file's server, whatever this node has cached. */
file_stamp stamp_of_path(const char *path);
file_stamp stamp_of_descriptor(int descriptor);

/* Cheap enough for every block that is read, but may miss the latest writes of other nodes. */
file_stamp stamp_from_cache(int descriptor);

/* True when both are of one file, and nothing was written to it in between. */
bool stamps_agree(file_stamp one, file_stamp other);

#define FILE_CHANGED(path, error) \
    FAIL(error, COVEY_FAILED,     \
         "%s changed during the job. Run it again, when nothing is writing to that file.", path)

/* For a rank whose stamp of a file is not the root's. */
#define FILE_DIFFERS(path, error)                                                               \
    FAIL(error, COVEY_FAILED,                                                                   \
         "%s changed during the job, or each node has its own. Run it again, on one file that " \
         "all nodes share and nothing is writing to.",                                          \
         path)

#endif
