#include "src/train/identity.h"

#include "src/base/json.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, size_min(sizeof word, size - done));
        hash = random_derive(hash, word);
    }
    return random_derive(hash, size);
}

/* Takes `content`. */
static covey_status hash_buffer(buffer *content, uint64_t *hash, covey_error *error)
{
    covey_status status = buffer_status(content, error);
    *hash = hash_bytes(0, content->data, content->size);
    buffer_release(content);
    return status;
}

static covey_status hash_outline(const prepared_table *table, uint64_t *hash, covey_error *error)
{
    const table_layout *layout = &table->layout;
    buffer outline = {0};
    char *columns;
    json_t *described = schema_to_json(&table->columns, &outline);
    static const char *const without_effect[] = {"array_shape", "decimal", "unit",
                                                 "missing_word"}; /* on any fit */
    for (size_t c = 0; c < json_array_size(described); c++)
        for (size_t i = 0; i < COUNT_OF(without_effect); i++)
            json_object_del(json_array_get(described, c), without_effect[i]);
    if (json_hand_over(described, &columns, NULL) == COVEY_OK)
        buffer_put_string(&outline, columns);
    else
        outline.failed = true;
    free(columns);
    buffer_put_u64(&outline, table->rows);
    buffer_put_u64(&outline, table->shard_count);
    buffer_put_u64(&outline, layout->plan.stripe_rows);
    buffer_put_u64(&outline, layout->type);
    return hash_buffer(&outline, hash, error);
}

/* The same for a CSV file and for its import, so either can resume the other's job. `known` has
 * the shards' checksums, or is NULL. */
static covey_status hash_table(const prepared_table *table, const uint32_t *known, uint64_t *hash,
                               covey_error *error)
{
    const table_layout *layout = &table->layout;
    TRY(hash_outline(table, hash, error));
    for (size_t shard = 0; shard < table->shard_count; shard++) {
        uint32_t checksum = known ? known[shard] : 0;
        uint64_t stored_at = layout->offset[PART_CHECKSUMS] + shard * sizeof checksum;
        if (!known)
            TRY(layout->has_checksums
                    ? file_read(&table->opened, stored_at, &checksum, sizeof checksum, error)
                    : layout_shard_checksum(layout, &table->opened, shard, &checksum, error));
        *hash = random_derive(*hash, checksum);
    }
    return COVEY_OK;
}

covey_status job_identify(const training_data *data, job_identity *identity, covey_error *error)
{
    *identity = (job_identity){0};
    TRY(hash_table(&data->table, data->checksums, &identity->table, error));
    if (data->holding_out != HOLD_OUT_BY_FOLD)
        TRY(hash_table(&data->hold_out_table, NULL, &identity->hold_out, error));
    identity->hold_out =
        random_derive(random_derive(identity->hold_out, data->holding_out), data->folds_wanted);
    buffer design = {0};
    design_write(&data->design, &design);
    return hash_buffer(&design, &identity->design, error);
}

const char *job_identity_difference(const job_identity *identity, const job_identity *other)
{
    if (identity->table != other->table)
        return "another table, or other options for reading it";
    if (identity->design != other->design)
        return "another target, task, weight, group, seed or set of features";
    return identity->hold_out != other->hold_out ? "other folds or another hold-out" : NULL;
}

fit_key fit_key_of(const fit_order *order)
{
    return (fit_key){order->shard, order->fold, order->seed,
                     hash_bytes(0, order->spec, strlen(order->spec)) ^ order->view_hash};
}
