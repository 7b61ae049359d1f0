#include "src/predict/divided/division.h"

#include "ensembles/folds.h"
#include "ensembles/inference.h"
#include "src/predict/footprint.h"

#include <stdlib.h>

covey_status division_list_pieces(const covey_model *model, const file *source, arena *memory,
                                  model_piece **pieces, size_t *count, covey_error *error)
{
    size_t most = 0;
    for (size_t i = 0; i < model->member_count; i++)
        most += model->members[i].fold_count;
    *pieces = ARENA_ARRAY(memory, model_piece, most);
    *count = 0;
    if (!*pieces)
        return NO_MEMORY(error);
    for (size_t i = 0; i < model->member_count; i++) {
        if (!inference_needs(model, i))
            continue;
        fold_extent folds[FOLD_LIMIT];
        TRY(fold_file_locate(model, i, source, folds, error));
        member_cost cost = member_cost_of(model, i);
        for (size_t fold = 0; fold < model->members[i].fold_count; fold++) {
            double share = (double)folds[fold].size / (double)model->members[i].stored.size;
            (*pieces)[(*count)++] = (model_piece){.member = i,
                                                  .stored = folds[fold],
                                                  .bytes = (size_t)(share * cost.loaded_bytes),
                                                  .row_seconds = share * member_row_seconds(&cost)};
        }
    }
    return COVEY_OK;
}

typedef struct {
    double row_seconds;
    size_t bytes;
} rank_load;

typedef struct {
    size_t piece;
    double size;
} sized_piece;

typedef struct {
    model_piece *pieces;
    size_t count, ranks, capacity;
    sized_piece *order;
    rank_load *loads;
    size_t *owners; /* of each piece */
} packing;

static int larger_first(const void *left, const void *right)
{
    const sized_piece *a = left, *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return a->piece < b->piece ? -1 : 1;
}

/* The least busy rank with room for `bytes`, or else the emptiest. */
static size_t best_rank(const packing *packed, size_t bytes)
{
    const rank_load *loads = packed->loads;
    size_t idlest = SIZE_MAX, emptiest = 0;
    for (size_t rank = 0; rank < packed->ranks; rank++) {
        if (loads[rank].bytes + bytes <= packed->capacity &&
            (idlest == SIZE_MAX || loads[rank].row_seconds < loads[idlest].row_seconds))
            idlest = rank;
        emptiest = loads[rank].bytes < loads[emptiest].bytes ? rank : emptiest;
    }
    return idlest != SIZE_MAX ? idlest : emptiest;
}

/* Largest first, in time or in bytes. False if some rank got more than it can hold at once. */
static bool pack(packing *packed, bool by_bytes)
{
    for (size_t i = 0; i < packed->count; i++) {
        const model_piece *piece = &packed->pieces[i];
        packed->order[i] = (sized_piece){i, by_bytes ? (double)piece->bytes : piece->row_seconds};
    }
    qsort(packed->order, packed->count, sizeof *packed->order, larger_first);
    for (size_t rank = 0; rank < packed->ranks; rank++)
        packed->loads[rank] = (rank_load){0};
    bool fits = true;
    for (size_t i = 0; i < packed->count; i++) {
        const model_piece *piece = &packed->pieces[packed->order[i].piece];
        size_t rank = best_rank(packed, piece->bytes);
        packed->owners[packed->order[i].piece] = rank;
        packed->loads[rank].row_seconds += piece->row_seconds;
        packed->loads[rank].bytes += piece->bytes;
        fits &= packed->loads[rank].bytes <= packed->capacity;
    }
    return fits;
}

/* Each piece joins the first part of its rank and level that has room. */
static size_t form_parts(const covey_model *model, const packing *packed, model_part *parts)
{
    size_t count = 0, earlier = 0;
    for (size_t i = 0; i < packed->count; i++) {
        model_piece *piece = &packed->pieces[i];
        size_t level = model->members[piece->member].level;
        int owner = (int)packed->owners[i];
        if (count > 0 && parts[count - 1].level != level)
            earlier = count;
        size_t part = earlier;
        while (part < count &&
               (parts[part].owner != owner || parts[part].bytes + piece->bytes > packed->capacity))
            part++;
        if (part == count)
            parts[count++] = (model_part){.level = level, .earlier_parts = earlier, .owner = owner};
        parts[part].bytes += piece->bytes;
        piece->part = part;
    }
    return count;
}

covey_status division_make(const covey_model *model, model_piece *pieces, size_t count,
                           size_t ranks, size_t capacity, arena *memory, model_division *made,
                           covey_error *error)
{
    packing packed = {.pieces = pieces,
                      .count = count,
                      .ranks = ranks,
                      .capacity = capacity,
                      .order = ARENA_ARRAY(memory, sized_piece, count),
                      .loads = ARENA_ARRAY(memory, rank_load, ranks),
                      .owners = ARENA_ARRAY(memory, size_t, count)};
    model_part *parts = ARENA_ARRAY(memory, model_part, count);
    if (memory->failed)
        return NO_MEMORY(error);
    if (!pack(&packed, false))
        pack(&packed, true);
    *made = (model_division){pieces, count, parts, form_parts(model, &packed, parts)};
    return COVEY_OK;
}

size_t division_bytes_of(const model_division *division, int rank)
{
    size_t bytes = 0;
    for (size_t i = 0; i < division->part_count; i++)
        bytes += division->parts[i].owner == rank ? division->parts[i].bytes : 0;
    return bytes;
}
