/* Arrow streams through the C interface: who releases what, and what no library would produce.
 * tests/python/sources.py has every type, from pyarrow and Polars. */
#include "src/table/read/arrow_type.h"
#include "src/table/read/source.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

typedef struct {
    arrow_schema field;
    arrow_array column;
    int batches_left, failure, held; /* the last counts what is not yet released */
    arrow_schema *fields[1];
    arrow_array *columns[1];
} producer;

static void release_schema(arrow_schema *schema_given)
{
    ((producer *)schema_given->private_data)->held--;
}

static void release_batch(arrow_array *batch)
{
    ((producer *)batch->private_data)->held--;
}

static void release_stream(arrow_stream *stream)
{
    ((producer *)stream->private_data)->held--;
}

static int get_schema(arrow_stream *stream, arrow_schema *out)
{
    producer *self = stream->private_data;
    self->fields[0] = &self->field;
    self->held++;
    *out = (arrow_schema){.format = "+s",
                          .n_children = 1,
                          .children = self->fields,
                          .release = release_schema,
                          .private_data = self};
    return 0;
}

/* Each batch is the column without its first row. */
static int get_next(arrow_stream *stream, arrow_array *out)
{
    producer *self = stream->private_data;
    if (self->batches_left-- == 0)
        return self->failure;
    self->columns[0] = &self->column;
    self->held++;
    *out = (arrow_array){.length = self->column.length - 1,
                         .offset = 1,
                         .n_children = 1,
                         .children = self->columns,
                         .release = release_batch,
                         .private_data = self};
    return 0;
}

static const char *get_last_error(arrow_stream *stream)
{
    (void)stream;
    return NULL;
}

static covey_status join_texts(void *user, const chunk *rows, covey_error *error)
{
    for (size_t i = 0; i < rows->rows; i++) {
        buffer_append(user, rows->texts[i]);
        buffer_append(user, "|");
    }
    return buffer_status(user, error);
}

/* `expected` is the column's texts, each before a bar, or else a part of the message. */
static void expect(producer source, const char *expected)
{
    source.held = 1;
    source.field.name = "x";
    arrow_stream stream = {get_schema, get_next, get_last_error, release_stream, &source};
    covey_table *table;
    covey_error error = {0};
    buffer texts = {0};
    if (covey_table_from_arrow(&stream, &table, &error) == COVEY_OK)
        source_read_as(table, &(read_options){.kept = {&(const char *){"x"}, 1}}, NULL, 0,
                       join_texts, &texts, &error);
    covey_table_free(table);
    buffer_put(&texts, "", 1, 1);
    if (strchr(expected, '|'))
        assert_string_equal((char *)texts.data, expected);
    else
        assert_non_null(strstr(error.message, expected));
    assert_int_equal(source.held, 0);
    buffer_release(&texts);
}

static void offsets_and_nulls_apply_and_all_is_released(void **state)
{
    (void)state;
    const void *buffers[] = {(uint8_t[]){0x17}, (int64_t[]){9, 9, INT64_MIN, 9, -5}};
    producer source = {
        .field.format = "l", .column = {4, 1, 1, 2, .buffers = buffers}, .batches_left = 2};
    expect(source, "-9223372036854775808||-5|-9223372036854775808||-5|");
    source.failure = EIO;
    expect(source, strerror(EIO));
    source.failure = 0;
    source.field.format = "d:18,21,64";
    source.batches_left = 1;
    expect(source, "-0.009223372036854775808||-0.000000000000000000005|");
    source.field.format = "d:18,-2,64";
    expect(source, "-922337203685477580800||-500|");
    source.field.format = "tsn:UTC";
    expect(source, "1677-09-21 00:12:43.145224192||1969-12-31 23:59:59.999999995|");
    source.field.format = "d:18,999";
    expect(source, "column \"x\" holds values of another type");
}

static void bad_texts_and_indices_are_refused(void **state)
{
    (void)state;
    const void *words[] = {NULL, (int32_t[]){0, 0, 3, 5, 6}, " okx\0\xff"};
    arrow_array levels = {4, 0, 0, 3, .buffers = words};
    int8_t indices[] = {0, 1, 0};
    producer source = {
        .field = {.format = "c", .dictionary = &(arrow_schema){.format = "u"}},
        .column = {3, 0, 0, 2, .buffers = (const void *[]){NULL, indices}, .dictionary = &levels},
        .batches_left = 1};
    expect(source, "ok||");
    const char *const faults[] = {"row 2: column \"x\" has a zero byte", "not UTF-8",
                                  "outside its dictionary"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        indices[2] = (int8_t)(2 + i);
        expect(source, faults[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_and_nulls_apply_and_all_is_released),
        cmocka_unit_test(bad_texts_and_indices_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
