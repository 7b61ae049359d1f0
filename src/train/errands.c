#include "src/train/errands.h"

#include "ensembles/design_make.h"
#include "src/base/memory_limit.h"
#include "src/table/read/footprint.h"
#include "src/train/label_file.h"

/* Of the costliest errand, which deals rows into folds. */
static const double ROW_SECONDS = 5e-7, CELL_SECONDS = 5e-9;
enum { ROW_BYTES = 48 };

typedef enum { SURVEY, LIST_HOLD_OUT, LABEL, SKETCH, CHECKSUM } errand_kind;

/* An order. All have in common the table's path and stamp, its name, and what their kind needs. */
typedef struct {
    uint64_t kind, shard;
} errand;

static covey_status run_on_design(const shared_task *task, errand asked, labelling *rows,
                                  covey_error *error)
{
    if (asked.kind == LIST_HOLD_OUT)
        return folds_list_shard_hold_out(rows->design, rows->table, asked.shard, rows->source,
                                         task->result, error);
    if (asked.kind == LABEL)
        return label_file_write_part(rows, asked.shard, error);
    if (asked.kind == SKETCH) {
        row_sketch sketch = {.rows = rows->table->rows};
        TRY(sketch_rows(rows->design, rows->table, 0, &sketch, error));
        buffer_put(task->result, &sketch, 1, sizeof sketch);
        return COVEY_OK;
    }
    uint32_t checksum;
    TRY(layout_shard_checksum(&rows->table->layout, &rows->table->opened, asked.shard, &checksum,
                              error));
    buffer_put_u32(task->result, checksum);
    return COVEY_OK;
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
        return design_survey(table, rows.source, common, task->result, error);
    rows.is_sampled = cursor_u64(&common);
    rows.folds_wanted = cursor_u64(&common);
    TRY(design_read(design, table, &common, error));
    return run_on_design(task, asked, &rows, error);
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
    buffer errands;
    const file *labels;
    buffer *gathered; /* the results of SURVEY and LIST_HOLD_OUT */
    row_sketch *sketch;
    uint32_t *checksums;
} outing;

static void add_errands(outing *self, errand_kind kind, size_t count)
{
    for (size_t shard = 0; shard < count; shard++)
        buffer_put(&self->errands, &(errand){kind, shard}, 1, sizeof(errand));
}

static void order_errand(void *user, size_t task, buffer *order)
{
    buffer_put(order, BUFFER_ITEMS(&((const outing *)user)->errands, errand) + task, 1,
               sizeof(errand));
}

static covey_status take_errand(void *user, size_t task, cursor result, covey_error *error)
{
    outing *self = user;
    errand done = BUFFER_ITEMS(&self->errands, errand)[task];
    if (done.kind == LABEL)
        return pass_write_edges(self->labels, result, error);
    if (done.kind == SKETCH)
        cursor_copy(&result, self->sketch, sizeof *self->sketch);
    else if (done.kind == CHECKSUM)
        self->checksums[done.shard] = cursor_u32(&result);
    else
        buffer_put(self->gathered, result.next, result.left, 1);
    return self->gathered ? buffer_status(self->gathered, error) : COVEY_OK;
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

/* Takes `common`, and the list of errands. */
static covey_status send_out(outing *self, buffer *common, bool *has_run, covey_error *error)
{
    const prepared_table *table = &self->data->table;
    size_t rows = prepared_shard_rows(table, 0);
    size_t levels = schema_level_bytes(&table->columns);
    bool deals_all_rows = self->labels && self->data->folds_wanted > 1;
    errand_room room;
    covey_status status = errand_room_make(&room, self->data, error);
    common->failed |= self->errands.failed;
    shared_pass pass = {
        .run = errand_run,
        .count = BUFFER_COUNT(&self->errands, errand),
        .common = buffer_take(common),
        .parked = &room.parked,
        .target = self->labels,
        .target_bytes = table->shard_count * label_record_size(table),
        .owner_bytes = PROCESS_BYTES + levels,
        .task_bytes = levels + (deals_all_rows ? 2 * table->rows : rows) * ROW_BYTES,
        .usual_seconds = (double)rows * (ROW_SECONDS + CELL_SECONDS * (double)table->columns.count),
        .order = order_errand,
        .take = take_errand,
        .user = self};
    if (status == COVEY_OK)
        status = pass_offer(self->data->helpers, &pass, has_run, error);
    buffer_release(&pass.common);
    buffer_release(&self->errands);
    errand_room_release(&room);
    return status;
}

covey_status errand_survey(void *user, buffer *order, buffer *result, covey_error *error)
{
    outing self = {user, .gathered = result};
    if (!self.data->helpers)
        return COVEY_OK;
    buffer common = {.failed = order->failed};
    describe_table(self.data, &common);
    buffer_put(&common, order->data, order->size, 1);
    add_errands(&self, SURVEY, 1);
    return send_out(&self, &common, &(bool){false}, error);
}

covey_status errand_list_hold_out(const training_data *data, buffer *chosen, covey_error *error)
{
    bool has_run = false;
    if (data->helpers) {
        outing self = {data, .gathered = chosen};
        buffer common = {0};
        describe_design(data, &common);
        add_errands(&self, LIST_HOLD_OUT, data->table.shard_count);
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
    size_t unchecked = prepared_is_imported(&data->table) ? 0 : data->table.shard_count;
    outing self = {data, .labels = labels, .sketch = ARENA_ARRAY(&data->memory, row_sketch, 1),
                   .checksums = ARENA_ARRAY(&data->memory, uint32_t, unchecked)};
    if (data->memory.failed)
        return NO_MEMORY(error);
    buffer common = {0};
    describe_design(data, &common);
    add_errands(&self, SKETCH, 1);
    add_errands(&self, LABEL, label_file_parts(&data->table, data->folds_wanted));
    add_errands(&self, CHECKSUM, unchecked);
    TRY(send_out(&self, &common, has_run, error));
    data->sketch = *has_run ? self.sketch : NULL;
    data->checksums = *has_run && unchecked > 0 ? self.checksums : NULL;
    return COVEY_OK;
}
