#include "coding/operator/blocks.h"

#include "coding/algebra/encode.h"
#include "src/base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 256 };

static covey_status read_rows(const block_maker *maker, size_t first, matrix to, covey_error *error)
{
    const operator_source *source = &maker->source;
    if (maker->transposed)
        return source->read(source->user, 0, first, matrix_transpose(to), error);
    return source->read(source->user, first, 0, to, error);
}

/* Up to BATCH rows, from row `first` of the operator on. */
static covey_status scale_rows(const block_maker *maker, size_t first, matrix rows, row_notes notes,
                               covey_error *error)
{
    double peaks[BATCH] = {0};
    nonfinite_entry found;
    if (!scale_survey(rows, peaks, NULL, &found)) {
        size_t place[] = {first + found.row, found.column};
        return BAD_INPUT(error,
                         "%s has %s in row %zu, column %zu (counting from 0). A code would spread "
                         "it to other rows: replace it with a finite number.",
                         maker->source.name, found.name, place[maker->transposed],
                         place[!maker->transposed]);
    }
    memset(notes.kinds, LINE_INTEGERS, rows.rows);
    whole_survey(rows, notes.kinds);
    scale_exponents(peaks, rows.rows, notes.exponents);
    scale_down(rows, notes.exponents, NULL);
    return COVEY_OK;
}

static covey_status load_scaled(const block_maker *maker, size_t first, matrix to, row_notes notes,
                                covey_error *error)
{
    size_t rows = maker->layout.rows;
    size_t present = first < rows ? size_min(to.rows, rows - first) : 0;
    if (present > 0)
        TRY(read_rows(maker, first, matrix_part(to, 0, 0, present, to.columns), error));
    matrix_zero(matrix_part(to, present, 0, to.rows - present, to.columns));
    for (size_t i = 0; i < to.rows; i += BATCH)
        TRY(scale_rows(maker, first + i, matrix_part(to, i, 0, BATCH, to.columns),
                       notes_from(notes, i), error));
    return COVEY_OK;
}

static covey_status add_up_parity(const block_maker *maker, block_name block, size_t row,
                                  matrix panel, matrix term, row_notes notes, covey_error *error)
{
    const striping *layout = &maker->layout;
    size_t first = block_sources(layout, block).first, height = stripe_height(layout, block.stripe);
    matrix_zero(panel);
    for (size_t plain = 0; plain < layout->plain; plain++) {
        size_t offset = plain * height + row;
        TRY(load_scaled(maker, first + offset, term, notes_from(notes, offset), error));
        encode_add(&layout->code, block.share, OPERAND_A, plain, 0, term, panel);
    }
    return COVEY_OK;
}

covey_status block_make_panel(const block_maker *maker, block_name block, size_t row, matrix panel,
                              row_notes notes, covey_error *error)
{
    const striping *layout = &maker->layout;
    if (block.share < layout->plain)
        return load_scaled(maker, block_sources(layout, block).first + row, panel,
                           notes_from(notes, row), error);
    void *room = malloc(panel.rows * panel.columns * precision_bytes(panel.type));
    if (!room)
        return NO_MEMORY(error);
    matrix term = matrix_packed(room, panel.rows, panel.columns, panel.type);
    covey_status status = add_up_parity(maker, block, row, panel, term, notes, error);
    free(room);
    return status;
}
