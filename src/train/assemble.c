#include "src/train/assemble.h"

#include "ensembles/drift.h"
#include "src/base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* Stackers see outputs of fits that learned from the rows on which they are judged. That flatters
 * them a little, so they must lower the loss by this share to be kept. */
static const double LEAST_STACKING_GAIN = 1e-3;

enum { HEAT_MEMBERS = 4 * KEPT_MEMBER_LIMIT };

static bool is_stacked(const listed_member *member)
{
    return member->feeds || member->level > 0;
}

static void adopt_combination(member_list *list, const combination *combined, size_t classes)
{
    list->temperature = combined->temperature;
    list->loss = combined->loss;
    list->has_factors = combined->factors != NULL;
    if (combined->factors)
        memcpy(list->factors, combined->factors, classes * sizeof *list->factors);
}

size_t assemble_heat_size(const training_data *data, const member_list *list)
{
    bool in_heats = data->table.shard_count > 1 && data->hold_out.rows.rows > 0;
    return in_heats ? size_min(HEAT_MEMBERS, list->member_count) : list->member_count;
}

/* Weighs the candidates, and keeps in the array those that got a weight. */
static covey_status run_heat(const training_data *data, member_list *list,
                             listed_member **candidates, size_t *count, arena *memory,
                             covey_error *error)
{
    combination combined;
    size_t output = candidates[0]->output;
    TRY(weighing_combine(data, list, candidates, *count, memory, &combined,
                         output > 0 ? &list->offsets[output - 1] : NULL, error));
    if (output == 0)
        adopt_combination(list, &combined, data->design.target.class_count);
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        candidates[i]->weight = combined.weights[i];
        candidates[i]->loss = combined.losses[i];
        if (combined.weights[i] > 0)
            candidates[kept++] = candidates[i];
    }
    *count = kept;
    return COVEY_OK;
}

static covey_status weigh_output(training_data *data, member_list *list, size_t output,
                                 covey_error *error)
{
    size_t heat_size = assemble_heat_size(data, list), count = 0;
    listed_member **candidates = calloc(heat_size, sizeof(listed_member *));
    covey_status status = candidates ? COVEY_OK : NO_MEMORY(error);
    for (size_t next = 0; status == COVEY_OK && next < list->member_count;) {
        for (; count < heat_size && next < list->member_count; next++)
            if (list->members[next].output == output)
                candidates[count++] = &list->members[next];
        arena memory = {0};
        if (count > 0)
            status = run_heat(data, list, candidates, &count, &memory, error);
        arena_release(&memory);
    }
    free(candidates);
    return status;
}

covey_status assemble_weigh(training_data *data, member_list *list, covey_error *error)
{
    for (size_t output = 0; output <= data->design.target.quantile_count; output++)
        TRY(weigh_output(data, list, output, error));
    return COVEY_OK;
}

static covey_status weigh_both_levels(training_data *data, member_list *list, arena *memory,
                                      bool *helps, covey_error *error)
{
    listed_member **candidates = ARENA_ARRAY(memory, listed_member *, list->member_count);
    if (!candidates)
        return NO_MEMORY(error);
    size_t count = 0;
    for (size_t i = 0; i < list->member_count; i++)
        if (is_stacked(&list->members[i]))
            candidates[count++] = &list->members[i];
    combination combined;
    TRY(weighing_combine(data, list, candidates, count, memory, &combined, NULL, error));
    double stackers_weight = 0;
    for (size_t i = 0; i < count; i++) {
        if (candidates[i]->level > 0) {
            candidates[i]->loss = combined.losses[i];
            stackers_weight += combined.weights[i];
        }
    }
    *helps = stackers_weight > 0 && combined.loss < list->loss * (1 - LEAST_STACKING_GAIN);
    if (!*helps)
        return COVEY_OK;
    for (size_t i = 0, place = 0; i < list->member_count; i++)
        list->members[i].weight = is_stacked(&list->members[i]) ? combined.weights[place++] : 0;
    adopt_combination(list, &combined, data->design.target.class_count);
    return COVEY_OK;
}

static double sum_of(const double *values, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

/* What a stacker owes to a member's outputs, it owes to the features of that member. */
static void credit_features(const problem *posed, const trained_member *feeders,
                            size_t feeder_count, double *importance)
{
    size_t features = posed->features.count, width = posed->goal.width;
    for (size_t i = 0; i < feeder_count; i++) {
        double owed = sum_of(importance + features + i * width, width);
        double total = sum_of(feeders[i].importance, features);
        for (size_t f = 0; total > 0 && f < features; f++)
            importance[f] += owed * (feeders[i].importance[f] / total);
    }
}

/* Fills members[place]. The members before it begin with any that feed this one. */
static covey_status join_folds(const member_list *list, const listed_member *member,
                               const problem *posed, trained_member *members, size_t place,
                               arena *memory, covey_error *error)
{
    size_t inputs =
        list->fits[member->first_fit].outcome.parts[RESULT_IMPORTANCE].size / sizeof(double);
    cursor *fitted = ARENA_ARRAY(memory, cursor, member->fit_count);
    double *importance = ARENA_ARRAY(memory, double, inputs);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t fold = 0; fold < member->fit_count; fold++) {
        const listed_fit *fit = &list->fits[member->first_fit + fold];
        const void *model, *of_fold;
        TRY(member_list_read(list, fit, RESULT_FITTED, memory, &model, error));
        TRY(member_list_read(list, fit, RESULT_IMPORTANCE, memory, &of_fold, error));
        fitted[fold] = (cursor){.next = model, .left = fit->outcome.parts[RESULT_FITTED].size};
        for (size_t i = 0; i < inputs; i++)
            importance[i] += ((const double *)of_fold)[i];
    }
    credit_features(posed, members, (inputs - posed->features.count) / posed->goal.width,
                    importance);
    members[place] = (trained_member){.spec = member->spec->text,
                                      .level = member->level,
                                      .output = member->output,
                                      .weight = member->weight,
                                      .loss = member->loss,
                                      .fold_count = member->fit_count,
                                      .fitted = fitted,
                                      .importance = importance};
    return COVEY_OK;
}

static covey_status build(training_data *data, member_list *list, const schema *stacked,
                          arena *memory, covey_model **model, covey_error *error)
{
    bool stacks = false;
    if (list->members[list->member_count - 1].level > 0)
        TRY(weigh_both_levels(data, list, memory, &stacks, error));

    trained_member *members = ARENA_ARRAY(memory, trained_member, list->member_count);
    size_t count = 0;
    for (size_t i = 0; members && i < list->member_count; i++) {
        const listed_member *member = &list->members[i];
        bool is_kept = stacks ? is_stacked(member) && (member->level == 0 || member->weight > 0)
                              : member->level == 0 && member->weight > 0;
        if (is_kept)
            TRY(join_folds(list, member, &data->design.posed, members, count++, memory, error));
    }
    if (memory->failed)
        return NO_MEMORY(error);
    model_parts parts = {.design = &data->design,
                         .members = members,
                         .member_count = count,
                         .temperature = list->temperature,
                         .loss = list->loss,
                         .stacked_features = stacked,
                         .generated = &data->generated.set,
                         .factors = list->has_factors ? list->factors : NULL,
                         .offsets = list->offsets};
    TRY(model_build(&parts, model, error));
    return profile_make(*model, &data->design, &data->table, error);
}

covey_status assemble_model(training_data *data, member_list *list, const schema *stacked,
                            covey_model **model, covey_error *error)
{
    arena memory = {0};
    covey_status status = build(data, list, stacked, &memory, model, error);
    arena_release(&memory);
    return status;
}
