/* A folder of parts as a source, as Spark, Dask and pyarrow write them. */
#include "src/base/text.h"
#include "src/table/read/source.h"
#include "src/table/read/source_kind.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DEPTH_LIMIT = 32, PART_COUNT_LIMIT = 1 << 16 };

typedef struct {
    covey_table *table;
    const partition_key *keys; /* from the folders above it */
    size_t key_count;
} folder_part;

/* The parts are listed once, so that a job's own files in the folder never count. */
typedef struct {
    buffer parts; /* of folder_part */
    buffer names; /* of const char *, likewise */
} folder;

static folder *folder_of(const covey_table *table)
{
    return (folder *)table->content;
}

static const folder_part *part_at(const covey_table *table, size_t index)
{
    return BUFFER_ITEMS(&folder_of(table)->parts, folder_part) + index;
}

static size_t part_count(const covey_table *table)
{
    return BUFFER_COUNT(&folder_of(table)->parts, folder_part);
}

/* Such as _SUCCESS, _metadata and checksums. A column's name may start with "_" too. */
static int is_listed(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return *name != '.' && (*name != '_' || strchr(name, '=')) && !text_ends_with(name, ".crc");
}

static int hex_value(char digit)
{
    return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

static const char *unescape(const char *text, size_t length, arena *memory)
{
    char *plain = arena_alloc(memory, length + 1, 1), *out = plain;
    for (const char *at = text; plain && at < text + length; at++) {
        bool is_escape =
            *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        *out++ = (char)(is_escape ? 16 * hex_value(at[1]) + hex_value(at[2]) : *at);
        at += is_escape ? 2 : 0;
    }
    return plain;
}

typedef struct {
    covey_table *table;
    partition_key keys[DEPTH_LIMIT];
    size_t key_count, depth;
} descent;

static covey_status add_key(descent *walk, const char *path, const char *name, covey_error *error)
{
    const char *sign = strchr(name, '=');
    if (!sign || sign == name)
        return COVEY_OK;
    arena *memory = &walk->table->memory;
    const char *value = strcmp(sign + 1, "__HIVE_DEFAULT_PARTITION__") == 0 ? "" : sign + 1;
    partition_key key = {unescape(name, (size_t)(sign - name), memory),
                         unescape(value, strlen(value), memory)};
    if (!key.name || !key.value)
        return NO_MEMORY(error);
    if (!text_is_utf8(key.name) || !text_is_utf8(key.value))
        return BAD_INPUT(error, "%s: the name of this folder is not UTF-8", path);
    walk->keys[walk->key_count++] = key;
    return COVEY_OK;
}

static covey_status add_part(const descent *walk, const char *path, covey_error *error)
{
    covey_table *whole = walk->table;
    folder *self = folder_of(whole);
    if (part_count(whole) == PART_COUNT_LIMIT)
        return BAD_INPUT(error, "%s has more than the limit of %d parts", whole->name,
                         PART_COUNT_LIMIT);
    folder_part part = {
        .keys = arena_copy(&whole->memory, walk->keys, walk->key_count, sizeof *walk->keys),
        .key_count = walk->key_count};
    if (whole->object)
        path = arena_printf(&whole->memory, "%s:%s", path, whole->object);
    folder_part *room = path && part.keys ? buffer_extend(&self->parts, 1, sizeof part) : NULL;
    if (!room)
        return NO_MEMORY(error);
    *room = part;
    TRY(covey_table_open(path, &room->table, error));
    buffer_put(&self->names, (const void *)&room->table->name, 1, sizeof room->table->name);
    return buffer_status(&self->names, error);
}

static bool holds(const char *path, const char *name, arena *memory)
{
    const char *entry = arena_printf(memory, "%s/%s", path, name);
    return entry && access(entry, F_OK) == 0;
}

/* The files of such a folder are not just the table's rows. */
static covey_status check_is_plain(const char *path, arena *memory, covey_error *error)
{
    if (holds(path, "_delta_log", memory) || holds(path, ".hoodie", memory))
        return BAD_INPUT(error,
                         "%s is a Delta or Hudi table, whose files include deleted rows. Write its "
                         "current version as plain Parquet.",
                         path);
    if (holds(path, "_temporary", memory) && !holds(path, "_SUCCESS", memory))
        return BAD_INPUT(error,
                         "%s holds _temporary and no _SUCCESS, so the job that writes it has not "
                         "finished. Wait for it, or run it again.",
                         path);
    return COVEY_OK;
}

static covey_status list_folder(descent walk, const char *path, covey_error *error);

static covey_status list_entry(descent walk, const char *parent, const char *name,
                               covey_error *error)
{
    const char *path = arena_printf(&walk.table->memory, "%s%s%s", parent,
                                    text_ends_with(parent, "/") ? "" : "/", name);
    struct stat found;
    if (!path)
        return NO_MEMORY(error);
    if (stat(path, &found) != 0)
        return BAD_INPUT(error, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISDIR(found.st_mode))
        return found.st_size > 0 || text_ends_with(name, ".parquet") ? add_part(&walk, path, error)
                                                                     : COVEY_OK;
    if (++walk.depth == DEPTH_LIMIT)
        return BAD_INPUT(error, "%s has folders more than %d deep", walk.table->name, DEPTH_LIMIT);
    TRY(add_key(&walk, path, name, error));
    return list_folder(walk, path, error);
}

/* In the order of their names, with part.2 before part.10. */
static covey_status list_folder(descent walk, const char *path, covey_error *error)
{
    TRY(check_is_plain(path, &walk.table->memory, error));
    struct dirent **entries;
    int count = scandir(path, &entries, is_listed, versionsort);
    if (count < 0)
        return BAD_INPUT(error, "cannot open %s: %s", path, strerror(errno));
    covey_status status = COVEY_OK;
    for (int i = 0; i < count; i++) {
        if (status == COVEY_OK)
            status = list_entry(walk, path, entries[i]->d_name, error);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

static covey_status refuse_as_empty(const covey_table *table, covey_error *error)
{
    return BAD_INPUT(error,
                     "%s is a folder without any part of a table. Empty files, and names that "
                     "start with \".\" or \"_\", don't count.",
                     table->name);
}

static covey_status check_options(const covey_table *table, const read_options *options,
                                  covey_error *error)
{
    return source_check_options(part_at(table, 0)->table, options, error);
}

static covey_status find_files(const covey_table *table, input_set *files, covey_error *error)
{
    for (size_t i = 0; i < part_count(table); i++)
        TRY(source_find_files(part_at(table, i)->table, files, error));
    return COVEY_OK;
}

static covey_status feed(const covey_table *table, collector *into, covey_error *error)
{
    into->context.parts =
        (text_list){BUFFER_ITEMS(&folder_of(table)->names, const char *), part_count(table)};
    for (size_t i = 0; i < part_count(table); i++) {
        const folder_part *part = part_at(table, i);
        collector_start_part(into, i, part->keys, part->key_count);
        TRY(inputs_add(&into->files, part->table->origin, error));
        TRY(source_kind_of(part->table)->feed(part->table, into, error));
    }
    into->context.source = table->name;
    return into->cells ? COVEY_OK : refuse_as_empty(table, error);
}

static void release(void *content)
{
    folder *self = content;
    for (size_t i = 0; i < BUFFER_COUNT(&self->parts, folder_part); i++)
        covey_table_free(BUFFER_ITEMS(&self->parts, folder_part)[i].table);
    buffer_release(&self->parts);
    buffer_release(&self->names);
}

static const source_kind folder_source = {
    .check_options = check_options, .find_files = find_files, .feed = feed, .release = release};

covey_status folder_open(const covey_table *located, covey_table **table, covey_error *error)
{
    TRY(source_create(&folder_source, &(folder){0}, sizeof(folder), table, error));
    covey_table *made = *table;
    made->name = arena_printf(&made->memory, "%s", located->name);
    if (located->object)
        made->object = arena_printf(&made->memory, "%s", located->object);
    if (made->memory.failed)
        return NO_MEMORY(error);
    TRY(list_folder((descent){.table = made}, located->file, error));
    return part_count(made) > 0 ? COVEY_OK : refuse_as_empty(made, error);
}
