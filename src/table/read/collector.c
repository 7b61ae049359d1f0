#include "src/table/read/collector.h"

#include "src/table/read/footprint.h"

#include <math.h>
#include <string.h>

covey_status collector_start_pass(collector *into, const char *name, covey_error *error)
{
    into->rows = into->rows_before_part = into->gaps.size = 0;
    if (into->totals)
        memset(into->totals, 0, into->width * sizeof *into->totals);
    into->context =
        (reading){.source = name, .keeps_every_row = into->wanted && !into->options->target};
    if (!into->cells) /* a source's notes are the same each time */
        into->context.audience = into->options->audience;
    return notation_from_options(into->options, &into->context.spelling, error);
}

void collector_start_part(collector *into, size_t index, const partition_key *keys,
                          size_t key_count)
{
    into->context.source = into->context.parts.items[index];
    into->context.part = index;
    into->context.has_lines = false;
    into->keys = keys;
    into->key_count = key_count;
    into->rows_before_part = into->rows + into->filled;
    /* A part's totals are of its own rows, so those that still wait in the chunk must cancel out.
     */
    for (size_t c = 0; into->totals && c < into->width; c++) {
        column_total waiting = {0};
        totals_accumulate(&waiting, into->cells + c, into->filled, 1, into->width);
        into->totals[c] = (column_total){-waiting.sum, -waiting.magnitude};
    }
}

covey_status collector_begin(collector *into, covey_error *error)
{
    into->chunk_rows = chunk_rows_for(into->width);
    into->cells = ARENA_ARRAY(&into->memory, double, into->chunk_rows * into->width);
    if (into->context.has_lines && !into->context.keeps_every_row)
        into->totals = ARENA_ARRAY(&into->memory, column_total, into->width);
    size_t texts = into->chunk_rows * into->kept.names.count;
    into->kept.starts = ARENA_ARRAY(&into->memory, size_t, texts);
    into->kept.texts = ARENA_ARRAY(&into->memory, const char *, texts);
    return into->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

uint64_t collector_position(const collector *into, size_t row)
{
    return lasting_position(&into->context,
                            into->rows + into->filled - into->rows_before_part + row + 1);
}

static inline covey_status put_text(collector *into, size_t source, double *cells, const char *text,
                                    uint64_t position, covey_error *error)
{
    for (size_t c = into->first_cell[source]; c < into->width; c = into->next_cell[c])
        TRY(interpret_text(&into->readers[c], &into->context, text, position, &cells[c], error));
    return COVEY_OK;
}

static covey_status keep_text(collector *into, size_t source, size_t row, const char *text,
                              uint64_t position, covey_error *error)
{
    keeper_put_text(&into->kept, source, into->filled + row, text);
    return reading_check_utf8(&into->context, text, position, error);
}

covey_status collector_put_text(collector *into, size_t source, size_t row, const char *text,
                                covey_error *error)
{
    if (keeper_wants(&into->kept, source))
        TRY(keep_text(into, source, row, text, collector_position(into, row), error));
    return put_text(into, source, collector_cells(into, row), text, collector_position(into, row),
                    error);
}

covey_status collector_add_line(collector *into, const char *const *texts, uint64_t line,
                                covey_error *error)
{
    double *cells = collector_cells(into, 0);
    line = lasting_position(&into->context, line);
    for (size_t source = 0; source < into->source_count; source++)
        TRY(put_text(into, source, cells, texts[source], line, error));
    for (size_t k = 0; k < into->kept.names.count; k++) {
        size_t source = into->kept.sources[k];
        if (source < into->source_count)
            TRY(keep_text(into, source, 0, texts[source], line, error));
    }
    return collector_advance(into, 1, error);
}

static covey_status add_blank_row(collector *into, covey_error *error)
{
    for (size_t c = 0; c < into->width; c++)
        collector_cells(into, 0)[c] = NAN;
    for (size_t k = 0; k < into->kept.names.count; k++)
        keeper_put_text(&into->kept, into->kept.sources[k], into->filled, "");
    return collector_advance(into, 1, error);
}

covey_status collector_add_gap(collector *into, uint64_t rows, covey_error *error)
{
    for (uint64_t row = 0; into->context.keeps_every_row && row < rows; row++)
        TRY(add_blank_row(into, error));
    if (rows > 0 && !into->wanted)
        buffer_put(&into->gaps, &(row_gap){into->rows + into->filled, rows}, 1, sizeof(row_gap));
    return buffer_status(&into->gaps, error);
}

totals_evidence collector_weigh_totals(const collector *into, const char *const *texts)
{
    totals_evidence evidence = {.rows = into->rows + into->filled - into->rows_before_part};
    for (size_t source = 0; source < into->source_count; source++) {
        size_t c = into->first_cell[source];
        double number;
        evidence.blanks += !*texts[source];
        if (c == into->width || into->readers[c].kind != COLUMN_NUMBER ||
            !interpreter_peek(&into->readers[c], COLUMN_NUMBER, texts[source], &number))
            continue;
        column_total above = into->totals[c];
        totals_accumulate(&above, into->cells + c, into->filled, 1, into->width);
        totals_weigh(&evidence, above, number);
    }
    return evidence;
}

/* How many source columns, from `first` on, go as they are into adjacent cells and no others. */
static size_t plain_run(const collector *into, size_t first, size_t most)
{
    size_t run = 0;
    for (size_t c = into->first_cell[first]; run < most && c < into->width; run++, c++)
        if (into->first_cell[first + run] != c || into->next_cell[c] < into->width ||
            !interpreter_keeps_numbers(&into->readers[c]))
            break;
    return run;
}

static covey_status interpret_numbers(collector *into, size_t source, const void *stored,
                                      cell_type type, size_t stride, size_t rows,
                                      covey_error *error)
{
    for (size_t c = into->first_cell[source]; c < into->width; c = into->next_cell[c])
        for (size_t r = 0; r < rows; r++)
            TRY(interpret_number(&into->readers[c], &into->context,
                                 cell_at(stored, type, r * stride), collector_position(into, r),
                                 &collector_cells(into, r)[c], error));
    return COVEY_OK;
}

static void keep_numbers(collector *into, size_t first, size_t count, const void *stored,
                         cell_type type, size_t stride, size_t rows)
{
    for (size_t k = 0; k < into->kept.names.count; k++) {
        size_t source = into->kept.sources[k];
        for (size_t r = 0; source >= first && source < first + count && r < rows; r++)
            keeper_put_number(&into->kept, source, into->filled + r,
                              cell_at(stored, type, r * stride + source - first));
    }
}

covey_status collector_put_numbers(collector *into, size_t first, size_t count, const void *stored,
                                   cell_type type, size_t stride, size_t rows, covey_error *error)
{
    size_t size = cell_size(type);
    keep_numbers(into, first, count, stored, type, stride, rows);
    for (size_t i = 0; i < count;) {
        const char *start = (const char *)stored + i * size;
        size_t run = plain_run(into, first + i, count - i);
        if (run == 0)
            TRY(interpret_numbers(into, first + i, start, type, stride, rows, error));
        for (size_t r = 0; run > 0 && r < rows; r++)
            cells_widen(start + r * stride * size, type, run,
                        collector_cells(into, r) + into->first_cell[first + i]);
        i += size_max(run, 1);
    }
    return COVEY_OK;
}

static bool is_fed(const collector *into, size_t cell)
{
    return into->wanted ? into->readers[cell].conforms
                        : into->first_routes.first_cell[cell] < into->width;
}

covey_status collector_flush(collector *into, covey_error *error)
{
    TRY(stop_check(&into->options->stop, error));
    if (!into->wanted)
        TRY(preparation_check_levels(into->context.source, into->readers, into->width,
                                     into->options->memory_limit, error));
    TRY(keeper_hand_over(&into->kept, into->filled, error));
    chunk full = {into->rows, into->filled, into->width, into->cells, into->kept.texts};
    for (size_t c = 0; c < into->width; c++)
        for (size_t r = 0; !is_fed(into, c) && r < full.rows; r++)
            into->cells[r * into->width + c] = NAN;
    if (into->totals)
        totals_accumulate(into->totals, full.cells, full.rows, full.width, full.width);
    into->rows += into->filled;
    into->filled = 0;
    return full.rows > 0 ? into->sink(into->user, &full, error) : COVEY_OK;
}

covey_status collector_advance(collector *into, size_t rows, covey_error *error)
{
    for (size_t k = 0; k < into->key_count; k++)
        for (size_t r = 0; collector_wants(into, into->source_count + k) && r < rows; r++)
            TRY(collector_put_text(into, into->source_count + k, r, into->keys[k].value, error));
    into->filled += rows;
    return into->filled == into->chunk_rows ? collector_flush(into, error) : COVEY_OK;
}

void collector_progress(const collector *into, double fraction)
{
    if (!into->wanted) /* otherwise reading is only a part of the caller's stage */
        listener_progress(&into->options->audience, "reading",
                          ((double)into->context.part + fraction) /
                              (double)size_max(into->context.parts.count, 1));
}

void collector_release(collector *into)
{
    for (size_t i = 0; into->readers && i < into->width; i++)
        levels_release(&into->readers[i].levels);
    buffer_release(&into->kept.spelled);
    buffer_release(&into->gaps);
    inputs_release(&into->files);
    parquet_link_close(&into->parquet);
    arena_release(&into->part_memory);
    arena_release(&into->memory);
}
