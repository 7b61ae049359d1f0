#include "src/base/stamp.h"

#include <fcntl.h>
#include <sys/stat.h>

static int64_t nanoseconds(struct statx_timestamp moment)
{
    return (int64_t)((uint64_t)moment.tv_sec * 1000000000 + moment.tv_nsec);
}

static file_stamp stamp_at(int descriptor, const char *path, int flags)
{
    struct statx about;
    if (statx(descriptor, path, flags, STATX_BASIC_STATS, &about) != 0 || !S_ISREG(about.stx_mode))
        return (file_stamp){0};
    return (file_stamp){.is_file = true,
                        .mode = about.stx_mode,
                        .owner = about.stx_uid,
                        .group = about.stx_gid,
                        .links = about.stx_nlink,
                        .inode = about.stx_ino,
                        .size = about.stx_size,
                        .modified = nanoseconds(about.stx_mtime),
                        .changed = nanoseconds(about.stx_ctime)};
}

file_stamp stamp_of_path(const char *path)
{
    return stamp_at(AT_FDCWD, path, AT_STATX_FORCE_SYNC);
}

file_stamp stamp_of_descriptor(int descriptor)
{
    return stamp_at(descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC);
}

file_stamp stamp_from_cache(int descriptor)
{
    return stamp_at(descriptor, "", AT_EMPTY_PATH);
}

/* `cp -p` can put an mtime back, but not a ctime. So an equal ctime settles it, even on FUSE mounts
 * that number inodes differently on each node. Another ctime needs a harmless cause, like chmod. */
bool stamps_agree(file_stamp one, file_stamp other)
{
    bool is_explained = one.mode != other.mode || one.owner != other.owner ||
                        one.group != other.group || one.links != other.links;
    return one.size == other.size && one.modified == other.modified &&
           (one.changed == other.changed || (one.inode == other.inode && is_explained));
}
