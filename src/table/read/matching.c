#include "src/table/read/matching.h"

#include "src/table/parse/units.h"
#include "src/table/read/footprint.h"

#include <string.h>

/* The source's columns under names that are neither empty nor repeated. */
typedef struct {
    const source_column *given;
    schema named;
    lexicon index;
    bool *taken; /* by a wanted column of exactly that name */
} named_columns;

/* A repeat of "x" becomes "x.1", as in pandas, passing over names that the source has itself. */
static covey_status name_columns(const collector *into, named_columns *source, column *named,
                                 arena *memory, covey_error *error)
{
    const reading *context = &into->context;
    size_t *repeats = ARENA_ARRAY(memory, size_t, source->named.count);
    if (!repeats)
        return NO_MEMORY(error);
    for (uint32_t i = 0; i < source->named.count; i++)
        TRY(lexicon_add(&source->index, source->given[i].name, i, error));
    for (uint32_t i = 0; i < source->named.count; i++) {
        const char *given = source->given[i].name;
        const char *stem =
            *given ? arena_printf(memory, "%s", given) : arena_printf(memory, "column_%u", i + 1);
        const char *name = stem;
        uint32_t first = i, holder = i;
        lexicon_find(&source->index, given, &first);
        while (name && lexicon_find(&source->index, name, &holder) && holder != i)
            name = arena_printf(memory, "%s.%zu", stem, ++repeats[first]);
        if (!name)
            return NO_MEMORY(error);
        if (name != stem && !into->cells)
            listener_note(&context->audience,
                          "%s: the name \"%s\" is repeated, so column %u is called \"%s\"",
                          context->source, excerpt_of(stem).text, i + 1, excerpt_of(name).text);
        named[i].name = name;
        TRY(lexicon_add(&source->index, name, i, error));
    }
    return COVEY_OK;
}

static covey_status find_column(const collector *into, const named_columns *source,
                                const char *name, const char *purpose, size_t *found,
                                covey_error *error)
{
    uint32_t exact;
    if (!*name || !lexicon_find(&source->index, name, &exact))
        return schema_find(&source->named, name, into->context.source, purpose, found, error);
    *found = exact;
    return COVEY_OK;
}

static covey_status match_all(collector *into, const named_columns *source, covey_error *error)
{
    for (size_t i = 0; i < into->width; i++) {
        const source_column *given = &source->given[i];
        const column *origin = given->origin;
        into->first_cell[i] = i;
        into->readers[i] = (interpreter){.name = source->named.columns[i].name,
                                         .certainty = given->is_typed ? KIND_GIVEN : KIND_OPEN,
                                         .kind = given->kind};
        if (origin)
            interpreter_inherit(&into->readers[i], origin, &into->context.spelling);
        if (given->array_shape)
            into->readers[i].array_shape = arena_printf(&into->memory, "%s", given->array_shape);
        text_list na = {0}; /* the origin is closed before the reading is judged */
        if (origin && !text_list_copy(&origin->na, &into->memory, &na))
            return NO_MEMORY(error);
        TRY(interpreter_set_spelling(&into->readers[i], &into->context.spelling, na, &into->memory,
                                     error));
        /* Labels have no spellings of missing, unless the user names some. */
        into->readers[i].spelling.only_listed_na |= given->kind == COLUMN_CATEGORY;
    }
    const read_options *options = into->options;
    size_t found;
    for (size_t i = 0; i < options->categorical.count; i++) {
        TRY(find_column(into, source, options->categorical.items[i], "--categorical", &found,
                        error));
        into->readers[found].certainty = KIND_GIVEN;
        into->readers[found].kind = COLUMN_CATEGORY;
    }
    for (size_t i = 0; i < options->ignore.count; i++) {
        TRY(find_column(into, source, options->ignore.items[i], "--ignore", &found, error));
        into->first_cell[found] = into->width;
    }
    return COVEY_OK;
}

static const char *purpose_of(const read_options *options, const char *name)
{
    if (options->target && strcmp(name, options->target) == 0)
        return "the target";
    return options->weight && strcmp(name, options->weight) == 0 ? "--weight" : "the model";
}

static covey_status check_as_known(const collector *into, const column *known,
                                   const source_column *given, covey_error *error)
{
    const column *origin = given->origin;
    if (given->is_typed && given->kind != known->kind && known->kind != COLUMN_CATEGORY &&
        (given->kind == COLUMN_DATE || given->is_never_seconds))
        return BAD_INPUT(
            error, "%s: column \"%s\" holds %ss, but held %ss in training. Give it as it was then.",
            into->context.source, excerpt_of(known->name).text, column_kind_name(given->kind),
            column_kind_name(known->kind));
    if (known->kind != COLUMN_CATEGORY && text_list_has(into->options->categorical, known->name))
        return BAD_INPUT(error,
                         "column \"%s\" held %ss in training, so --categorical can't apply. Pass "
                         "it to `covey train` instead.",
                         excerpt_of(known->name).text, column_kind_name(known->kind));
    if (origin && known->kind == COLUMN_CATEGORY &&
        (origin->kind == COLUMN_DATE || *origin->unit.text))
        return BAD_INPUT(
            error,
            "%s: column \"%s\" held categories in training, and the import has lost their text. "
            "Import the table again, with --categorical and the column's name.",
            into->context.source, excerpt_of(known->name).text);
    if (origin && known->kind == COLUMN_NUMBER && !unit_matches(&known->unit, &origin->unit))
        return BAD_INPUT(error,
                         "%s: column \"%s\" has another unit than in training. Convert it, and "
                         "import the table again.",
                         into->context.source, excerpt_of(known->name).text);
    return COVEY_OK;
}

/* Cells are named by their flat index, which in another shape is another place. */
static covey_status check_shape(const collector *into, const column *known, const char *shape,
                                covey_error *error)
{
    if (!known->array_shape || !shape || strcmp(known->array_shape, shape) == 0)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s: \"%s\" is part of an array of shape %s in each row, but in training the "
                     "shape was %s. Resize the array, or train on this shape.",
                     into->context.source, excerpt_of(known->name).text, shape, known->array_shape);
}

static covey_status match_one(collector *into, const named_columns *source, size_t cell,
                              covey_error *error)
{
    const column *known = into->wanted[cell];
    size_t found;
    const char *purpose = purpose_of(into->options, known->name);
    TRY(find_column(into, source, known->name, purpose, &found, error));
    const char *name = source->named.columns[found].name;
    if (source->taken[found] && strcmp(name, known->name) != 0)
        return BAD_INPUT(error, "%s has no column \"%s\", which the model needs besides \"%s\"",
                         into->context.source, excerpt_of(known->name).text, excerpt_of(name).text);
    TRY(check_shape(into, known, source->given[found].array_shape, error));
    into->next_cell[cell] = into->first_cell[found];
    into->first_cell[found] = cell;
    into->readers[cell].name = name;
    TRY(check_as_known(into, known, &source->given[found], error));
    return interpreter_conform(&into->readers[cell], known, &into->context.spelling, &into->memory,
                               error);
}

static covey_status match_wanted(collector *into, const named_columns *source, covey_error *error)
{
    uint32_t exact;
    for (size_t i = 0; i < into->width; i++)
        if (into->wanted[i] && lexicon_find(&source->index, into->wanted[i]->name, &exact))
            source->taken[exact] = true;
    for (size_t i = 0; i < into->width; i++)
        if (into->wanted[i] && !text_list_has(into->options->ignore, into->wanted[i]->name))
            TRY(match_one(into, source, i, error));
    return COVEY_OK;
}

static covey_status route_first(collector *into, named_columns *source, covey_error *error)
{
    arena *memory = &into->memory;
    size_t count = source->named.count;
    if (!into->wanted)
        into->width = count;
    source->taken = ARENA_ARRAY(memory, bool, count);
    into->readers = ARENA_ARRAY(memory, interpreter, into->width);
    into->next_cell = ARENA_ARRAY(memory, size_t, into->width);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        into->first_cell[i] = into->width;
    for (size_t i = 0; i < into->width; i++)
        into->next_cell[i] = into->width;
    TRY(into->wanted ? match_wanted(into, source, error) : match_all(into, source, error));
    for (size_t k = 0; k < into->kept.names.count; k++)
        TRY(find_column(into, source, into->kept.names.items[k], "--keep", &into->kept.sources[k],
                        error));
    into->first_routes =
        (column_routes){count, into->source_names, into->first_cell, into->kept.sources};
    into->first_part = into->context.source;
    return collector_begin(into, error);
}

static covey_status refuse_lone_column(const char *name, const char *holder, const char *lacking,
                                       covey_error *error)
{
    return BAD_INPUT(error,
                     "%s has no column \"%s\", which %s has. Give all parts the same columns, and "
                     "keep other files out of their folder.",
                     lacking, excerpt_of(name).text, holder);
}

/* What a later part says of a column's kind must suit what the earlier ones showed. */
static covey_status check_part_kind(const collector *into, interpreter *reader,
                                    const source_column *given, covey_error *error)
{
    if (reader->conforms)
        return check_as_known(into, reader->levels.known, given, error);
    if (!given->is_typed || text_list_has(into->options->categorical, reader->name))
        return COVEY_OK;
    if (reader->certainty == KIND_OPEN) {
        reader->certainty = KIND_GIVEN;
        reader->kind = given->kind;
    }
    if (reader->kind == given->kind &&
        (!given->origin || unit_matches(&reader->numbers.unit, &given->origin->unit)))
        return COVEY_OK;
    const char *const holdings[] = {"numbers", "dates", "text"};
    return BAD_INPUT(error,
                     "%s: column \"%s\" holds %s%s here, but %s in %s. Give it one type in all "
                     "parts, or pass --categorical or --ignore with its name.",
                     into->context.source, excerpt_of(reader->name).text, holdings[given->kind],
                     reader->kind == given->kind ? " of another unit" : "", holdings[reader->kind],
                     into->first_part);
}

/* Sends each column where the first part's of that name went. */
static covey_status route_again(collector *into, const named_columns *source, covey_error *error)
{
    const column_routes *first = &into->first_routes;
    const char *name = into->context.source;
    for (size_t i = 0; i < source->named.count; i++)
        into->first_cell[i] = SIZE_MAX;
    for (size_t i = 0; i < first->count; i++) {
        uint32_t found;
        if (!lexicon_find(&source->index, first->names[i], &found))
            return refuse_lone_column(first->names[i], into->first_part, name, error);
        into->first_cell[found] = first->first_cell[i];
        for (size_t k = 0; k < into->kept.names.count; k++)
            into->kept.sources[k] = first->kept_sources[k] == i ? found : into->kept.sources[k];
        for (size_t c = first->first_cell[i]; c < into->width; c = into->next_cell[c])
            TRY(check_part_kind(into, &into->readers[c], &source->given[found], error));
    }
    for (size_t i = 0; i < source->named.count; i++)
        if (into->first_cell[i] == SIZE_MAX)
            return refuse_lone_column(into->source_names[i], name, into->first_part, error);
    return COVEY_OK;
}

/* The source's own columns, and then those of its keys that it doesn't have itself. */
static source_column *join_keys(collector *into, const source_column *own, size_t count,
                                arena *memory)
{
    source_column *all = ARENA_ARRAY(memory, source_column, count + into->key_count);
    partition_key *keys = ARENA_ARRAY(memory, partition_key, into->key_count);
    if (memory->failed)
        return NULL;
    memcpy(all, own, count * sizeof *all);
    size_t added = 0;
    for (size_t k = 0; k < into->key_count; k++) {
        const partition_key *key = &into->keys[k];
        size_t i = 0;
        while (i < count && strcmp(own[i].name, key->name) != 0)
            i++;
        if (i < count)
            continue;
        all[count + added].name = key->name;
        keys[added++] = *key;
    }
    into->keys = keys;
    into->key_count = added;
    return all;
}

static covey_status route_columns(collector *into, const source_column *own, size_t own_count,
                                  named_columns *source, covey_error *error)
{
    arena_release(&into->part_memory);
    arena *memory = into->cells ? &into->part_memory : &into->memory;
    source->given = join_keys(into, own, own_count, memory);
    size_t count = own_count + into->key_count;
    column *named = ARENA_ARRAY(memory, column, count);
    const char **names = ARENA_ARRAY(memory, const char *, count);
    into->first_cell = ARENA_ARRAY(memory, size_t, count);
    into->kept.sources = ARENA_ARRAY(memory, size_t, into->kept.names.count);
    if (memory->failed)
        return NO_MEMORY(error);
    source->named = (schema){named, count};
    TRY(name_columns(into, source, named, memory, error));
    for (size_t i = 0; i < count; i++)
        names[i] = named[i].name;
    into->source_count = own_count;
    into->source_names = names;
    return into->cells ? route_again(into, source, error) : route_first(into, source, error);
}

covey_status match_columns(collector *into, const source_column *columns, size_t count,
                           covey_error *error)
{
    const char *name = into->context.source;
    if (into->cells && into->context.parts.count == 0)
        return count == into->source_count
                   ? COVEY_OK
                   : BAD_INPUT(error, "%s changed while it was being read", name);
    if (count == 0)
        return BAD_INPUT(error, "%s has no columns", name);
    if (count + into->key_count > COLUMN_LIMIT)
        return BAD_INPUT(error, "%s has %zu columns, and the limit is %d", name,
                         count + into->key_count, COLUMN_LIMIT);
    if (!into->wanted)
        TRY(preparation_check_memory(name, count, into->options->memory_limit, error));
    named_columns source = {0};
    covey_status status = route_columns(into, columns, count, &source, error);
    lexicon_release(&source.index);
    return status;
}
