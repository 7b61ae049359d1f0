/* Fuzzes delimited text. Lines of "--option=value" may come before the table. With "--ranges=N", it
 * is also parsed in ranges of N bytes, which must change neither the result nor the messages. */
#include "src/job/options.h"
#include "src/table/read/csv_layout.h"
#include "src/table/read/csv_range.h"
#include "src/table/read/describe.h"
#include "src/table/read/prepare.h"
#include "tests/fuzz/harness.h"

#include <stdlib.h>
#include <string.h>

/* The reader takes blocks of 128 KiB by itself until it has its head, so the first row is padded
 * and repeated to fill one. */
enum { LEAD_ROWS = 2 * HEAD_RECORDS + 12, LEAD_PADDING = (1 << 17) / LEAD_ROWS, SHARD_ROWS = 50 };

static size_t ranges_parsed;

typedef struct {
    buffer said;
    prepared_table table;
    file stored;
    bool succeeded;
} attempt;

static size_t take_options(cursor *in, covey_options *options, arena *memory)
{
    size_t range_bytes = 0;
    while (in->left > 2 && memcmp(in->next, "--", 2) == 0) {
        cursor line = take_until(in, "\n");
        const char *name = take_text(&line, "=", memory) + 2;
        const char *value = take_text(&line, "\n", memory);
        if (strcmp(name, "ranges") == 0)
            range_bytes = size_clamp(strtoul(value, NULL, 10), 7, 1000);
        else
            covey_options_set(options, name, value, NULL);
    }
    return range_bytes;
}

static void write_table(cursor in, bool with_lead, const file *target)
{
    buffer text = {0};
    if (with_lead) {
        cursor header = take_until(&in, "\n"), row = take_until(&in, "\n");
        buffer_put(&text, header.next, header.left, 1);
        for (size_t r = 0; r < LEAD_ROWS; r++) {
            buffer_append(&text, "\n");
            memset(buffer_extend(&text, LEAD_PADDING, 1), ' ', LEAD_PADDING);
            buffer_put(&text, row.next, row.left, 1);
        }
        buffer_append(&text, "\n");
    }
    buffer_put(&text, in.next, in.left, 1);
    REQUIRE(file_write(target, 0, text.data, text.size, NULL) == COVEY_OK);
    buffer_release(&text);
}

static covey_status run_pass(void *user, const shared_pass *pass, bool *has_run, covey_error *error)
{
    (void)user;
    covey_status status = COVEY_OK;
    *has_run = true;
    for (size_t task = 0; status == COVEY_OK && task < pass->count; task++) {
        buffer result = {0};
        REQUIRE(pass_run_task(pass, task, &result, error) == COVEY_OK);
        status = pass->take(pass->user, task, cursor_over(&result), error);
        buffer_release(&result);
        ranges_parsed += pass->run == csv_range_parse;
    }
    return status;
}

static covey_status create_scratch(void *user, file *scratch, covey_error *error)
{
    (void)user;
    (void)error;
    *scratch = scratch_file("rows");
    return COVEY_OK;
}

static void hear(void *said, covey_event event, const char *text, double fraction)
{
    (void)fraction;
    if (event != COVEY_EVENT_PROGRESS)
        buffer_put_string(said, text);
}

static void prepare(attempt *made, const covey_table *source, read_options options,
                    const char *name)
{
    covey_error error = {0};
    options.audience = (listener){hear, &made->said};
    made->stored = scratch_file(name);
    made->succeeded =
        accepted(table_prepare(source, &options, SHARD_ROWS, true, &made->stored, &error), &error);
    buffer_put_string(&made->said, made->succeeded ? "" : error.message);
    if (made->succeeded)
        REQUIRE(prepared_open(&made->table, made->stored.path, &error) == COVEY_OK);
}

static void attempt_release(attempt *made)
{
    prepared_close(&made->table);
    file_release(&made->stored);
    buffer_release(&made->said);
}

static bool is_same(const buffer *a, const buffer *b)
{
    return a->size == b->size && memcmp(a->data, b->data, a->size) == 0;
}

static buffer content_of(const file *stored)
{
    buffer bytes = {0};
    size_t size = file_size(stored);
    REQUIRE(file_read(stored, 0, buffer_extend(&bytes, size, 1), size, NULL) == COVEY_OK);
    return bytes;
}

static void compare_with_ranges(const attempt *alone, const covey_table *source,
                                read_options options, const table_helpers *helpers)
{
    attempt helped = {0};
    options.helpers = helpers;
    prepare(&helped, source, options, "helped");
    REQUIRE(is_same(&helped.said, &alone->said));
    buffer expected = content_of(&alone->stored), found = content_of(&helped.stored);
    REQUIRE(!alone->succeeded || is_same(&found, &expected));
    buffer_release(&expected);
    buffer_release(&found);
    attempt_release(&helped);
}

static covey_status count_rows(void *count, const chunk *rows, covey_error *error)
{
    (void)error;
    *(uint64_t *)count += rows->rows;
    return COVEY_OK;
}

/* As a prediction does, with the schema known. */
static void read_again(const prepared_table *table, const covey_table *source,
                       const read_options *options, arena *memory)
{
    const schema *columns = &table->columns;
    const column **wanted = ARENA_ARRAY(memory, const column *, columns->count);
    for (size_t c = 0; c < columns->count; c++)
        wanted[c] = &columns->columns[c];
    const char *kept = columns->columns[0].name;
    read_options keeping = *options;
    keeping.kept = (text_list){&kept, 1};
    uint64_t rows = 0;
    covey_error error = {0};
    if (accepted(
            source_read_as(source, &keeping, wanted, columns->count, count_rows, &rows, &error),
            &error))
        REQUIRE(table->gaps.count > 0 ? rows > table->rows
                                      : rows >= table->rows); /* none is lost */
}

static void try_table(file *text, const read_options *options, size_t range_bytes, arena *memory)
{
    covey_table *source;
    attempt alone = {0};
    REQUIRE(covey_table_open(text->path, &source, NULL) == COVEY_OK);
    prepare(&alone, source, *options, "alone");
    if (range_bytes > 0) {
        compare_with_ranges(&alone, source, *options,
                            &(table_helpers){run_pass, create_scratch, NULL, range_bytes});
    } else if (alone.succeeded) {
        json_t *described = NULL;
        REQUIRE(prepared_describe(alone.stored.path, false, &described, NULL) == COVEY_OK &&
                described);
        json_decref(described);
        read_again(&alone.table, source, options, memory);
    }
    attempt_release(&alone);
    covey_table_free(source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena memory = {0};
    cursor in = {.next = data, .left = size};
    covey_options *options;
    REQUIRE(covey_options_create(&options, NULL) == COVEY_OK);
    size_t range_bytes = take_options(&in, options, &memory);
    file text = scratch_file("table.csv");
    write_table(in, range_bytes > 0, &text);
    if (!hdf5_has_signature(text.path) && !parquet_is_file(text.path))
        try_table(&text, &options->reading, range_bytes, &memory);
    file_release(&text);
    covey_options_free(options);
    arena_release(&memory);
    return 0;
}

/* Were the reader to take more by itself, the comparison with ranges would pass without a range. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    static const char table[] = "--ranges=7\na,b\n1,x\n2,y\n3,z\n";
    (void)argc;
    (void)argv;
    LLVMFuzzerTestOneInput((const uint8_t *)table, strlen(table));
    REQUIRE(ranges_parsed > 0);
    return 0;
}
