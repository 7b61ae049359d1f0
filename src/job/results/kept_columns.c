#include "src/job/results/kept_columns.h"

#include <string.h>

typedef struct {
    uint64_t offset, size;
} parked_texts;

const char *dataset_name(const char *name, arena *memory)
{
    char *title = arena_printf(memory, "%s", name);
    for (char *slash = title; slash && (slash = strchr(slash, '/'));)
        *slash = '_';
    return title;
}

/* NULL without memory. */
static const char *title_for(const kept_columns *kept, size_t index, text_list taken, bool for_hdf5,
                             arena *memory)
{
    const char *name = kept->names.items[index];
    const char *title = for_hdf5 ? dataset_name(name, memory) : name;
    while (title &&
           (text_list_has(taken, title) || text_list_has((text_list){kept->titles, index}, title) ||
            (strcmp(title, name) != 0 && text_list_has(kept->names, title))))
        title = arena_printf(memory, "kept_%s", title);
    return title;
}

covey_status kept_begin(kept_columns *kept, text_list asked, text_list taken, bool for_hdf5,
                        const listener *audience, arena *memory, covey_error *error)
{
    const char **names = ARENA_ARRAY(memory, const char *, asked.count);
    *kept = (kept_columns){.names.items = names,
                           .titles = ARENA_ARRAY(memory, const char *, asked.count),
                           .widths = ARENA_ARRAY(memory, size_t, asked.count)};
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < asked.count; i++)
        if (!text_list_has(kept->names, asked.items[i]))
            names[kept->names.count++] = asked.items[i];
    for (size_t i = 0; i < kept->names.count; i++) {
        kept->titles[i] = title_for(kept, i, taken, for_hdf5, memory);
        if (!kept->titles[i])
            return NO_MEMORY(error);
        if (strcmp(kept->titles[i], names[i]) != 0)
            listener_note(audience, "the kept column \"%s\" is called \"%s\" in the output",
                          names[i], kept->titles[i]);
    }
    return COVEY_OK;
}

covey_status kept_take(kept_columns *kept, const chunk *rows, covey_error *error)
{
    size_t count = kept->names.count;
    kept->texts.size = 0;
    for (size_t row = 0; row < rows->rows; row++)
        for (size_t k = 0; k < count; k++) {
            const char *text = rows->texts[row * count + k];
            size_t length = strlen(text);
            kept->widths[k] = size_max(kept->widths[k], length);
            buffer_put(&kept->texts, text, length + 1, 1);
        }
    return buffer_status(&kept->texts, error);
}

covey_status kept_park(kept_columns *kept, const chunk *rows, spill *cells, covey_error *error)
{
    if (kept->names.count == 0)
        return COVEY_OK;
    TRY(kept_take(kept, rows, error));
    parked_texts place = {cells->bytes, kept->texts.size};
    buffer_put(&kept->parked, &place, 1, sizeof place);
    TRY(buffer_status(&kept->parked, error));
    cells->bytes += place.size;
    return file_write(cells->scratch, place.offset, kept->texts.data, place.size, error);
}

covey_status kept_fetch(kept_columns *kept, const file *scratch, size_t first, size_t count,
                        covey_error *error)
{
    kept->texts.size = 0;
    for (size_t i = first; kept->names.count > 0 && i < first + count; i++) {
        parked_texts place = BUFFER_ITEMS(&kept->parked, parked_texts)[i];
        void *room = buffer_extend(&kept->texts, place.size, 1);
        if (!room)
            return NO_MEMORY(error);
        TRY(file_read(scratch, place.offset, room, place.size, error));
    }
    return COVEY_OK;
}

void kept_release(kept_columns *kept)
{
    buffer_release(&kept->texts);
    buffer_release(&kept->parked);
}
