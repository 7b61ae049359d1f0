#include "src/train/errands.h"

#include "ensembles/design_make.h"
#include "src/base/memory_limit.h"
#include "src/table/read/footprint.h"
#include "src/train/label_file.h"

/* Of the costliest errand, which deals rows into folds. */
static const double ROW_SECONDS = 5e-7, CELL_SECONDS = 5e-9;
enum { ROW_BYTES = 48 };

typedef enum { SURVEY, LIST_HOLD_OUT, LABEL } errand_kind;

/* An order. All have in common the table's path and stamp, its name, and what their kind needs. */
typedef struct {
    uint64_t kind, shard;
} errand;

/* What a result of LABEL has before the edges of its labels. */
typedef struct {
    sketch_draft sketch;
    uint64_t checksum; /* if the table has none */
} shard_digest;

/* One task does all three, so that the shard is read once. */
static covey_status digest_and_label(const labelling *rows, size_t shard, covey_error *error)
{
    const prepared_table *table = rows->table;
    shard_digest digest;
    uint32_t checksum = 0;
    TRY(sketch_shard(rows->design, table, shard, &digest.sketch, error));
    if (!prepared_is_imported(table))
        TRY(layout_shard_checksum(&table->layout, &table->opened, shard, &checksum, error));
    digest.checksum = checksum;
    buffer_put(rows->task->result, &digest, 1, sizeof digest);
    return shard < label_file_parts(table, rows->folds_wanted)
               ? label_file_write_part(rows, shard, error)
               : COVEY_OK;
}

static covey_status open_and_run(const shared_task *task, prepared_table *table,
                                 training_design *design, covey_error *error)
{
    cursor common = task->common, order = task->order;
    errand asked;
    file_stamp version;
    cursor_copy(&order, &asked, sizeof asked);
    TRY(prepared_open(table, cursor_string(&common), error));
    cursor_copy(&common, &version, sizeof version);
    TRY(prepared_check_version(table, version, error));
    labelling rows = {design, table, cursor_string(&common), .task = task};
    if (asked.kind == SURVEY)
        return design_survey(table, asked.shard, rows.source, common, task->result, error);
    prepared_trust(table);
    rows.is_sampled = cursor_u64(&common);
    rows.folds_wanted = cursor_u64(&common);
    TRY(design_read(design, table, &common, error));
    return asked.kind == LABEL ? digest_and_label(&rows, asked.shard, error)
                               : folds_list_shard_hold_out(design, table, asked.shard, rows.source,
                                                           task->result, error);
}

covey_status errand_run(const shared_task *task, covey_error *error)
{
    prepared_table table = {0};
    training_design design = {0};
    covey_status status = open_and_run(task, &table, &design, error);
    design_release(&design);
    prepared_close(&table);
    return status;
}

covey_status errand_room_make(errand_room *room, const training_data *data, covey_error *error)
{
    *room = (errand_room){.parked.scratch = &room->scratch};
    return data->helpers->create_scratch(data->helpers->user, &room->scratch, error);
}

void errand_room_release(errand_room *room)
{
    spill_release(&room->parked);
    file_release(&room->scratch);
}

/* The root's side of a pass. */
typedef struct {
    const training_data *data;
    errand_kind kind;
    buffer *gathered; /* the results of SURVEY and LIST_HOLD_OUT */
    const file *labels;
    sketch_draft sketch;
    uint32_t *checksums;
} outing;

static void order_errand(void *user, size_t shard, buffer *order)
{
    buffer_put(order, &(errand){((const outing *)user)->kind, shard}, 1, sizeof(errand));
}

static covey_status take_errand(void *user, size_t shard, cursor result, covey_error *error)
{
    outing *self = user;
    if (self->kind == LABEL) {
        const shard_digest *digest = cursor_take(&result, 1, sizeof *digest);
        sketch_merge(&self->sketch, &digest->sketch);
        self->checksums[shard] = (uint32_t)digest->checksum;
        return pass_write_edges(self->labels, result, error);
    }
    if (self->kind == SURVEY)
        design_merge_survey(self->gathered, result);
    else
        buffer_put(self->gathered, result.next, result.left, 1);
    return buffer_status(self->gathered, error);
}

static void describe_table(const training_data *data, buffer *common)
{
    arena memory = {0};
    buffer_put_string(common, path_for_other_ranks(data->table.opened.path, &memory));
    buffer_put(common, &data->table.opened.stamp, 1, sizeof(file_stamp));
    buffer_put_string(common, data->source);
    arena_release(&memory);
}

static void describe_design(const training_data *data, buffer *common)
{
    describe_table(data, common);
    buffer_put_u64(common, data->holding_out == HOLD_OUT_SAMPLED);
    buffer_put_u64(common, data->folds_wanted);
    design_write(&data->design, common);
}

/* Takes `common`. Shards are alike, so if there are several, the others show which is late. */
static covey_status send_out(outing *self, buffer *common, bool *has_run, covey_error *error)
{
    const prepared_table *table = &self->data->table;
    size_t rows = prepared_shard_rows(table, 0);
    size_t levels = schema_level_bytes(&table->columns);
    bool deals_all_rows = self->labels && self->data->folds_wanted > 1;
    errand_room room;
    covey_status status = errand_room_make(&room, self->data, error);
    double seconds = (double)(deals_all_rows ? table->rows : rows) *
                     (ROW_SECONDS + CELL_SECONDS * (double)table->columns.count);
    shared_pass pass = {.run = errand_run,
                        .count = table->shard_count,
                        .common = buffer_take(common),
                        .parked = &room.parked,
                        .target = self->labels,
                        .target_bytes = table->shard_count * label_record_size(table),
                        .owner_bytes = PROCESS_BYTES + levels,
                        .task_bytes =
                            levels + (deals_all_rows ? 2 * table->rows : rows) * ROW_BYTES,
                        .usual_seconds = table->shard_count == 1 || deals_all_rows ? seconds : 0,
                        .order = order_errand,
                        .take = take_errand,
                        .user = self};
    if (status == COVEY_OK)
        status = pass_offer(self->data->helpers, &pass, has_run, error);
    buffer_release(&pass.common);
    errand_room_release(&room);
    return status;
}

covey_status errand_survey(void *user, buffer *order, buffer *result, covey_error *error)
{
    outing self = {user, SURVEY, .gathered = result};
    if (!self.data->helpers)
        return COVEY_OK;
    buffer common = {.failed = order->failed};
    describe_table(self.data, &common);
    buffer_put(&common, order->data, order->size, 1);
    return send_out(&self, &common, &(bool){false}, error);
}

covey_status errand_list_hold_out(const training_data *data, buffer *chosen, covey_error *error)
{
    bool has_run = false;
    if (data->helpers) {
        outing self = {data, LIST_HOLD_OUT, .gathered = chosen};
        buffer common = {0};
        describe_design(data, &common);
        TRY(send_out(&self, &common, &has_run, error));
    }
    return has_run ? COVEY_OK
                   : folds_list_hold_out(&data->design, &data->table, data->source, chosen, error);
}

covey_status errand_label(training_data *data, const file *labels, bool *has_run,
                          covey_error *error)
{
    *has_run = false;
    if (!data->helpers)
        return COVEY_OK;
    outing self = {data, LABEL, .labels = labels,
                   .checksums = ARENA_ARRAY(&data->memory, uint32_t, data->table.shard_count)};
    row_sketch *sketch = ARENA_ARRAY(&data->memory, row_sketch, 1);
    if (data->memory.failed)
        return NO_MEMORY(error);
    sketch_begin(&self.sketch);
    buffer common = {0};
    describe_design(data, &common);
    TRY(send_out(&self, &common, has_run, error));
    if (!*has_run)
        return COVEY_OK;
    *sketch = sketch_finish(&self.sketch, data->table.rows);
    data->sketch = sketch;
    data->checksums = prepared_is_imported(&data->table) ? NULL : self.checksums;
    return COVEY_OK;
}
