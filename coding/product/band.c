#include "coding/product/band.h"

#include "src/base/arena.h"
#include "src/base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* Lines whose peaks are this close, and this far from overflow, lose nothing worth having by going
 * unscaled. That is the usual case, and it spares every rank a copy. All are powers of two. */
enum { ALIKE_SPREAD = 2, MODERATE_EXPONENT = 24 };

/* A survey reads pieces of this many lines and inner indices. */
enum { SURVEY_SIDE = 1024 };

/* The kinds of item in the stash. Each encoded share is a kind of its own. */
enum { ITEM_FINDINGS, ITEM_PLAIN, ITEM_ENCODED };

struct band_findings {
    bool scaled, even;
    int top;
    scale_exponent exponents[]; /* followed by as many of line_kind */
};

static line_kind *kinds_in(struct band_findings *findings, size_t lines)
{
    return (line_kind *)(findings->exponents + lines);
}

/* `lines` from `line` on, counted within the band, by `depth` inner indices from `start` on. */
typedef struct {
    size_t line, lines, start, depth;
} extent;

static size_t inner_size(const band *of)
{
    return of->side == OPERAND_A ? of->source->columns : of->source->rows;
}

static extent clipped(const band *of, extent wanted)
{
    size_t line = size_min(wanted.line, of->lines), start = size_min(wanted.start, inner_size(of));
    return (extent){line, size_min(wanted.lines, of->lines - line), start,
                    size_min(wanted.depth, inner_size(of) - start)};
}

/* Turns a piece into a part of the operand, or back. */
static matrix upright(const band *of, matrix piece)
{
    return of->side == OPERAND_A ? piece : matrix_transpose(piece);
}

/* A piece in `room`, in the order of the source so that filling it transposes nothing. */
static matrix piece_over(const band *of, void *room, size_t lines, size_t depth)
{
    const matrix_reader *source = of->source;
    bool transposed = source->whole.data ? source->whole.transposed : source->transposed;
    if (transposed == (of->side == OPERAND_B))
        return matrix_packed(room, lines, depth, of->scheme->type);
    return matrix_transpose(matrix_packed(room, depth, lines, of->scheme->type));
}

static matrix_block in_source(const band *of, extent part)
{
    if (of->side == OPERAND_A)
        return (matrix_block){of->first + part.line, part.start, part.lines, part.depth};
    return (matrix_block){part.start, of->first + part.line, part.depth, part.lines};
}

static bool find_in_place(const band *of, extent part, matrix *piece)
{
    matrix view;
    if (!matrix_in_place(of->source, in_source(of, part), of->scheme->type, &view))
        return false;
    *piece = upright(of, view);
    return true;
}

static covey_status read_piece(const band *of, extent part, matrix piece, covey_error *error)
{
    matrix_block block = in_source(of, part);
    return matrix_read(of->source, block.row, block.column, upright(of, piece), error);
}

static covey_status scaled_piece(const band *of, extent part, void *room, matrix *piece,
                                 covey_error *error)
{
    TRY(control_step(of->control, error));
    bool scaled = of->exponents || of->inner_exponents;
    if (!scaled && find_in_place(of, part, piece))
        return COVEY_OK;
    *piece = piece_over(of, room, part.lines, part.depth);
    TRY(read_piece(of, part, *piece, error));
    if (scaled)
        scale_down(*piece, of->exponents ? of->exponents + part.line : NULL,
                   of->inner_exponents ? of->inner_exponents + part.start : NULL);
    return COVEY_OK;
}

static covey_status refuse(const band *of, extent part, nonfinite_entry found, covey_error *error)
{
    matrix_block at =
        in_source(of, (extent){.line = part.line + found.row, .start = part.start + found.column});
    bool swapped = of->source->transposed;
    return BAD_INPUT(error,
                     "%s has %s at row %zu, column %zu (counting from 0), which the %s code would "
                     "spread to other entries. Pass --code none, replicate or scalapack.",
                     of->source->name, found.name, swapped ? at.column : at.row,
                     swapped ? at.row : at.column, code_name(of->scheme->kind));
}

static covey_status find_peaks(const band *of, void *room, double *line_peaks, line_kind *kinds,
                               double *inner_peaks, covey_error *error)
{
    if (inner_peaks)
        memset(inner_peaks, 0, inner_size(of) * sizeof *inner_peaks);
    for (size_t line = 0; line < of->lines; line += SURVEY_SIDE) {
        for (size_t start = 0; start < inner_size(of); start += SURVEY_SIDE) {
            extent part = clipped(of, (extent){line, SURVEY_SIDE, start, SURVEY_SIDE});
            matrix piece;
            nonfinite_entry found;
            TRY(scaled_piece(of, part, room, &piece, error));
            if (!scale_survey(piece, line_peaks ? line_peaks + line : NULL,
                              inner_peaks ? inner_peaks + start : NULL, &found))
                return refuse(of, part, found, error);
            if (kinds)
                whole_survey(piece, kinds + line);
        }
    }
    return COVEY_OK;
}

static bool are_alike(const scale_exponent *exponents, size_t count)
{
    int least = MODERATE_EXPONENT, most = -MODERATE_EXPONENT;
    for (size_t i = 0; i < count; i++) {
        least = exponents[i] < least ? exponents[i] : least;
        most = exponents[i] > most ? exponents[i] : most;
    }
    return most - least <= ALIKE_SPREAD && least >= -MODERATE_EXPONENT && most <= MODERATE_EXPONENT;
}

static size_t survey_bytes(const band *of)
{
    return size_min(of->lines, SURVEY_SIDE) * size_min(inner_size(of), SURVEY_SIDE) *
           precision_bytes(of->scheme->type);
}

static covey_status survey(band of, struct band_findings *findings, arena *memory,
                           covey_error *error)
{
    size_t inner = inner_size(&of);
    double *line_peaks = ARENA_ARRAY(memory, double, of.lines);
    double *inner_peaks = ARENA_ARRAY(memory, double, inner);
    scale_exponent *inner_tops = ARENA_ARRAY(memory, scale_exponent, inner);
    void *room = arena_alloc(memory, survey_bytes(&of), 1);
    if (memory->failed)
        return NO_MEMORY(error);
    line_kind *kinds = memset(kinds_in(findings, of.lines), LINE_INTEGERS, of.lines);
    TRY(find_peaks(&of, room, line_peaks, kinds, inner_peaks, error));
    scale_exponents(line_peaks, of.lines, findings->exponents);
    findings->top = SCALE_ZERO;
    for (size_t i = 0; i < of.lines; i++)
        if (findings->exponents[i] > findings->top)
            findings->top = findings->exponents[i];
    findings->scaled = !are_alike(findings->exponents, of.lines);
    of.exponents = findings->exponents;
    if (findings->scaled)
        TRY(find_peaks(&of, room, NULL, NULL, inner_peaks, error));
    scale_exponents(inner_peaks, inner, inner_tops);
    findings->even = are_alike(inner_tops, inner);
    return COVEY_OK;
}

static covey_status find_tops(const band *of, void *room, scale_exponent *of_lines,
                              scale_exponent *of_inner, covey_error *error)
{
    band raw = *of;
    raw.exponents = raw.inner_exponents = NULL;
    for (size_t line = 0; line < of->lines; line += SURVEY_SIDE) {
        for (size_t start = 0; start < inner_size(of); start += SURVEY_SIDE) {
            extent part = clipped(of, (extent){line, SURVEY_SIDE, start, SURVEY_SIDE});
            matrix piece;
            TRY(scaled_piece(&raw, part, room, &piece, error));
            scale_survey_tops(piece, of->exponents ? of->exponents + line : NULL,
                              of->inner_exponents ? of->inner_exponents + start : NULL,
                              of_lines ? of_lines + line : NULL,
                              of_inner ? of_inner + start : NULL);
        }
    }
    return COVEY_OK;
}

covey_status band_tops(const band *of, scale_exponent *of_lines, scale_exponent *of_inner,
                       covey_error *error)
{
    for (size_t i = 0; of_lines && i < of->lines; i++)
        of_lines[i] = SCALE_ZERO;
    for (size_t i = 0; of_inner && i < inner_size(of); i++)
        of_inner[i] = SCALE_ZERO;
    void *room = malloc(survey_bytes(of));
    covey_status status = room ? find_tops(of, room, of_lines, of_inner, error) : NO_MEMORY(error);
    free(room);
    return status;
}

static covey_status make_findings(const void *user, void *item, covey_error *error)
{
    arena memory = {0};
    covey_status status = survey(*(const band *)user, item, &memory, error);
    arena_release(&memory);
    return status;
}

/* Panels go along a band of A before they take the next, and come back to every band of B.
 * Inner exponents belong to one task, so their address tells its items from those of others. */
static stash_key key_of(const band *of, size_t kind, extent part)
{
    return (stash_key){of->side == OPERAND_A ? of->first + 1 : 0,
                       {of->first, of->lines, kind, part.line, part.lines, part.start, part.depth,
                        (uintptr_t)of->inner_exponents}};
}

covey_status band_survey(band *of, covey_error *error)
{
    stash_request request = {.key = key_of(of, ITEM_FINDINGS, (extent){0}),
                             .size = sizeof *of->findings +
                                     of->lines * (sizeof(scale_exponent) + sizeof(line_kind)),
                             .keep = of->reused,
                             .make = make_findings,
                             .user = of};
    void *item;
    TRY(stash_borrow(of->store, &request, &item, error));
    of->findings = item;
    of->kinds = kinds_in(item, of->lines);
    of->top = of->findings->top;
    of->even = of->findings->even;
    of->exponents = of->findings->scaled ? of->findings->exponents : NULL;
    return COVEY_OK;
}

typedef struct {
    const band *of;
    size_t share;
    extent part; /* of the band if the share is plain, and otherwise of each block */
} operand_order;

static extent in_block(const band *of, size_t outer, size_t inner, size_t start, size_t depth)
{
    return clipped(of, (extent){outer * of->block_lines, of->block_lines,
                                inner * of->block_inner + start, depth});
}

static covey_status make_plain(const void *user, void *item, covey_error *error)
{
    const operand_order *order = user;
    matrix piece = piece_over(order->of, item, order->part.lines, order->part.depth);
    return read_piece(order->of, order->part, piece, error);
}

static covey_status add_blocks(const operand_order *order, matrix sum, void *room,
                               covey_error *error)
{
    const band *of = order->of;
    for (size_t outer = 0; outer * of->block_lines < of->lines; outer++) {
        for (size_t inner = 0; inner < of->scheme->split.p; inner++) {
            extent part = in_block(of, outer, inner, order->part.start, order->part.depth);
            if (part.depth == 0 || !encode_uses(of->scheme, order->share, of->side, outer, inner))
                continue;
            matrix piece;
            TRY(scaled_piece(of, part, room, &piece, error));
            encode_add(of->scheme, order->share, of->side, outer, inner, upright(of, piece),
                       upright(of, sum));
        }
    }
    return COVEY_OK;
}

static size_t bytes_of(const band *of, extent part)
{
    return part.lines * part.depth * precision_bytes(of->scheme->type);
}

static covey_status make_encoded(const void *user, void *item, covey_error *error)
{
    const operand_order *order = user;
    control_set_aside(order->of->control);
    matrix sum = piece_over(order->of, item, order->part.lines, order->part.depth);
    matrix_zero(sum);
    void *room = malloc(bytes_of(order->of, order->part));
    covey_status status = room ? add_blocks(order, sum, room, error) : NO_MEMORY(error);
    free(room);
    return status;
}

/* An operand that the split doesn't cut is the same in every share, unless it is scaled. */
static bool stays_as_it_is(const band *of)
{
    code_split split = of->scheme->split;
    size_t blocks = (of->side == OPERAND_A ? split.m : split.n) * split.p;
    return blocks == 1 && !of->exponents && !of->inner_exponents;
}

covey_status band_operand(const band *of, size_t share, size_t start, size_t depth, matrix *piece,
                          void **borrowed, covey_error *error)
{
    block_index which = {0};
    bool plain = code_share_is_plain(of->scheme, share, &which) || stays_as_it_is(of);
    operand_order order = {of, share, {0, of->block_lines, start, depth}};
    if (plain) {
        order.part = in_block(of, of->side == OPERAND_A ? which.i : which.j, which.l, start, depth);
        *piece = piece_over(of, NULL, order.part.lines, order.part.depth);
        if (bytes_of(of, order.part) == 0 || find_in_place(of, order.part, piece))
            return COVEY_OK;
    }
    stash_request request = {.key =
                                 key_of(of, plain ? ITEM_PLAIN : ITEM_ENCODED + share, order.part),
                             .size = bytes_of(of, order.part),
                             .keep = of->reused && !of->inner_exponents,
                             .make = plain ? make_plain : make_encoded,
                             .user = &order};
    TRY(stash_borrow(of->store, &request, borrowed, error));
    *piece = piece_over(of, *borrowed, order.part.lines, order.part.depth);
    return COVEY_OK;
}
