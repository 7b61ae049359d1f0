#include "src/train/stage_record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static json_t *stages_of(const job_lead *job)
{
    return json_object_get(job->summary, "stages");
}

static json_t *part_of_latest(const job_lead *job, const char *key)
{
    json_t *stages = stages_of(job);
    return json_object_get(json_array_get(stages, json_array_size(stages) - 1), key);
}

/* Takes `item`, which may be NULL. */
static covey_status append(json_t *array, json_t *item, covey_error *error)
{
    return json_array_append_new(array, item) == 0 ? COVEY_OK : NO_MEMORY(error);
}

covey_status stage_record_begin(job_lead *job, const char *activity, covey_error *error)
{
    if (!stages_of(job))
        TRY(lead_report(job, json_pack("{s[]}", "stages"), error));
    return append(stages_of(job),
                  json_pack("{ss% s{} s[] s[]}", "stage", activity, strcspn(activity, " "),
                            "families", "shards", "folds"),
                  error);
}

covey_status stage_record_family(job_lead *job, uint32_t family, const listed_member *member,
                                 covey_error *error)
{
    char key[sizeof "4294967295"];
    snprintf(key, sizeof key, "%" PRIu32, family);
    json_t *families = part_of_latest(job, "families"), *text = json_string(member->spec->text);
    return json_object_set_new(families, key, text) == 0 ? COVEY_OK : NO_MEMORY(error);
}

static json_t *number_if(bool applies, uint64_t number)
{
    return applies ? json_integer((json_int_t)number) : json_null();
}

covey_status stage_record_task(job_lead *job, const listed_fit *fit, covey_error *error)
{
    const fit_order *order = &fit->order;
    TRY(append(part_of_latest(job, "shards"), number_if(order->shard != ALL_SHARDS, order->shard),
               error));
    return append(part_of_latest(job, "folds"),
                  number_if(fit->shape.held_out_rows > 0, order->fold), error);
}
