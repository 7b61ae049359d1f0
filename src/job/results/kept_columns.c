#include "src/job/results/kept_columns.h"

#include <string.h>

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
                           .titles = ARENA_ARRAY(memory, const char *, asked.count)};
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
    kept->texts.size = 0;
    for (size_t i = 0; i < rows->rows * kept->names.count; i++)
        buffer_put(&kept->texts, rows->texts[i], strlen(rows->texts[i]) + 1, 1);
    return buffer_status(&kept->texts, error);
}

void kept_release(kept_columns *kept)
{
    buffer_release(&kept->texts);
}
