#include "predictor/model/forecast.h"

#include "predictor/model/history.h"
#include "predictor/model/kind_model.h"
#include "predictor/model/shipped.h"
#include "src/base/random.h"

#include <stdlib.h>

enum { REMEMBERED_CASES = 1024 };

typedef struct {
    bool tried;
    const kind_model *fitted; /* NULL if memory ran out: the analytic cost then serves alone */
} kind_slot;

struct time_model {
    arena memory;
    buffer records;
    size_t local_count; /* the first records, which are of this site */

    /* A job's tasks are mostly folds and seeds of a few members. */
    struct {
        uint64_t key;
        correction found;
    } remembered[REMEMBERED_CASES];

    kind_slot kinds[];
};

/* With NULL, the number of kinds. */
static size_t kind_index(const learner_kind *kind)
{
    size_t index = 0;
    while (learner_kind_at(index) != kind)
        index++;
    return index;
}

/* Takes `records`. */
static covey_status adopt(buffer *records, size_t local_count, time_model **model,
                          covey_error *error)
{
    size_t size = sizeof(time_model) + kind_index(NULL) * sizeof(kind_slot);
    *model = records->failed ? NULL : calloc(1, size);
    if (!*model) {
        buffer_release(records);
        return NO_MEMORY(error);
    }
    (*model)->records = buffer_take(records);
    (*model)->local_count = local_count;
    return COVEY_OK;
}

covey_status time_model_make(const fit_record *records, size_t count, size_t local_count,
                             time_model **model, covey_error *error)
{
    buffer copy = {0};
    if (count > 0)
        buffer_put(&copy, records, count, sizeof *records);
    return adopt(&copy, local_count, model, error);
}

covey_status time_model_load(const char *folder, const listener *audience, time_model **model,
                             covey_error *error)
{
    buffer records = {0};
    history_read(folder, audience, &records);
    size_t local_count = BUFFER_COUNT(&records, fit_record);
    shipped_read(FROM_REAL_TABLES, &records);
    shipped_read(FROM_GENERATED_TABLES, &records);
    return adopt(&records, local_count, model, error);
}

static const kind_model *model_of_kind(time_model *model, const learner_kind *kind)
{
    kind_slot *slot = &model->kinds[kind_index(kind)];
    if (!slot->tried)
        kind_model_fit(kind, BUFFER_ITEMS(&model->records, fit_record),
                       BUFFER_COUNT(&model->records, fit_record), model->local_count,
                       &model->memory, &slot->fitted, NULL);
    slot->tried = true;
    return slot->fitted;
}

task_estimate time_model_estimate_record(time_model *model, const fit_record *asked,
                                         const member_spec *spec)
{
    /* A case is asked about both before and after its pilot. */
    uint64_t key =
        random_derive(record_case_key(asked), (uint64_t)asked->traits.values[TRAIT_PILOT_ROUNDS]);
    size_t place = key % REMEMBERED_CASES;
    if (model->remembered[place].key != key) {
        model->remembered[place].key = key;
        model->remembered[place].found =
            kind_model_correct(model_of_kind(model, spec->kind), asked, spec);
    }
    correction found = model->remembered[place].found;
    const fit_cost *cost = &asked->cost;
    double rounds = fmax(cost->rounds * exp(found.round_share), 1);
    double seconds = exp(found.pace) * cost_seconds(cost, rounds);
    return (task_estimate){.seconds = seconds,
                           .low = seconds / exp(found.spread),
                           .high = seconds * exp(found.spread),
                           .rounds = rounds,
                           .steps = rounds * cost->round_steps,
                           .peak_bytes = cost->peak_bytes,
                           .kind = kind_index(spec->kind)};
}

task_estimate time_model_estimate(time_model *model, const fit_case *fit)
{
    fit_record asked = record_make(fit, 1, 0, 0);
    return time_model_estimate_record(model, &asked, fit->spec);
}

void time_model_free(time_model *model)
{
    if (!model)
        return;
    buffer_release(&model->records);
    arena_release(&model->memory);
    free(model);
}
