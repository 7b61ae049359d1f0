/* Plain HDF5 files as a source. */
#include "src/base/io_clock.h"
#include "src/base/text.h"
#include "src/table/read/hdf5_catalogue.h"
#include "src/table/read/source_kind.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A file of a few bytes can claim any shape, and its unwritten cells would be read for years. No
 * compression comes near this density. */
static const double HDF5_ROW_LIMIT = 0x1p40, MANY_CELLS = 0x1p30, MOST_CELLS_PER_BYTE = 0x1p16;

enum { TEXT_BYTES_PER_READ = 1 << 24 };

typedef struct {
    collector *into;
    hdf5_catalogue catalogue;
    buffer items, turned; /* the latter is room for putting MATLAB's in order */
    buffer numbers;       /* what items that are packed or 64-bit integers stand for */
    buffer texts;         /* items that are not numbers, each ending in a zero */
} hdf5_reader;

static bool is_wanted(const collector *into, const hdf5_slab *slab)
{
    for (size_t i = 0; i < slab->columns; i++)
        if (collector_wants(into, slab->first_column + i))
            return true;
    return false;
}

/* A virtual dataset stores nothing itself. */
static bool is_hardly_written(const hdf5_slab *slab)
{
    double cells = (double)slab->rows * (double)slab->columns;
    if (cells <= MANY_CELLS)
        return false;
    hdf5_scope scope;
    hdf5_begin(&scope);
    bool hollow =
        H5Pget_layout(hdf5_keep(&scope, H5Dget_create_plist(slab->dataset))) != H5D_VIRTUAL &&
        cells > MOST_CELLS_PER_BYTE * (double)H5Dget_storage_size(slab->dataset);
    hdf5_end(&scope);
    return hollow;
}

static covey_status check_size(const char *source, const hdf5_slab *slab, covey_error *error)
{
    if ((double)slab->rows > HDF5_ROW_LIMIT)
        return BAD_INPUT(error, "%s: \"%s\" claims %" PRIu64 " rows, and the limit is %.0f", source,
                         slab->name, slab->rows, HDF5_ROW_LIMIT);
    if (size_product(slab->columns, slab->item_size) > RECORD_BYTE_LIMIT)
        return BAD_INPUT(error, "%s: a row of \"%s\" is beyond the limit of 256 MiB", source,
                         slab->name);
    if (is_hardly_written(slab))
        return BAD_INPUT(error,
                         "%s: \"%s\" claims %" PRIu64 " rows, but next to none of them were "
                         "written. Did the program that made it finish?",
                         source, slab->name, slab->rows);
    return COVEY_OK;
}

/* Only the datasets that are read have to agree. */
static covey_status count_rows(const collector *into, const hdf5_slab *slabs, size_t count,
                               uint64_t *rows, covey_error *error)
{
    const hdf5_slab *first = NULL;
    for (const hdf5_slab *slab = slabs; slab < slabs + count; slab++) {
        if (!is_wanted(into, slab))
            continue;
        TRY(check_size(into->context.source, slab, error));
        if (first && first->rows != slab->rows)
            return BAD_INPUT(error,
                             "%s: \"%s\" has %" PRIu64 " rows, but \"%s\" has %" PRIu64
                             ". Pass --ignore for a dataset that is not a column, or keep each "
                             "table in a group of its own and name it, as in FILE:/train.",
                             into->context.source, first->name, first->rows, slab->name,
                             slab->rows);
        first = slab;
    }
    *rows = first ? first->rows : slabs->rows;
    return COVEY_OK;
}

static const char *text_of(const hdf5_slab *slab, const void *items, size_t index, size_t *length)
{
    const char *text = NULL;
    if (slab->held == HELD_FIXED_TEXT)
        text = (const char *)items + index * slab->item_size;
    else if (slab->held == HELD_VARIABLE_TEXT)
        text = ((const char *const *)items)[index];
    for (size_t i = 0; i < slab->enum_count; i++)
        if (slab->enum_values[i] == ((const int64_t *)items)[index])
            text = slab->enum_names[i];
    text = text ? text : "";
    *length = slab->held == HELD_FIXED_TEXT ? strnlen(text, slab->item_size) : strlen(text);
    return notation_trim(text, length);
}

static void spell_items(const hdf5_slab *slab, const void *items, size_t count, buffer *texts)
{
    texts->size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t length;
        const char *text = text_of(slab, items, i, &length);
        buffer_put(texts, text, length, 1);
        buffer_put(texts, "", 1, 1);
    }
}

/* The items have been read column after column. */
static covey_status order_by_rows(hdf5_reader *reader, const hdf5_slab *slab, size_t rows,
                                  covey_error *error)
{
    size_t size = slab->item_size;
    reader->turned.size = 0;
    buffer_put(&reader->turned, reader->items.data, reader->items.size, 1);
    TRY(buffer_status(&reader->turned, error));
    for (size_t c = 0; c < slab->columns; c++)
        for (size_t r = 0; r < rows; r++)
            memcpy(reader->items.data + (r * slab->columns + c) * size,
                   reader->turned.data + (c * rows + r) * size, size);
    return COVEY_OK;
}

static covey_status read_slab(hdf5_reader *reader, const hdf5_slab *slab, uint64_t first,
                              size_t rows, covey_error *error)
{
    reader->items.size = 0;
    void *items = buffer_extend(&reader->items, rows * slab->columns, slab->item_size);
    if (!items)
        return NO_MEMORY(error);
    hdf5_scope scope;
    hdf5_begin(&scope);
    hsize_t start[H5S_MAX_RANK] = {0}, shape[H5S_MAX_RANK];
    hid_t stored = hdf5_keep(&scope, H5Dget_space(slab->dataset));
    int rank = H5Sget_simple_extent_dims(stored, shape, NULL);
    int axis = slab->is_matlabs && rank > 0 ? rank - 1 : 0;
    start[axis] = first;
    shape[axis] = rows;
    hid_t space = hdf5_keep(&scope, H5Screate_simple(rank, shape, NULL));
    /* HDF5 clears its conversion buffers on each read, and they are 1 MiB unless told. */
    hid_t transfer = hdf5_keep(&scope, H5Pcreate(H5P_DATASET_XFER));
    size_t element = H5Tget_size(hdf5_keep(&scope, H5Dget_type(slab->dataset)));
    H5Pset_buffer(transfer, size_max(reader->items.size, 2 * element), NULL, NULL);
    io_clock_start();
    bool read = H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0 &&
                H5Dread(slab->dataset, slab->memory_type, space, stored, transfer, items) >= 0;
    io_clock_stop();
    if (read && slab->held != HELD_NUMBER)
        spell_items(slab, items, rows * slab->columns, &reader->texts);
    for (size_t i = 0; read && slab->held == HELD_VARIABLE_TEXT && i < rows * slab->columns; i++)
        H5free_memory(((char **)items)[i]);
    hdf5_end(&scope);
    if (!read)
        return BAD_INPUT(error,
                         "%s: cannot read \"%s\". It is damaged, or needs a filter that this HDF5 "
                         "lacks, such as lzf: compress with gzip instead.",
                         place_in(&reader->into->context, first + 1).text, slab->name);
    return buffer_status(&reader->texts, error);
}

static double stored_number(const hdf5_slab *slab, const void *items, size_t index)
{
    if (slab->integers == NOT_LONG)
        return cell_at(items, slab->number_type, index);
    return slab->integers == LONG_SIGNED ? (double)((const int64_t *)items)[index]
                                         : (double)((const uint64_t *)items)[index];
}

/* The cells have the nearest doubles, but the kept texts get every digit. */
static void keep_digits(const hdf5_reader *reader, const hdf5_slab *slab, size_t rows)
{
    collector *into = reader->into;
    const uint64_t *items = BUFFER_ITEMS(&reader->items, uint64_t);
    for (size_t c = 0; c < slab->columns; c++) {
        for (size_t r = 0; keeper_wants(&into->kept, slab->first_column + c) && r < rows; r++) {
            size_t at = r * slab->columns + c;
            if (BUFFER_ITEMS(&reader->numbers, double)[at] != stored_number(slab, items, at))
                continue;
            bool negative = slab->integers == LONG_SIGNED && (int64_t)items[at] < 0;
            char digits[sizeof "-18446744073709551615"];
            snprintf(digits, sizeof digits, "%s%" PRIu64, negative ? "-" : "",
                     negative ? -items[at] : items[at]);
            keeper_put_text(&into->kept, slab->first_column + c, into->filled + r, digits);
        }
    }
}

static covey_status feed_converted(hdf5_reader *reader, const hdf5_slab *slab, size_t rows,
                                   covey_error *error)
{
    size_t count = rows * slab->columns;
    reader->numbers.size = 0;
    double *numbers = buffer_extend(&reader->numbers, count, sizeof *numbers);
    if (!numbers)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        numbers[i] = stored_number(slab, reader->items.data, i);
    for (size_t i = 0; slab->packing.applies && i < count; i++)
        numbers[i] = packing_undo(&slab->packing, numbers[i]);
    TRY(collector_put_numbers(reader->into, slab->first_column, slab->columns, numbers, CELL_F64,
                              slab->columns, rows, error));
    if (slab->integers != NOT_LONG)
        keep_digits(reader, slab, rows);
    return COVEY_OK;
}

/* Fixed strings may be very wide, so a chunk can take several reads. */
static covey_status feed_texts(hdf5_reader *reader, const hdf5_slab *slab, uint64_t first,
                               size_t rows, covey_error *error)
{
    size_t band = size_max(TEXT_BYTES_PER_READ / (slab->columns * slab->item_size), 1);
    for (size_t start = 0; start < rows; start += band) {
        size_t end = size_min(start + band, rows);
        TRY(read_slab(reader, slab, first + start, end - start, error));
        const char *text = (const char *)reader->texts.data;
        for (size_t r = start; r < end; r++)
            for (size_t c = 0; c < slab->columns; c++, text += strlen(text) + 1)
                TRY(collector_put_text(reader->into, slab->first_column + c, r, text, error));
    }
    return COVEY_OK;
}

static covey_status feed_slab(hdf5_reader *reader, const hdf5_slab *slab, uint64_t first,
                              size_t rows, covey_error *error)
{
    if (slab->held != HELD_NUMBER)
        return feed_texts(reader, slab, first, rows, error);
    TRY(read_slab(reader, slab, first, rows, error));
    if (slab->is_matlabs)
        TRY(order_by_rows(reader, slab, rows, error));
    if (slab->integers != NOT_LONG || slab->packing.applies)
        return feed_converted(reader, slab, rows, error);
    return collector_put_numbers(reader->into, slab->first_column, slab->columns,
                                 reader->items.data, slab->number_type, slab->columns, rows, error);
}

static covey_status feed_slabs(hdf5_reader *reader, covey_error *error)
{
    collector *into = reader->into;
    const hdf5_catalogue *found = &reader->catalogue;
    const hdf5_slab *slabs = BUFFER_ITEMS(&found->slabs, hdf5_slab);
    size_t count = BUFFER_COUNT(&found->slabs, hdf5_slab);
    uint64_t total = 0;
    TRY(match_columns(into, BUFFER_ITEMS(&found->columns, source_column),
                      BUFFER_COUNT(&found->columns, source_column), error));
    TRY(count_rows(into, slabs, count, &total, error));
    for (uint64_t first = 0, rows; first < total; first += rows) {
        rows = size_min(collector_room(into), total - first);
        for (size_t i = 0; i < count; i++)
            if (is_wanted(into, &slabs[i]))
                TRY(feed_slab(reader, &slabs[i], first, rows, error));
        TRY(collector_advance(into, rows, error));
        collector_progress(into, (double)(first + rows) / (double)total);
    }
    return COVEY_OK;
}

static covey_status feed(const covey_table *table, collector *into, covey_error *error)
{
    hdf5_reader reader = {.into = into};
    covey_status status = catalogue_open(&reader.catalogue, table->file, table->object,
                                         &into->context, &into->files, error);
    if (status == COVEY_OK)
        status = feed_slabs(&reader, error);
    catalogue_close(&reader.catalogue);
    buffer_release(&reader.items);
    buffer_release(&reader.turned);
    buffer_release(&reader.numbers);
    buffer_release(&reader.texts);
    return status;
}

static bool is_named_hdf5(const covey_table *table)
{
    return text_ends_with(table->file, ".h5") || text_ends_with(table->file, ".hdf5");
}

/* A damaged file with such a name would be read as text, and the complaint would be about that. */
static bool claims(const covey_table *table)
{
    return table->object || is_named_hdf5(table) || hdf5_has_signature(table->file);
}

static covey_status check_path(const covey_table *table, covey_error *error)
{
    TRY(source_check_readable(table, error));
    return is_named_hdf5(table) ? hdf5_check_signature(table->file, error) : COVEY_OK;
}

static covey_status check_options(const covey_table *table, const read_options *options,
                                  covey_error *error)
{
    return source_refuse_csv_options(table, "an HDF5 file", options, error);
}

static covey_status find_files(const covey_table *table, input_set *files, covey_error *error)
{
    hdf5_catalogue found;
    covey_status status = catalogue_open(&found, table->file, table->object,
                                         &(reading){.source = table->name}, files, error);
    catalogue_close(&found);
    return status;
}

const source_kind hdf5_source = {claims, check_path, check_options, find_files, .feed = feed};
