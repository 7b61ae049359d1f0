/* Fuzzes the other files that a job reads back. The first line says which: "table", "history",
 * "fits", or "framing" for the bytes of a journal as they lie in the file. */
#include "ensembles/design_make.h"
#include "predictor/model/forecast.h"
#include "predictor/model/history.h"
#include "src/table/read/describe.h"
#include "src/table/read/prepare.h"
#include "src/train/fit_journal.h"
#include "src/train/identity.h"
#include "tests/fuzz/harness.h"

#include <string.h>

static const journal_format fits_format = {"fits", 1};

static void design_on(const prepared_table *table, arena *memory)
{
    covey_error error = {0};
    const schema *columns = &table->columns;
    double *values = ARENA_ARRAY(memory, double, table->rows);
    for (size_t shard = 0; shard < table->shard_count; shard++) {
        if (!accepted(prepared_verify_shard(table, shard, &error), &error))
            return;
        REQUIRE(prepared_read_column(table, shard, 0, values, &error) == COVEY_OK);
        for (size_t row = 0; row < prepared_shard_rows(table, shard); row++)
            REQUIRE(prepared_input_row(table, shard, row) < table->rows);
    }
    training_design design = {0};
    design_request request = {.source = "table",
                              .target = columns->columns[columns->count - 1].name};
    accepted(design_make(&design, table, &request, &error), &error);
    design_release(&design);
}

static void import_again(const char *path)
{
    covey_error error = {0};
    covey_table *source;
    file copy = scratch_file("copy");
    REQUIRE(covey_table_open(path, &source, NULL) == COVEY_OK);
    accepted(table_prepare(source, &(read_options){0}, DEFAULT_SHARD_ROWS, false, &copy, &error),
             &error);
    covey_table_free(source);
    file_release(&copy);
}

static void try_table(cursor in, arena *memory)
{
    covey_error error = {0};
    prepared_table table = {0};
    file stored = scratch_file("table");
    if (archive_from_parts(in, "table", &stored) &&
        accepted(prepared_open(&table, stored.path, &error), &error)) {
        json_t *described = NULL;
        REQUIRE(prepared_describe(stored.path, false, &described, NULL) == COVEY_OK && described);
        json_decref(described);
        design_on(&table, memory);
        import_again(stored.path);
    }
    prepared_close(&table);
    file_release(&stored);
}

/* A line that starts with a space gets its checksum. */
static void seal_lines(cursor in, buffer *text, arena *memory)
{
    while (in.left > 0) {
        cursor line = take_until(&in, "\n");
        uint32_t checksum = archive_checksum(0, line.next, line.left);
        if (line.left > 0 && *line.next == ' ')
            buffer_append(text, arena_printf(memory, "%08x", checksum));
        buffer_put(text, line.next, line.left, 1);
        buffer_append(text, "\n");
    }
}

/* However odd the history, a sound question must get a time that a schedule can use. */
static void try_history(cursor in, arena *memory)
{
    buffer text = {0}, records = {0};
    seal_lines(in, &text, memory);
    history_parse((const char *)text.data, text.size, &records);
    size_t count = BUFFER_COUNT(&records, fit_record);
    const fit_record *known = BUFFER_ITEMS(&records, fit_record);
    member_spec spec;
    if (count > 0 && spec_parse(known->spec, &spec, NULL) == COVEY_OK) {
        time_model *model;
        REQUIRE(time_model_make(known, count, divide_up(count, 2), &model, NULL) == COVEY_OK);
        fit_record asked = *known;
        asked.cost = (fit_cost){.rounds = 100, .may_stop_early = true, .round_seconds = 0.01};
        task_estimate estimate = time_model_estimate_record(model, &asked, &spec);
        REQUIRE(estimate.seconds > 0 && estimate.low <= estimate.high && isfinite(estimate.high));
        time_model_free(model);
    }
    buffer_release(&text);
    buffer_release(&records);
}

static void try_framing(cursor in)
{
    covey_error error = {0};
    journal_reader reader;
    buffer record = {0};
    file stored = scratch_file("journal");
    REQUIRE(file_write(&stored, 0, in.next, in.left, NULL) == COVEY_OK);
    bool found = accepted(journal_reader_open(&reader, stored.path, &fits_format, &error), &error);
    while (found)
        REQUIRE(journal_read(&reader, &record, &found, &error) == COVEY_OK);
    journal_reader_close(&reader);
    buffer_release(&record);
    file_release(&stored);
}

/* A regression on one feature, which stays open. */
static const training_data *small_job(void)
{
    static const double values[] = {0.5, 1.5, 4, 9.25};
    static training_data data = {.folds_wanted = 2};
    if (data.table.rows > 0)
        return &data;
    covey_table *source;
    file stored = scratch_file("job");
    design_request request = {.source = "job", .target = "y", .task = TASK_REGRESS};
    REQUIRE(covey_table_create(COUNT_OF(values), &source, NULL) == COVEY_OK &&
            covey_table_add_numbers(source, "x", values, 1, NULL) == COVEY_OK &&
            covey_table_add_numbers(source, "y", values, 1, NULL) == COVEY_OK &&
            table_prepare(source, &(read_options){0}, DEFAULT_SHARD_ROWS, true, &stored, NULL) ==
                COVEY_OK &&
            prepared_open(&data.table, stored.path, NULL) == COVEY_OK &&
            design_make(&data.design, &data.table, &request, NULL) == COVEY_OK);
    covey_table_free(source);
    file_release(&stored);
    return &data;
}

/* Each part is a record. One labelled "job" is the job's identity, and one labelled "fit" gets the
 * key of `fit`, a rank and a time. */
static void write_fits(cursor in, const char *path, const listed_fit *fit, arena *memory)
{
    job_identity identity;
    struct {
        fit_key key;
        int64_t rank;
        double seconds;
    } trailer = {fit_key_of(&fit->order), 1, 0.5};
    journal_writer *journal;
    REQUIRE(job_identify(small_job(), &identity, NULL) == COVEY_OK);
    REQUIRE(journal_create(&journal, path, &fits_format, NULL, NULL) == COVEY_OK);
    while (in.left > 0) {
        input_part part = take_part(&in, memory);
        cursor record[2] = {part.body};
        if (strcmp(part.label, "job") == 0)
            record[1] = (cursor){.next = (const uint8_t *)&identity, .left = sizeof identity};
        if (strcmp(part.label, "fit") == 0)
            record[1] = (cursor){.next = (const uint8_t *)&trailer, .left = sizeof trailer};
        REQUIRE(journal_append(journal, record, COUNT_OF(record), NULL) == COVEY_OK);
    }
    REQUIRE(journal_close(journal, NULL) == COVEY_OK);
}

static void try_fits(cursor in, arena *memory)
{
    const training_data *data = small_job();
    listed_fit fit = {.order = {.spec = "tree"}};
    output_file output = {0};
    REQUIRE(output_claim(&output, scratch_path("model", memory), NULL) == COVEY_OK);
    write_fits(in, scratch_path("model.journal", memory), &fit, memory);
    fit_journal *journal;
    listener nobody = {0};
    REQUIRE(fit_journal_open(&journal, &output, data, &(member_list){.fits = &fit, .fit_count = 1},
                             &nobody, NULL) == COVEY_OK);
    if (fit_journal_recall(journal, &fit, &fit.result))
        fit_outcome_view(&fit.result, &data->design.posed, 2, &fit.outcome);
    fit_journal_close(journal, COVEY_STOPPED);
    remove(scratch_path("model.journal.1", memory));
    buffer_release(&fit.result);
    output_release(&output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena memory = {0};
    cursor in = {.next = data, .left = size};
    const char *kind = take_text(&in, "\n", &memory);
    if (strcmp(kind, "table") == 0)
        try_table(in, &memory);
    else if (strcmp(kind, "history") == 0)
        try_history(in, &memory);
    else if (strcmp(kind, "fits") == 0)
        try_fits(in, &memory);
    else if (strcmp(kind, "framing") == 0)
        try_framing(in);
    arena_release(&memory);
    return 0;
}
