#include "src/base/permissions.h"

#include <errno.h>
#include <limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MODE_ENTRIES = 3, READ_WRITE = ACL_READ | ACL_WRITE, ALL_RIGHTS = READ_WRITE | ACL_EXECUTE };

static const char ACCESS_ACL[] = "system.posix_acl_access";
static const char DEFAULT_ACL[] = "system.posix_acl_default";

typedef struct {
    uint32_t version;
    acl_entry entries[ACL_ENTRY_LIMIT];
} stored_acl;

static permissions from_mode(mode_t mode)
{
    const uint32_t no_id = (uint32_t)ACL_UNDEFINED_ID;
    return (permissions){.owner = (uid_t)-1,
                         .group = (gid_t)-1,
                         .count = MODE_ENTRIES,
                         .entries = {{ACL_USER_OBJ, mode >> 6 & ALL_RIGHTS, no_id},
                                     {ACL_GROUP_OBJ, mode >> 3 & ALL_RIGHTS, no_id},
                                     {ACL_OTHER, mode & ALL_RIGHTS, no_id}}};
}

/* `mode` serves where there is no such ACL. */
static permissions from_acl(const char *path, const char *name, mode_t mode)
{
    stored_acl stored;
    ssize_t size = getxattr(path, name, &stored, sizeof stored);
    if (size < (ssize_t)offsetof(stored_acl, entries[MODE_ENTRIES]))
        return from_mode(size >= 0 || errno == ENODATA || errno == ENOTSUP ? mode : mode & S_IRWXU);
    permissions found = from_mode(0);
    found.count = ((size_t)size - offsetof(stored_acl, entries)) / sizeof(acl_entry);
    memcpy(found.entries, stored.entries, found.count * sizeof(acl_entry));
    return found;
}

/* Of the only entry with this tag. Without a mask, that is the group's, as in the mode. */
static uint16_t *rights_of(permissions *file, int tag)
{
    size_t at = 0;
    for (size_t i = 0; i < file->count; i++)
        if (file->entries[i].tag == tag ||
            (tag == ACL_MASK && file->entries[i].tag == ACL_GROUP_OBJ))
            at = i;
    return &file->entries[at].rights;
}

permissions permissions_of(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return from_mode(0);
    permissions found = from_acl(path, ACCESS_ACL, about.st_mode);
    found.owner = about.st_uid;
    found.group = about.st_gid;
    return found;
}

/* umask() tells only by changing it, which other threads would feel. */
static mode_t current_umask(void)
{
    static const char key[] = "Umask:";
    mode_t mask = S_IRWXG | S_IRWXO;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return mask;
    for (char line[128]; fgets(line, sizeof line, status);)
        if (strncmp(line, key, strlen(key)) == 0)
            mask = (mode_t)strtoul(line + strlen(key), NULL, 8);
    fclose(status);
    return mask;
}

permissions permissions_of_new(const char *path)
{
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    permissions fresh = from_acl(folder, DEFAULT_ACL, DEFFILEMODE & ~current_umask());
    *rights_of(&fresh, ACL_USER_OBJ) &= READ_WRITE;
    *rights_of(&fresh, ACL_MASK) &= READ_WRITE;
    *rights_of(&fresh, ACL_OTHER) &= READ_WRITE;
    return fresh;
}

static bool is_masked(acl_entry entry)
{
    return entry.tag == ACL_USER || entry.tag == ACL_GROUP_OBJ || entry.tag == ACL_GROUP;
}

/* The entry, with the file's owner or group named as any other would be. */
static acl_entry named(const permissions *file, acl_entry entry)
{
    if (entry.tag == ACL_USER_OBJ)
        return (acl_entry){ACL_USER, entry.rights, file->owner};
    return entry.tag == ACL_GROUP_OBJ ? (acl_entry){ACL_GROUP, entry.rights, file->group} : entry;
}

static bool admits(const readership *allowed, acl_entry who)
{
    if (!allowed || !allowed->is_limited)
        return true;
    for (size_t i = 0; i < allowed->count; i++)
        if (allowed->readers[i].tag == who.tag && allowed->readers[i].id == who.id)
            return true;
    return false;
}

/* An owner counts as a reader, since chmod would make it one. */
static bool can_read(permissions *file, acl_entry entry)
{
    unsigned mask = is_masked(entry) ? *rights_of(file, ACL_MASK) : ALL_RIGHTS;
    return entry.tag == ACL_USER_OBJ || (entry.rights & mask & ACL_READ);
}

void readership_limit(readership *shared, const char *path)
{
    permissions file = permissions_of(path);
    bool is_public = true, bars_a_user = false;
    for (size_t i = 0; i < file.count; i++) {
        bool is_barred = !can_read(&file, file.entries[i]);
        is_public &= !is_barred;
        bars_a_user |= is_barred && file.entries[i].tag == ACL_USER;
    }
    if (is_public)
        return;
    readership left = {.is_limited = true};
    for (size_t i = 0; i < file.count; i++) {
        acl_entry who = named(&file, file.entries[i]);
        /* A user who is barred by name may be in any group. */
        bool is_certain = who.tag == ACL_USER || (who.tag == ACL_GROUP && !bars_a_user);
        if (is_certain && can_read(&file, file.entries[i]) && admits(shared, who))
            left.readers[left.count++] = who;
    }
    *shared = left;
}

bool readership_covers(const readership *allowed, const char *path)
{
    permissions file = permissions_of(path);
    for (size_t i = 0; i < file.count; i++) {
        acl_entry who = named(&file, file.entries[i]);
        bool is_us = who.tag == ACL_USER && who.id == geteuid();
        if (who.tag != ACL_MASK && can_read(&file, file.entries[i]) && !is_us &&
            !admits(allowed, who))
            return false;
    }
    return true;
}

static void withhold(permissions *file, const readership *allowed)
{
    uint16_t in_use = 0;
    for (acl_entry *entry = file->entries; entry < file->entries + file->count; entry++) {
        if (entry->tag != ACL_USER_OBJ && entry->tag != ACL_MASK &&
            !admits(allowed, named(file, *entry)))
            entry->rights = 0;
        in_use |= is_masked(*entry) ? entry->rights : 0;
    }
    *rights_of(file, ACL_MASK) &= in_use;
}

/* Setting the ACL sets the mode, and drops what the file has inherited from its folder. */
static void store(const permissions *given, int descriptor)
{
    const acl_entry *entries = given->entries;
    stored_acl stored = {.version = POSIX_ACL_XATTR_VERSION};
    size_t size = given->count * sizeof *entries;
    memcpy(stored.entries, entries, size);
    if (fsetxattr(descriptor, ACCESS_ACL, &stored, offsetof(stored_acl, entries) + size, 0) != 0 &&
        errno == ENOTSUP && given->count == MODE_ENTRIES)
        fchmod(descriptor,
               (mode_t)(entries[0].rights << 6 | entries[1].rights << 3 | entries[2].rights));
}

void permissions_grant(const permissions *wanted, const readership *allowed, int descriptor)
{
    permissions given = *wanted;
    if (!admits(allowed, (acl_entry){.tag = ACL_USER, .id = given.owner}))
        given.owner = (uid_t)-1;
    bool has_group = fchown(descriptor, given.owner, given.group) == 0 ||
                     fchown(descriptor, (uid_t)-1, given.group) == 0;
    struct stat about;
    if (fstat(descriptor, &about) != 0)
        return;
    if (!has_group && about.st_gid != given.group) { /* people move between these two classes */
        uint16_t *group = rights_of(&given, ACL_GROUP_OBJ), *other = rights_of(&given, ACL_OTHER);
        *group = *other = *group & *other;
    }
    given.group = about.st_gid;
    *rights_of(&given, ACL_USER_OBJ) |= READ_WRITE;
    if (allowed && allowed->is_limited)
        withhold(&given, allowed);
    store(&given, descriptor);
}
