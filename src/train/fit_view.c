#include "src/train/fit_view.h"

#include "src/table/binning.h"

/* Rows that stay in the cache from one column to the next. */
enum { TILE_ROWS = 256 };

fit_view fit_view_of(const training_data *data, const member_spec *spec, size_t fold)
{
    fit_view view = {data, fold, spec->kind->reads_bins,
                     *generated_view(&data->generated, spec, fold)};
    if (spec->quantile > 0)
        view.seen.posed.goal = objective_of_quantile(spec->quantile);
    return view;
}

static cell_type type_of_copy(const fit_view *view)
{
    return view->data->table.layout.type == CELL_F64 ? CELL_F64 : CELL_F32;
}

size_t fit_view_row_bytes(const fit_view *view)
{
    size_t cell_bytes = 1 + (view->reads_bins ? 1 : cell_size(type_of_copy(view)));
    return view->seen.position ? view->seen.posed.features.count * cell_bytes + 2 * sizeof(float)
                               : 0;
}

/* A kind that reads bins gets a byte for each value, which it never looks at. */
covey_status fit_view_make_room(const fit_view *view, const labelled_frame *like, size_t count,
                                arena *memory, labelled_frame *room, covey_error *error)
{
    labelled_frame wider = {.rows = {.feature_count = view->seen.posed.features.count,
                                     .type = view->reads_bins ? CELL_U8 : type_of_copy(view)}};
    return labels_make_room(view->seen.position ? &wider : like, count, memory, room, error);
}

typedef struct {
    const fit_view *view;
    const frame *own, *room;
    uint32_t rows[TILE_ROWS];
    size_t count, first; /* in the room */
} tile;

static void put_value(const frame *room, size_t row, size_t feature, double value)
{
    if (room->type == CELL_F64)
        ((double *)room->values)[row * room->width + feature] = value;
    else
        ((float *)room->values)[row * room->width + feature] = (float)value;
}

static void copy_own(const tile *part, size_t feature, size_t index)
{
    const frame *own = part->own;
    uint8_t *bins = (uint8_t *)frame_feature_bins(part->room, feature) + part->first;
    for (size_t i = 0; part->view->reads_bins && i < part->count; i++)
        bins[i] = frame_feature_bins(own, index)[part->rows[i]];
    for (size_t i = 0; !part->view->reads_bins && i < part->count; i++)
        put_value(
            part->room, part->first + i, feature,
            cell_at(own->values, own->type, part->rows[i] * own->width + own->position[index]));
}

static void copy_generated(const tile *part, size_t feature, const float *all)
{
    float values[TILE_ROWS];
    for (size_t i = 0; i < part->count; i++)
        values[i] = all[part->rows[i]];
    if (part->view->reads_bins)
        column_bin_stored(&part->view->seen.posed.features.columns[feature], values, CELL_F32, 1,
                          part->count,
                          (uint8_t *)frame_feature_bins(part->room, feature) + part->first);
    for (size_t i = 0; !part->view->reads_bins && i < part->count; i++)
        put_value(part->room, part->first + i, feature, values[i]);
}

covey_status fit_view_copy(const fit_view *view, row_origin origin, const labelled_frame *own,
                           const uint32_t *chosen, size_t count, const labelled_frame *room,
                           size_t first, covey_error *error)
{
    if (!view->seen.position)
        return labels_copy(own, chosen, count, room, first, error);
    const generated_features *generated = &view->data->generated;
    for (size_t done = 0; done < count; done += TILE_ROWS) {
        tile part = {view, &own->rows, &room->rows, .count = size_min(TILE_ROWS, count - done),
                     .first = first + done};
        for (size_t i = 0; i < part.count; i++) {
            part.rows[i] = chosen ? chosen[done + i] : (uint32_t)(done + i);
            ((float *)room->targets)[part.first + i] = own->targets[part.rows[i]];
            ((float *)room->weights)[part.first + i] = own->weights[part.rows[i]];
        }
        for (size_t f = 0; f < view->seen.posed.features.count; f++) {
            size_t index = view->seen.position[f];
            if (index < generated->set.own_count)
                copy_own(&part, f, index);
            else
                copy_generated(&part, f,
                               generated_values(generated, index, view->fold, origin.shard) +
                                   origin.first);
        }
    }
    window_drop_pages(&generated->mapped);
    return COVEY_OK;
}

covey_status fit_view_apply(const fit_view *view, row_origin origin, arena *memory,
                            labelled_frame *rows, covey_error *error)
{
    if (!view->seen.position)
        return COVEY_OK;
    labelled_frame own = *rows;
    TRY(fit_view_make_room(view, &own, own.rows.rows, memory, rows, error));
    TRY(fit_view_copy(view, origin, &own, NULL, own.rows.rows, rows, 0, error));
    return view->reads_bins ? frame_add_row_bins(&rows->rows, memory, error) : COVEY_OK;
}

covey_status fit_view_hold_out(const fit_view *view, arena *memory, labelled_frame *held_out,
                               covey_error *error)
{
    *held_out = view->fold == REFIT_FOLD ? (labelled_frame){0} : view->data->hold_out;
    if (held_out->rows.rows == 0)
        return COVEY_OK;
    return fit_view_apply(view, (row_origin){view->data->table.shard_count, 0}, memory, held_out,
                          error);
}
