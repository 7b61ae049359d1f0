#include "ensembles/presets.h"

#include "src/base/buffer.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { WIDE_FEATURES = 200, SMALL_ROWS = 3000, LARGE_ROWS = 200000, MANY_OUTPUTS = 5 };

/* What presets know of a table. */
typedef struct {
    double rows; /* of one shard */
    bool is_small, is_large, is_wide, has_many_outputs;
    double columns; /* the largest share of the features that a boosted tree can afford */
} table_traits;

/* Remembers a failure, like a buffer. */
typedef struct {
    buffer specs; /* of member_spec */
    covey_status status;
    covey_error *error;
} member_list;

PRINTF_LIKE(2) static void add(member_list *list, const char *format, ...)
{
    char text[SPEC_TEXT_LIMIT];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    member_spec *spec = buffer_extend(&list->specs, 1, sizeof *spec);
    if (list->status == COVEY_OK)
        list->status = spec ? spec_parse(text, spec, list->error) : NO_MEMORY(list->error);
}

static table_traits traits_of(const preset_shape *shape)
{
    double rows = (double)shape->rows / (double)size_max(shape->shard_count, 1);
    size_t features = shape->posed->features.count;
    return (table_traits){.rows = rows,
                          .is_small = rows<SMALL_ROWS, .is_large = rows> LARGE_ROWS,
                          .is_wide = features > WIDE_FEATURES,
                          .has_many_outputs = shape->posed->goal.width >= MANY_OUTPUTS};
}

static size_t list_fast(const table_traits *table, member_list *list)
{
    add(list, "gbt:trees=300,rate=0.1,patience=20,columns=%s", table->is_wide ? "0.1" : "0.6");
    add(list, "mlp:epochs=10%s", table->is_wide ? ",embed=0" : "");
    return 3;
}

static size_t list_default(const table_traits *table, member_list *list)
{
    add(list, "gbt:trees=2000,rate=0.05,columns=%s", table->is_wide ? "0.1" : "0.6");
    add(list, "mlp%s", table->is_wide ? ":embed=0" : "");
    add(list, "extra:trees=50");
    if (!table->is_wide)
        add(list, "linear");
    return 5;
}

static size_t list_best(const table_traits *table, member_list *list)
{
    list_default(table, list);
    add(list, "forest:trees=100");
    return 8;
}

/* Each lists its members, and returns its number of folds. */
static const struct {
    const char *name;
    size_t (*list_members)(const table_traits *table, member_list *list);
} presets[] = {{"fast", list_fast}, {"default", list_default}, {"best", list_best}};

covey_status preset_choose(const char *name, const preset_shape *shape, arena *memory,
                           preset *chosen, covey_error *error)
{
    suggestion nearest = {.typed = name ? name : "default"};
    size_t index = 0;
    for (; index < COUNT_OF(presets) && strcmp(presets[index].name, nearest.typed) != 0; index++)
        suggestion_offer(&nearest, presets[index].name);
    if (index == COUNT_OF(presets))
        return BAD_INPUT(error, "there is no preset \"%s\". They are fast, default and best.%s",
                         name, nearest.hint);
    table_traits table = traits_of(shape);
    member_list list = {.error = error};
    chosen->folds = presets[index].list_members(&table, &list);
    chosen->member_count = BUFFER_COUNT(&list.specs, member_spec);
    chosen->members = arena_copy(memory, list.specs.data, list.specs.size, 1);
    buffer_release(&list.specs);
    return chosen->members ? list.status : NO_MEMORY(error);
}
