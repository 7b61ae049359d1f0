/* Who may use a file, by its owner, group, mode and POSIX ACL. Folders are not considered. */
#ifndef COVEY_BASE_PERMISSIONS_H
#define COVEY_BASE_PERMISSIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A file with a longer ACL counts as its owner's alone. */
enum { ACL_ENTRY_LIMIT = 256 };

/* As Linux stores it. */
typedef struct {
    uint16_t tag, rights;
    uint32_t id;
} acl_entry;

/* The users and groups that can read every one of some files. Zeroed, it is everyone. */
typedef struct {
    bool is_limited;
    size_t count;
    acl_entry readers[ACL_ENTRY_LIMIT];
} readership;

/* Drops those who may be unable to read `path`. */
void readership_limit(readership *shared, const char *path);

/* Whether all who can read `path` are among the `allowed`. */
bool readership_covers(const readership *allowed, const char *path);

typedef struct {
    uid_t owner; /* these two are -1 where the system is to choose */
    gid_t group;
    size_t count;
    acl_entry entries[ACL_ENTRY_LIMIT]; /* a plain mode has three */
} permissions;

permissions permissions_of(const char *path);

/* What the umask, or else its folder's default ACL, would give a new file at `path`. */
permissions permissions_of_new(const char *path);

/* Gives them to a file that was created private, as far as the system lets us, but gives nothing to
 * anyone beyond `allowed`, which may be NULL. The owner can always read and write. */
void permissions_grant(const permissions *wanted, const readership *allowed, int descriptor);

#endif
