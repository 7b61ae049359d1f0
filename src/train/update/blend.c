#include "src/train/update/blend.h"

#include "ensembles/calibration.h"
#include "ensembles/combiner.h"
#include "ensembles/drift.h"
#include "ensembles/model_join.h"
#include "src/base/json.h"

/* A share that few rows chose is drawn towards what the sizes of the tables suggest, which counts
 * as this many rows. In a grown table it counts for half at least, since the earlier rows matter
 * too but can't judge. */
static const double PRIOR_ROWS = 200;

/* From this many rows on, the prior fades as far as the added members beat the earlier ones. */
static const double CONVINCING_ROWS = 50;

/* Members that have seen the earlier rows too are as good as those, but fewer. */
static const double GROWN_SHARE = 0.4;

/* Only the added members know a new class. */
static const double LEAST_SHARE_FOR_CLASSES = 0.2;

/* Reference rows are few and made up, so models differ more on them than on real ones. */
static const double EXTRAPOLATION_SLACK = 1;

/* With more, something has changed that the user should know of. */
static const double REPLACING_SHARE = 0.97;

/* Less would cost time in every prediction, and change none. */
static const double LEAST_SHARE = 0.02;

/* Fewer rows would choose a worse threshold than the earlier one. */
enum { ROWS_FOR_FACTORS = 2000 };

/* A score on fewer rows says less of the model than the earlier one does. */
enum { ROWS_FOR_SCORE = 200 };

/* The members may take this many times their usual bytes. */
enum { GROWTH_LIMIT = 2 };

static held_out_predictions trial_of(const update_trial *trial, const target_encoding *target,
                                     size_t output, const float *const *outputs, size_t count)
{
    return (held_out_predictions){target_goal_of(target, output),
                                  trial->rows,
                                  trial->targets,
                                  trial->weights,
                                  count,
                                  outputs,
                                  output == 0 ? target->metric : NULL};
}

/* Such rows favour any model that has learned only which classes they have. */
static bool is_picked_by_class(const model_update *update)
{
    return update->present_share <= 0.5;
}

static covey_status choose_share(const model_update *update, const training_data *data,
                                 update_trial *trial, size_t output, double trust, double *share,
                                 covey_error *error)
{
    const float *both[] = {trial->earlier[output], trial->added[output]};
    held_out_predictions held_out =
        trial_of(trial, &data->design.target, output, both, COUNT_OF(both));
    held_out.metric = NULL; /* which would be too noisy */
    combination found;
    TRY(combine_members(&held_out, &trial->memory, &found, error));
    double rows = (double)data->design.rows, judged = (double)trial->rows;
    double prior =
        update->kind == UPDATE_GROWN ? GROWN_SHARE : rows / (rows + (double)update->earlier->rows);
    double doubt = update->kind == UPDATE_GROWN ? fmax(judged, PRIOR_ROWS) : PRIOR_ROWS;
    if (judged >= CONVINCING_ROWS && found.losses[1] < found.losses[0])
        doubt *= fmax(found.losses[1], 0) / found.losses[0];
    *share = fmin((judged * found.weights[1] + doubt * prior) / (judged + doubt),
                  is_picked_by_class(update) ? prior : update->present_share);
    *share *= trust;
    if (data->design.target.class_count > update->earlier->target.class_count)
        *share = fmax(*share, LEAST_SHARE_FOR_CLASSES);
    *share = *share < LEAST_SHARE ? 0 : *share;
    return COVEY_OK;
}

/* Judges the blend at this share and temperature, and finds what further temperature it needs. */
static covey_status judge(const target_encoding *target, update_trial *trial, double share,
                          double temperature, combination *found, covey_error *error)
{
    size_t width = target->goal.width, first = objective_prediction_width(target->goal) - width;
    float *mixed = ARENA_ARRAY(&trial->memory, float, trial->rows *width);
    if (!mixed)
        return NO_MEMORY(error);
    for (size_t start = 0; start < trial->rows * width; start += width) {
        double row[CLASS_LIMIT];
        for (size_t k = 0; k < width; k++)
            row[first + k] =
                (1 - share) * trial->earlier[0][start + k] + share * trial->added[0][start + k];
        if (target->class_count > 0)
            calibration_finish(target->goal, temperature, row);
        for (size_t k = 0; k < width; k++)
            mixed[start + k] = (float)row[first + k];
    }
    held_out_predictions held_out = trial_of(trial, target, 0, &(const float *){mixed}, 1);
    return combine_members(&held_out, &trial->memory, found, error);
}

static double between(double earlier, double added, double share)
{
    return (1 - share) * earlier + share * added;
}

/* The new rows can't show what a share costs among the earlier ones. If the added members are R
 * times as far off there, the sum of both squared errors is least at 1 / R of the share. */
static covey_status find_trust(const model_update *update, update_trial *trial,
                               const covey_model *added, double *trust, covey_error *error)
{
    double ratio = 1;
    if (update->kind == UPDATE_ALONE &&
        added->target.class_count == update->earlier->target.class_count)
        TRY(trial_extrapolation(trial, update->earlier, added, &ratio, error));
    *trust = 1 / fmax(ratio - EXTRAPOLATION_SLACK, 1);
    if (*trust < 0.5)
        listener_note(&update->options.reading.audience,
                      "the new rows say little about rows like the earlier ones, so they get less "
                      "weight. The grown table would teach more.");
    return COVEY_OK;
}

static covey_status weigh(const model_update *update, const training_data *data,
                          const covey_model *added, update_blend *blend, covey_error *error)
{
    const target_encoding *target = &data->design.target;
    const covey_model *was = &blend->was;
    update_trial *trial = &blend->trial;
    double trust;
    TRY(find_trust(update, trial, added, &trust, error));
    for (size_t output = 0; output <= target->quantile_count; output++)
        TRY(choose_share(update, data, trial, output, trust, &blend->added_shares[output], error));
    if (blend->added_shares[0] == 0)
        listener_note(&update->options.reading.audience,
                      "the new members earn no weight. Keep these rows, and pass them later as "
                      "part of the grown table.");
    for (size_t k = 0; k < target->quantile_count; k++)
        blend->offsets[k] = between(was->offsets[k], added->offsets[k], blend->added_shares[k + 1]);

    bool has_same_classes = was->target.class_count == target->class_count;
    double temperature = between(was->temperature, added->temperature, blend->added_shares[0]);
    combination before, after;
    TRY(judge(target, trial, 0, was->temperature, &before, error));
    TRY(judge(target, trial, blend->added_shares[0], temperature, &after, error));
    temperature *= update->kind == UPDATE_ALONE && !is_picked_by_class(update)
                       ? pow(after.temperature, trust)
                       : 1;
    blend->temperature = fmin(fmax(temperature, LOWEST_TEMPERATURE), HIGHEST_TEMPERATURE);
    blend->loss = update->kind == UPDATE_ALONE || target->metric ? after.loss : after.losses[0];
    blend->earlier_loss = has_same_classes ? before.losses[0] : NAN;
    if (blend->added_shares[0] > REPLACING_SHARE && has_same_classes)
        listener_warn(&update->options.reading.audience,
                      "the earlier model is of hardly any use on the new rows. Check that the "
                      "target and the columns have the same units and meaning as before.");
    bool keeps_factors = has_same_classes && was->target.metric == target->metric &&
                         (trial->rows < ROWS_FOR_FACTORS || is_picked_by_class(update));
    blend->factors = keeps_factors ? was->factors : after.factors;
    return COVEY_OK;
}

covey_status blend_try(model_update *update, const training_data *data, const member_list *list,
                       update_blend *blend, covey_error *error)
{
    *blend = (update_blend){
        .was = *update->earlier, .added_shares = {1}, .loss = NAN, .earlier_loss = NAN};
    if (update->kind == UPDATE_ANEW)
        return COVEY_OK;
    if (model_flatten(update->earlier))
        listener_note(
            &update->options.reading.audience,
            "the earlier model's stackers are dropped, since they can't take further members");
    return trial_run(update, data, list, &blend->trial, error);
}

static lineage descend(const model_update *update, const covey_model *added)
{
    const covey_model *earlier = update->earlier;
    lineage next = added->origin;
    next.preset = update_earlier_preset(update);
    next.time = update->options.time;
    next.updates = earlier->origin.updates + 1;
    if (update->kind == UPDATE_ANEW)
        return next;
    next.usual_bytes =
        size_max(next.usual_bytes, earlier->origin.usual_bytes ? earlier->origin.usual_bytes
                                                               : model_learned_bytes(earlier));
    if (update->kind == UPDATE_ALONE) {
        /* Without a sketch, no table will ever agree with the base. */
        next.base = earlier->origin.base.rows > 0 ? earlier->origin.base
                                                  : (row_sketch){.rows = earlier->rows};
        next.input_rows += size_max(earlier->origin.input_rows, next.base.rows);
    }
    return next;
}

static covey_status join(const model_update *update, const update_blend *blend,
                         const training_data *data, const covey_model *added, covey_model **joined,
                         covey_error *error)
{
    const covey_model *earlier = update->earlier;
    bool is_alone = update->kind == UPDATE_ALONE;
    training_design design = data->design;
    design.rows += is_alone ? earlier->rows : 0;
    lineage origin = descend(update, added);
    join_request request = {
        .earlier = earlier, .added = added, .byte_limit = GROWTH_LIMIT * origin.usual_bytes};
    memcpy(request.added_shares, blend->added_shares, sizeof request.added_shares);
    TRY(model_join(&request,
                   (model_parts){.design = &design,
                                 .temperature = blend->temperature,
                                 .loss = blend->loss,
                                 .factors = blend->factors,
                                 .offsets = blend->offsets,
                                 .origin = &origin},
                   joined, error));
    TRY(profile_blend(*joined, is_alone && earlier->profile ? earlier : added, added,
                      blend->added_shares[0], error));
    if ((blend->trial.rows < ROWS_FOR_SCORE || is_picked_by_class(update)) &&
        earlier->target.metric == added->target.metric)
        (*joined)->score = blend->was.score;
    return COVEY_OK;
}

covey_status blend_join(const model_update *update, update_blend *blend, const training_data *data,
                        covey_model **model, covey_error *error)
{
    covey_model *added = *model;
    if (update->kind == UPDATE_ANEW) {
        lineage origin = descend(update, added);
        return model_set_origin(added, &origin, error);
    }
    TRY(weigh(update, data, added, blend, error));
    *model = NULL;
    covey_status status = join(update, blend, data, added, model, error);
    model_free(added);
    return status;
}

json_t *blend_describe(const model_update *update, const update_blend *blend,
                       const training_data *data, const covey_model *model)
{
    static const char *const kinds[] = {
        [UPDATE_GROWN] = "grown", [UPDATE_ALONE] = "new rows", [UPDATE_ANEW] = "retrained"};
    uint64_t new_rows =
        update->kind == UPDATE_ALONE ? data->table.rows : data->design.new_rows.count;
    return json_pack("{s{ss sI sI so sf so sI}}", "update", "table", kinds[update->kind],
                     "new_rows", (json_int_t)new_rows, "judged_rows", (json_int_t)blend->trial.rows,
                     "score", json_finite(target_score(&model->target, 0, blend->loss)),
                     "earlier_weight", 1 - blend->added_shares[0], "earlier_score",
                     json_finite(target_score(&model->target, 0, blend->earlier_loss)), "members",
                     (json_int_t)model->member_count);
}
