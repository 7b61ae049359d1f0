#include "ensembles/features/view.h"

/* Every kind's own bytes start with a small version number. */
static const uint32_t VIEW_MARK = 0x77656976;

bool view_of_columns(const feature_set *set, objective goal, const uint32_t *position, size_t count,
                     arena *memory, feature_view *view)
{
    column *columns = ARENA_ARRAY(memory, column, count);
    for (size_t f = 0; columns && f < count; f++)
        columns[f] = set->columns.columns[position[f]];
    *view = (feature_view){{{columns, count}, goal}, position};
    return columns != NULL;
}

void view_credit(const feature_view *view, const feature_set *set, const double *owed,
                 double *importance)
{
    for (size_t f = 0; f < view->posed.features.count; f++) {
        size_t index = view->position ? view->position[f] : f;
        if (!view->position || index < set->own_count) {
            importance[index] += owed[f];
            continue;
        }
        const feature_recipe *recipe = &feature_set_entry_of(set, index)->recipe;
        for (size_t s = 0; s < recipe->source_count; s++)
            importance[recipe->sources[s].feature] += owed[f] / recipe->source_count;
    }
}

void view_put(const feature_view *view, buffer *out)
{
    size_t count = view->posed.features.count;
    if (!view->position)
        return;
    buffer_put_u32(out, VIEW_MARK);
    buffer_put_u32(out, (uint32_t)count);
    buffer_put(out, view->position, count, sizeof *view->position);
    if (count % 2)
        buffer_put_u32(out, 0);
}

const uint32_t *view_take(cursor *fitted, size_t *count)
{
    cursor ahead = *fitted;
    *count = 0;
    if (cursor_u32(&ahead) != VIEW_MARK)
        return NULL;
    size_t listed = cursor_u32(&ahead);
    const uint32_t *position = cursor_take(&ahead, round_up(listed, 2), sizeof *position);
    *count = position ? listed : 0;
    *fitted = ahead;
    return position;
}

covey_status fold_load(const learner_kind *kind, const problem *posed, class_subset classes,
                       const feature_set *set, cursor fitted, arena *memory,
                       const fitted_fold **fold)
{
    fitted_fold *made = ARENA_ARRAY(memory, fitted_fold, 1);
    if (!made)
        return COVEY_NO_MEMORY;
    *made = (fitted_fold){
        .kind = kind, .view.posed = *posed, .classes = classes, .width = posed->goal.width};
    if (classes.count > 0)
        made->view.posed.goal = objective_for(classes.count);
    *fold = made;
    size_t count;
    const uint32_t *position = view_take(&fitted, &count);
    if (fitted.failed || (position && (!set || count == 0)))
        return COVEY_BAD_INPUT;
    for (size_t f = 0; f < count; f++)
        if (position[f] >= set->columns.count || (f > 0 && position[f] <= position[f - 1]))
            return COVEY_BAD_INPUT;
    if (position &&
        !view_of_columns(set, made->view.posed.goal, position, count, memory, &made->view))
        return COVEY_NO_MEMORY;
    return kind->load(&made->view.posed, fitted, memory, &made->model);
}

frame fold_frame(const fitted_fold *fold, const frame *rows)
{
    frame seen = *rows;
    if (fold->view.position) {
        seen.position = fold->view.position;
        seen.feature_count = fold->view.posed.features.count;
    }
    return seen;
}

/* From the last row back, since the rows grow in place. */
static void spread_classes(const fitted_fold *fold, size_t rows, float *outputs)
{
    size_t own_width = fold->view.posed.goal.width, first = fold->classes.count - own_width;
    for (size_t row = rows; row-- > 0;) {
        float own[CLASS_LIMIT], *spread = outputs + row * fold->width;
        memcpy(own + first, outputs + row * own_width, own_width * sizeof *own);
        if (first > 0)
            own[0] = 1 - own[1];
        memset(spread, 0, fold->width * sizeof *spread);
        for (size_t k = 0; k < fold->classes.count; k++)
            spread[fold->classes.places[k]] = own[k];
    }
}

covey_status fold_predict(const fitted_fold *fold, const frame *rows, float *outputs,
                          covey_error *error)
{
    frame seen = fold_frame(fold, rows);
    TRY(fold->kind->predict(fold->model, &seen, outputs, error));
    if (fold->classes.count > 0)
        spread_classes(fold, rows->rows, outputs);
    return COVEY_OK;
}
