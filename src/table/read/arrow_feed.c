#include "src/table/read/arrow_feed.h"

#include "src/base/text.h"

#include <math.h>

static bool is_nameless_index(const char *name)
{
    return strcmp(name, "__null_dask_index__") == 0 ||
           (strncmp(name, "__index_level_", strlen("__index_level_")) == 0 &&
            text_ends_with(name, "__"));
}

/* Times of day are text, as a CSV file has them. Dates stay dates in a dictionary, by way of text.
 */
static source_column announce(const arrow_field *field)
{
    arrow_family family = field->values.family;
    bool is_coded = field->indices.family != ARROW_NULL;
    if (family == ARROW_BOOLEAN || (is_coded && family < ARROW_DATE))
        return (source_column){.is_typed = true, .kind = COLUMN_CATEGORY};
    return (source_column){.is_typed = family >= ARROW_SIGNED && family != ARROW_TIME && !is_coded,
                           .kind = family >= ARROW_DATE && !is_coded ? COLUMN_DATE : COLUMN_NUMBER,
                           .is_never_seconds = true};
}

covey_status arrow_fields_add(arrow_fields *list, size_t child, const char *name,
                              const char *format, const char *dictionary, arena *memory,
                              covey_error *error)
{
    if (is_nameless_index(name))
        return COVEY_OK;
    if (!text_is_utf8(name))
        return BAD_INPUT(error, "the name of column %zu is not UTF-8", child + 1);
    arrow_field field = {child, arrow_type_of(*dictionary ? dictionary : format),
                         arrow_type_of(*dictionary ? format : "n")};
    source_column announced = announce(&field);
    size_t length = strlen(name);
    name = notation_trim(name, &length);
    announced.name = arena_printf(memory, "%.*s", (int)length, name);
    buffer_put(&list->fields, &field, 1, sizeof field);
    buffer_put(&list->columns, &announced, 1, sizeof announced);
    return !announced.name || list->fields.failed || list->columns.failed ? NO_MEMORY(error)
                                                                          : COVEY_OK;
}

covey_status arrow_fields_check(const arrow_fields *list, const collector *into, covey_error *error)
{
    for (size_t source = 0; source < arrow_field_count(list); source++) {
        arrow_type type = BUFFER_ITEMS(&list->fields, arrow_field)[source].values;
        if (type.family == ARROW_UNSUPPORTED && collector_wants(into, source))
            return BAD_INPUT(
                error,
                "%s: column \"%s\" holds %s, and Covey reads numbers, text, dates and booleans. "
                "Turn it into such columns%s.",
                into->context.source,
                excerpt_of(BUFFER_ITEMS(&list->columns, source_column)[source].name).text,
                type.label, into->wanted ? "" : ", or leave it out with --ignore");
    }
    return COVEY_OK;
}

void arrow_fields_release(arrow_fields *list)
{
    buffer_release(&list->fields);
    buffer_release(&list->columns);
}

/* The stretch of one column that is being put. */
typedef struct {
    const arrow_field *field;
    const arrow_array *array;
    size_t source, first, rows; /* `first` includes the array's offset */
    collector *into;
    buffer *text;
} stretch;

static covey_status refuse_cell(const stretch *self, size_t row, const char *fault,
                                covey_error *error)
{
    const collector *into = self->into;
    return BAD_INPUT(error, "%s: column \"%s\" %s",
                     place_in(&into->context, collector_position(into, row)).text,
                     excerpt_of(into->source_names[self->source]).text, fault);
}

/* `*text` is valid until the next call. */
static covey_status spell(const stretch *self, size_t row, const char **text, covey_error *error)
{
    const arrow_field *field = self->field;
    const arrow_array *array = self->array;
    size_t at = self->first + row;
    *text = "";
    if (field->indices.family != ARROW_NULL) {
        if (arrow_is_null(field->indices, array, at))
            return COVEY_OK;
        double index = arrow_number(field->indices, array, at);
        array = array->dictionary;
        if (!(index >= 0 && index < (double)array->length))
            return refuse_cell(self, row, "points outside its dictionary", error);
        at = (size_t)index + (size_t)array->offset;
    }
    if (arrow_is_null(field->values, array, at))
        return COVEY_OK;
    self->text->size = 0;
    arrow_spell(field->values, array, at, self->text);
    size_t length = self->text->size;
    if (!buffer_extend(self->text, 1, 1))
        return NO_MEMORY(error);
    if (length > FIELD_BYTE_LIMIT)
        return refuse_cell(self, row, "has text beyond the limit of 1 MiB", error);
    if (memchr(self->text->data, 0, length))
        return refuse_cell(self, row, "has a zero byte in its text. Remove it.", error);
    char *trimmed = (char *)notation_trim((const char *)self->text->data, &length);
    trimmed[length] = 0;
    *text = trimmed;
    return COVEY_OK;
}

static covey_status put_numbers(const stretch *self, covey_error *error)
{
    arrow_type type = self->field->values;
    const arrow_array *array = self->array;
    if (type.family == ARROW_FLOAT && type.width >= sizeof(float) && !arrow_may_have_nulls(array))
        return collector_put_numbers(
            self->into, self->source, 1, (const char *)array->buffers[1] + self->first * type.width,
            type.width == sizeof(float) ? CELL_F32 : CELL_F64, 1, self->rows, error);
    double numbers[CHUNK_ROW_LIMIT];
    for (size_t row = 0, at = self->first; row < self->rows; row++, at++)
        numbers[row] = arrow_is_null(type, array, at) ? NAN : arrow_number(type, array, at);
    return collector_put_numbers(self->into, self->source, 1, numbers, CELL_F64, 1, self->rows,
                                 error);
}

/* Levels and kept columns get a number's every digit, and a date's text. */
static covey_status put_stretch(const stretch *self, covey_error *error)
{
    collector *into = self->into;
    size_t cell = into->first_cell[self->source];
    source_column announced = announce(self->field);
    bool are_numbers = announced.is_typed && announced.kind != COLUMN_CATEGORY &&
                       cell < into->width && into->readers[cell].kind != COLUMN_CATEGORY;
    if (are_numbers)
        TRY(put_numbers(self, error));
    if (are_numbers && !keeper_wants(&into->kept, self->source))
        return COVEY_OK;
    for (size_t row = 0; row < self->rows; row++) {
        const char *text;
        TRY(spell(self, row, &text, error));
        if (are_numbers)
            keeper_put_text(&into->kept, self->source, into->filled + row, text);
        else
            TRY(collector_put_text(into, self->source, row, text, error));
    }
    return COVEY_OK;
}

covey_status arrow_feed(const arrow_fields *list, arrow_array *const *children, size_t first,
                        size_t rows, collector *into, covey_error *error)
{
    buffer text = {0};
    covey_status status = COVEY_OK;
    for (size_t source = 0; status == COVEY_OK && source < arrow_field_count(list); source++) {
        const arrow_field *field = BUFFER_ITEMS(&list->fields, arrow_field) + source;
        const arrow_array *array = children[field->child];
        if (collector_wants(into, source))
            status = put_stretch(
                &(stretch){field, array, source, first + (size_t)array->offset, rows, into, &text},
                error);
    }
    buffer_release(&text);
    return status;
}
