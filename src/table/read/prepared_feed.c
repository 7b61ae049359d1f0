/* A prepared table as a source: its rows again, in their input order. */
#include "src/table/read/source_kind.h"
#include "src/table/store/prepared.h"

#include <math.h>

static covey_status announce_columns(const prepared_table *table, arena *memory, collector *into,
                                     covey_error *error)
{
    source_column *columns = ARENA_ARRAY(memory, source_column, table->columns.count);
    if (!columns)
        return NO_MEMORY(error);
    for (size_t c = 0; c < table->columns.count; c++) {
        const column *stored = &table->columns.columns[c];
        columns[c] =
            (source_column){stored->name, true, stored->kind, stored, stored->array_shape, false};
    }
    return match_columns(into, columns, table->columns.count, error);
}

/* Why the cell no longer tells what the source had, or NULL. */
static const char *text_loss(const column *stored, uint64_t rows, double cell)
{
    if (stored->missing_count == rows)
        return "it was empty or ignored";
    if (stored->kind == COLUMN_DATE)
        return "it was read as dates";
    if (stored->kind == COLUMN_CATEGORY)
        return cell == UNSEEN_LEVEL ? "it has more values than are kept as levels" : NULL;
    if (stored->had_leading_zeros)
        return "it was read as numbers, without their leading zeros";
    return isfinite(cell) && fabs(cell) >= 0x1p53 ? "it was read as numbers, and rounded" : NULL;
}

static covey_status check_kept(const prepared_table *table, const double *cells, size_t rows,
                               const collector *into, covey_error *error)
{
    for (size_t k = 0; k < into->kept.names.count; k++) {
        size_t index = into->kept.sources[k];
        const column *stored = &table->columns.columns[index];
        for (size_t r = 0; r < rows; r++) {
            const char *loss =
                text_loss(stored, table->rows, cells[r * table->columns.count + index]);
            if (loss)
                return BAD_INPUT(error,
                                 "%s no longer has the text of column \"%s\" for --keep, because "
                                 "%s. Use the file that it was imported from.",
                                 into->context.source, excerpt_of(stored->name).text, loss);
        }
    }
    return COVEY_OK;
}

static covey_status feed_column(const schema *columns, size_t index, const double *cells,
                                size_t rows, collector *into, covey_error *error)
{
    const column *stored = &columns->columns[index];
    if (stored->kind != COLUMN_CATEGORY)
        return collector_put_numbers(into, index, 1, cells + index, CELL_F64, columns->count, rows,
                                     error);
    for (size_t r = 0; r < rows; r++)
        TRY(collector_put_text(
            into, index, r, column_level_text(stored, cells[r * columns->count + index]), error));
    return COVEY_OK;
}

static covey_status replay(const prepared_table *table, arena *memory, collector *into,
                           covey_error *error)
{
    TRY(announce_columns(table, memory, into, error));
    double *cells = ARENA_ARRAY(memory, double, into->chunk_rows * table->columns.count);
    cell_type type = table->layout.type;
    void *stored = arena_alloc(memory, into->chunk_rows * table->columns.count, cell_size(type));
    shard_row *chosen = ARENA_ARRAY(memory, shard_row, into->chunk_rows);
    if (memory->failed)
        return NO_MEMORY(error);
    const row_gap *gap = table->gaps.items, *no_gap = gap + table->gaps.count;
    for (uint64_t first = 0, rows;; first += rows) {
        for (; gap < no_gap && gap->before_row == first; gap++)
            TRY(collector_add_gap(into, gap->rows, error));
        rows =
            size_min(collector_room(into), (gap < no_gap ? gap->before_row : table->rows) - first);
        if (rows == 0)
            return COVEY_OK;
        for (size_t r = 0; r < rows; r++)
            chosen[r] = dealing_destination(&table->layout.plan, first + r);
        TRY(prepared_read_rows(table, chosen, rows, stored, error));
        cells_widen(stored, type, rows * table->columns.count, cells);
        TRY(check_kept(table, cells, rows, into, error));
        for (size_t c = 0; c < table->columns.count; c++)
            if (collector_wants(into, c))
                TRY(feed_column(&table->columns, c, cells, rows, into, error));
        TRY(collector_advance(into, rows, error));
        collector_progress(into, (double)(first + rows) / (double)table->rows);
    }
}

static covey_status feed(const covey_table *source, collector *into, covey_error *error)
{
    prepared_table table;
    arena memory = {0};
    covey_status status = prepared_open(&table, source->file, error);
    if (status == COVEY_OK)
        status = replay(&table, &memory, into, error);
    arena_release(&memory);
    prepared_close(&table);
    return status;
}

static bool claims(const covey_table *source)
{
    return hdf5_has_signature(source->file) && prepared_is_file(source->file);
}

static covey_status check_options(const covey_table *source, const read_options *options,
                                  covey_error *error)
{
    const char *given = options->decimal     ? "--decimal"
                        : options->thousands ? "--thousands"
                                             : csv_option_given(options);
    if (!given)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s is an imported table, whose text is read already, so %s can't apply. "
                     "Pass it to `covey import` instead.",
                     source->name, given);
}

const source_kind prepared_source = {
    .claims = claims, .check_options = check_options, .feed = feed};
