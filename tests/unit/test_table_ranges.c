/* A CSV file that is parsed in ranges gives the bytes and the messages of one that is not. */
#include "src/base/random.h"
#include "src/table/read/csv_range.h"
#include "src/table/read/source.h"
#include "tests/support/tables.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

/* The reader takes the first 128 KiB by itself. */
enum { TAME_ROWS = 70, TAME_PADDING = 1880, WILD_ROWS = 150, SEEDS = 250, MOST_AHEAD = 8 };

/* Lists of cells that end in NULL. A column starts with its first alone. */
static const char *const *const column_cells[] = {
    (const char *[]){"1", "-2", "3.25", "", "NA", "\"4\"", " 5 ", "1e3", "007", "1.234", NULL},
    (const char *[]){"1", "2", "word", "other", "\"a\nb\"", NULL},
    (const char *[]){"", "", "", "", "", "", "None", "12", "13.0", "late", NULL},
    (const char *[]){"", "", "", "", "-", "7", "8.5", NULL},
    (const char *[]){"2024-01-31", "01/02/2024", "05/05/2024", "2023-12-01 10:00", "", "NA",
                     "13/02/2024", NULL},
    (const char *[]){"a", "TRUE", "true", "1.0", "1", "größe", "日本語", "\"\"\"\"", "\"\"", NULL},
    (const char *[]){"a", "\"x,y;z\"", "\"\n\"", "\"\r\n\r\n\"", "\"\r\"", "\"\"\"\n\"\"\"",
                     "\"\n1,2,3,4,5\n1;2;3;4;5\n\"", "\",\n,\"", NULL},
};

static const char *const odd_lines[] = {"", "  ", ",,", ";;", "\t"};
static const char *const faults[] = {"5\" disk", "\"open", "\"a\"b", "\xff", "1,2,3;4;5", "oops"};
static const char *const line_ends[] = {"\n", "\r\n", "\r"};

typedef struct {
    random_stream random;
    buffer text;
    const char *delimiter, *line_end; /* the latter NULL for a mixture */
    size_t width, kinds[4];
    bool faulty;
} author;

static size_t below(author *self, size_t limit)
{
    return random_below(&self->random, limit);
}

#define ANY_OF(self, items) ((items)[below(self, COUNT_OF(items))])

static void end_line(author *self)
{
    buffer_append(&self->text, self->line_end ? self->line_end : ANY_OF(self, line_ends));
}

static void write_cell(author *self, size_t index, bool wild)
{
    const char *const *cells = column_cells[self->kinds[index]];
    size_t count = 1;
    while (wild && cells[count])
        count++;
    buffer_append(&self->text, self->delimiter);
    if (wild && self->faulty && below(self, 3000) == 0)
        buffer_put(&self->text, "", 1, 1);
    bool slips = wild && self->faulty && below(self, 300) == 0;
    buffer_append(&self->text, slips ? ANY_OF(self, faults) : cells[below(self, count)]);
}

static void write_row(author *self, const char *label, size_t padding, bool wild)
{
    buffer_append(&self->text, label);
    memset(buffer_extend(&self->text, padding, 1), 'p', padding);
    for (size_t c = 0; c < self->width; c++)
        write_cell(self, c, wild);
}

static void write_names(author *self)
{
    buffer_append(&self->text, "label");
    for (size_t c = 0; c < self->width; c++) {
        buffer_append(&self->text, self->delimiter);
        buffer_put(&self->text, &"abcd"[c], 1, 1);
    }
}

static void write_head(author *self)
{
    if (below(self, 3) == 0) {
        buffer_append(&self->text, "\ufeff\"A title\non two lines\"");
        end_line(self);
    }
    write_names(self);
    for (size_t r = 0; r < TAME_ROWS; r++) {
        end_line(self);
        write_row(self, "tame", TAME_PADDING, false);
    }
}

static void write_table(uint64_t seed, bool faulty)
{
    author self = {.random = {seed}, .faulty = faulty};
    self.delimiter = below(&self, 3) ? "," : ";";
    self.line_end = below(&self, 4) ? ANY_OF(&self, line_ends) : NULL;
    self.width = 2 + below(&self, 3);
    for (size_t c = 0; c < self.width; c++)
        self.kinds[c] = below(&self, COUNT_OF(column_cells));
    write_head(&self);
    for (size_t r = 0; r < WILD_ROWS; r++) {
        end_line(&self);
        if (below(&self, 20) == 0)
            buffer_append(&self.text, odd_lines[below(&self, faulty ? COUNT_OF(odd_lines) : 2)]);
        else if (below(&self, 200) == 0)
            write_names(&self);
        else
            write_row(&self, below(&self, 400) ? "row" : "Sum", below(&self, 30) ? 0 : 5000, true);
    }
    if (below(&self, 3) == 0) {
        end_line(&self);
        write_row(&self, "Total", 0, false);
    }
    for (size_t left = below(&self, 3); left > 0; left--)
        end_line(&self);
    write_bytes("table.csv", self.text.data, self.text.size);
    buffer_release(&self.text);
}

/* Parses each range `ahead` ranges before its turn, as a pool would, so that its order is stale. */
typedef struct {
    size_t ahead;
    bool lies; /* about one cell of each range */
} stand_in;

static void tell_lie(const shared_pass *pass, const buffer *result)
{
    const spill_piece *piece = &BUFFER_ITEMS(result, range_summary)->piece;
    assert_int_equal(piece->type, CELL_U8);
    assert_int_equal(file_write(pass->parked->scratch, piece->offset + 1, &(uint8_t){99}, 1, NULL),
                     COVEY_OK);
}

static covey_status help(void *user, const shared_pass *pass, bool *has_run, covey_error *error)
{
    const stand_in *self = user;
    buffer results[MOST_AHEAD] = {0};
    covey_status status = COVEY_OK;
    *has_run = true;
    for (size_t task = 0, run = 0; status == COVEY_OK && task < pass->count; task++) {
        for (; run < size_min(task + self->ahead + 1, pass->count); run++)
            assert_int_equal(pass_run_task(pass, run, &results[run % MOST_AHEAD], NULL), COVEY_OK);
        const buffer *result = &results[task % MOST_AHEAD];
        if (self->lies && pass->run == csv_range_parse && result->size > 0)
            tell_lie(pass, result);
        status = pass->take(pass->user, task, cursor_over(result), error);
    }
    for (size_t i = 0; i < MOST_AHEAD; i++)
        buffer_release(&results[i]);
    return status;
}

static covey_status create_scratch(void *user, file *scratch, covey_error *error)
{
    (void)user;
    return file_create_scratch(scratch, "table", ".rows", error);
}

static table_helpers helpers_for(stand_in *pool, uint64_t seed)
{
    static const size_t task_sizes[] = {7, 23, 64, 300, 1500};
    pool->ahead = seed / 5 % MOST_AHEAD;
    return (table_helpers){help, create_scratch, pool, task_sizes[seed % COUNT_OF(task_sizes)]};
}

static buffer prepare(table_trial *trial, read_options options)
{
    covey_table *table;
    buffer bytes = {0};
    assert_int_equal(covey_table_open("table.csv", &table, NULL), COVEY_OK);
    trial_prepare(trial, table, options, 100, "table.h5");
    size_t size = trial->status == COVEY_OK ? file_size(&trial->table.opened) : 0;
    file_read(&trial->table.opened, 0, buffer_extend(&bytes, size, 1), size, NULL);
    prepared_close(&trial->table);
    covey_table_free(table);
    return bytes;
}

/* True if the table could be read. */
static bool expect_same_with_help(uint64_t seed)
{
    const char *na[] = {"NA", "-2", "-", "2024-01-31"}, *first[] = {"a"};
    read_options options = {.na = {na, seed % 7 == 0 ? COUNT_OF(na) : 0},
                            .categorical = {first, seed % 11 == 0},
                            .ignore = {first, seed % 13 == 0}};
    table_trial alone, helped;
    buffer expected = prepare(&alone, options);
    table_helpers helpers = helpers_for(&(stand_in){0}, seed);
    options.helpers = &helpers;
    buffer found = prepare(&helped, options);
    assert_string_equal(helped.said, alone.said);
    assert_int_equal(found.size, expected.size);
    assert_int_equal(memcmp(found.data, expected.data, found.size), 0);
    buffer_release(&expected);
    buffer_release(&found);
    return alone.status == COVEY_OK;
}

static void ranges_change_neither_bytes_nor_messages(void **unused)
{
    (void)unused;
    size_t read = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        write_table(seed, seed % 2);
        read += expect_same_with_help(seed);
    }
    assert_in_range(read, SEEDS / 4, SEEDS * 3 / 4);
}

typedef struct {
    buffer said, rows;
} transcript;

static void note_event(void *said, covey_event event, const char *text, double fraction)
{
    (void)fraction;
    if (event != COVEY_EVENT_PROGRESS)
        buffer_append(said, text);
}

static covey_status note_rows(void *user, const chunk *rows, covey_error *error)
{
    (void)error;
    for (size_t r = 0; r < rows->rows; r++) {
        for (const double *cell = rows->cells + r * rows->width;
             cell < rows->cells + (r + 1) * rows->width; cell++)
            buffer_put_f64(user, isnan(*cell) ? NAN : *cell);
        buffer_put_string(user, rows->texts[r]);
    }
    return COVEY_OK;
}

static void note_parked_rows(spill *parked, size_t rows_each, buffer *noted)
{
    assert_int_equal(spill_cut(parked, rows_each, NULL), COVEY_OK);
    for (size_t i = 0; i < spill_run_count(parked, 1); i++) {
        const spill_entry *entry = spill_run_at(parked, i, 1).entries;
        arena memory = {0};
        double *cells = ARENA_ARRAY(&memory, double, entry->rows * entry->width);
        const char **texts = ARENA_ARRAY(&memory, const char *, entry->rows);
        assert_int_equal(spill_read(parked->scratch, entry, CELL_F64, cells, NULL), COVEY_OK);
        assert_int_equal(spill_read_texts(parked->scratch, entry, 1, &memory, texts, NULL),
                         COVEY_OK);
        note_rows(noted, &(chunk){0, entry->rows, entry->width, cells, texts}, NULL);
        arena_release(&memory);
    }
}

/* Without helpers, the rows come straight from the reader. */
static covey_status read_as(const column *const *wanted, size_t width, read_options options,
                            size_t rows_each, transcript *made)
{
    covey_table *table;
    covey_error error = {0};
    file scratch = {0};
    spill parked = {.scratch = &scratch, .text_count = 1};
    options.audience = (listener){note_event, &made->said};
    options.kept = (text_list){&(const char *){"b"}, 1};
    assert_int_equal(covey_table_open("table.csv", &table, NULL), COVEY_OK);
    assert_int_equal(create_scratch(NULL, &scratch, NULL), COVEY_OK);
    covey_status status =
        options.helpers
            ? source_read_as(table, &options, wanted, width, spill_append, &parked, &error)
            : source_read_as(table, &options, wanted, width, note_rows, &made->rows, &error);
    if (status == COVEY_OK && options.helpers)
        note_parked_rows(&parked, rows_each, &made->rows);
    buffer_put(&made->said, error.message, strlen(error.message) + 1, 1);
    spill_release(&parked);
    file_release(&scratch);
    covey_table_free(table);
    return status;
}

/* In another order, with levels that are not known, and at times as free text. */
static bool expect_same_as_known(const schema *known, uint64_t seed)
{
    column columns[5];
    const column *wanted[COUNT_OF(columns)];
    for (size_t c = 0; c < known->count; c++) {
        column *each = &columns[c];
        *each = known->columns[known->count - 1 - c];
        each->is_text = each->kind == COLUMN_CATEGORY && seed % 4 == c;
        each->level_count = each->is_text ? 0 : each->level_count - each->level_count / 3;
        wanted[c] = seed % 9 == c ? NULL : each;
    }
    const char *na[] = {"NA", "1", "true"};
    read_options options = {.na = {na, seed % 7 == 0 ? COUNT_OF(na) : 0}};
    transcript alone = {0}, helped = {0};
    covey_status status = read_as(wanted, known->count, options, 0, &alone);
    table_helpers helpers = helpers_for(&(stand_in){0}, seed);
    options.helpers = &helpers;
    assert_int_equal(read_as(wanted, known->count, options, 1 + seed % 40, &helped), status);
    assert_string_equal((const char *)helped.said.data, (const char *)alone.said.data);
    if (status == COVEY_OK) {
        assert_int_equal(helped.rows.size, alone.rows.size);
        assert_int_equal(memcmp(helped.rows.data, alone.rows.data, alone.rows.size), 0);
    }
    buffer *all[] = {&alone.said, &alone.rows, &helped.said, &helped.rows};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        buffer_release(all[i]);
    return status == COVEY_OK;
}

static void ranges_of_known_columns_give_the_same_rows_and_messages(void **unused)
{
    (void)unused;
    size_t read = 0, refused = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        table_trial trial;
        write_table(seed, false);
        trial_read(&trial, "table.csv", (read_options){0});
        write_table(seed, seed % 3 == 0);
        if (trial.status == COVEY_OK)
            ++*(expect_same_as_known(&trial.table.columns, seed) ? &read : &refused);
        prepared_close(&trial.table);
    }
    assert_in_range(read, SEEDS / 5, SEEDS);
    assert_in_range(refused, SEEDS / 10, SEEDS);
}

/* Otherwise the tests above would pass with a reader that took no help at all. */
static void ranges_are_used_even_if_they_start_within_quotes(void **unused)
{
    (void)unused;
    enum { ROWS = 20000, RANGE_BYTES = 1001 };
    buffer text = {0};
    buffer_append(&text, "note,x\r\n");
    for (size_t r = 0; r < ROWS; r++)
        buffer_append(&text, "\"one\r\ntwo\r\n\"\"three\"\"\",1\r\n");
    write_bytes("table.csv", text.data, text.size);
    table_trial trial;
    table_helpers liars = {help, create_scratch, &(stand_in){.lies = true}, RANGE_BYTES};
    trial_read(&trial, "table.csv", (read_options){.helpers = &liars});
    static double cells[ROWS];
    assert_int_equal(prepared_read_column(&trial.table, 0, 1, cells, NULL), COVEY_OK);
    size_t lies = 0, ranges = (text.size - (1 << 17)) / RANGE_BYTES;
    for (size_t r = 0; r < ROWS; r++)
        lies += cells[r] == 99;
    assert_in_range(lies, ranges, ranges + 1);
    prepared_close(&trial.table);
    buffer_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_change_neither_bytes_nor_messages),
        cmocka_unit_test(ranges_of_known_columns_give_the_same_rows_and_messages),
        cmocka_unit_test(ranges_are_used_even_if_they_start_within_quotes),
    };
    return cmocka_run_group_tests(tests, tables_enter_folder, tables_remove_folder);
}
