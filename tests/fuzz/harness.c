#include "tests/fuzz/harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char folder[PATH_MAX];

void give_up(const char *condition, const char *source, int line)
{
    fprintf(stderr, "%s:%d: broken promise: %s\n", source, line, condition);
    abort();
}

bool accepted(covey_status status, const covey_error *error)
{
    if (status != COVEY_OK && status != COVEY_BAD_INPUT)
        give_up(error->message, __FILE__, __LINE__);
    REQUIRE(status == COVEY_OK || *error->message);
    return status == COVEY_OK;
}

static int remove_entry(const char *path, const struct stat *about, int sort, struct FTW *depth)
{
    (void)about, (void)sort, (void)depth;
    return remove(path);
}

static void remove_folder(void)
{
    nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name, arena *memory)
{
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/covey-fuzz-XXXXXX", parent ? parent : "/tmp");
        REQUIRE(mkdtemp(folder) && atexit(remove_folder) == 0);
    }
    return arena_printf(memory, "%s/%s", folder, name);
}

file scratch_file(const char *name)
{
    arena memory = {0};
    file made = {0};
    REQUIRE(file_create_scratch(&made, scratch_path(name, &memory), "", NULL) == COVEY_OK);
    arena_release(&memory);
    return made;
}

cursor take_until(cursor *in, const char *separator)
{
    const uint8_t *end = memmem(in->next, in->left, separator, strlen(separator));
    cursor taken = {.next = in->next, .left = end ? (size_t)(end - in->next) : in->left};
    cursor_take(in, taken.left + (end ? strlen(separator) : 0), 1);
    return taken;
}

char *take_text(cursor *in, const char *separator, arena *memory)
{
    cursor taken = take_until(in, separator);
    return arena_printf(memory, "%.*s", (int)taken.left, (const char *)taken.next);
}

input_part take_part(cursor *in, arena *memory)
{
    cursor part = take_until(in, "\n%%");
    const char *label = take_text(&part, "\n", memory);
    return (input_part){label, part};
}

static uint64_t take_number(cursor *in, arena *memory)
{
    return strtoull(take_text(in, " ", memory), NULL, 10);
}

static archive_array array_from_part(input_part part, arena *memory)
{
    cursor label = {.next = (const uint8_t *)part.label, .left = strlen(part.label)};
    archive_array array = {.name = take_text(&label, " ", memory)};
    array.type = (item_type)(take_number(&label, memory) % (ITEM_TEXT + 1));
    array.text_size = size_clamp(take_number(&label, memory), 1, UINT16_MAX);
    uint64_t repeats = take_number(&label, memory);
    array.is_constant = repeats > 0 && array.type != ITEM_TEXT;
    if (array.is_constant) {
        array.shape[0] = repeats;
        cursor_copy(&part.body, &array.constant, archive_item_size(&array));
    } else {
        array.shape[0] = part.body.left / archive_item_size(&array);
        array.data = part.body.next;
    }
    return array;
}

bool archive_from_parts(cursor in, const char *format_name, const file *target)
{
    arena memory = {0};
    buffer arrays = {0};
    input_part head = take_part(&in, &memory);
    archive_format format = {format_name, (int)strtol(head.label, NULL, 10)};
    json_t *manifest = json_loadb((const char *)head.body.next, head.body.left, 0, NULL);
    bool spelled = json_is_object(manifest) && format.version > 0;
    while (spelled && in.left > 0) {
        archive_array array = array_from_part(take_part(&in, &memory), &memory);
        buffer_put(&arrays, &array, 1, sizeof array);
    }
    if (spelled)
        REQUIRE(archive_write(target, &format, manifest, BUFFER_ITEMS(&arrays, archive_array),
                              BUFFER_COUNT(&arrays, archive_array), NULL) == COVEY_OK);
    json_decref(manifest);
    buffer_release(&arrays);
    arena_release(&memory);
    return spelled;
}
