#include "src/train/weighing.h"

#include "src/train/errands.h"

/* What weighing takes, for the sample that it chooses by and for each output beyond. */
static const double MEMBER_SECONDS = 0.1, OUTPUT_SECONDS = 5e-8;

static void scatter_fold(const training_data *data, size_t fold, const float *held_out,
                         float *outputs)
{
    size_t width = data->design.posed.goal.width;
    for (size_t index = 0; index < data->table.shard_count; index++) {
        training_shard shard = training_data_view_shard(data, index);
        for (size_t row = 0; row < shard.labels.rows; row++, outputs += width) {
            if (shard.folds.fold[row] != fold)
                continue;
            memcpy(outputs, held_out, width * sizeof *outputs);
            held_out += width;
        }
    }
}

covey_status assemble_out_of_fold(const training_data *data, const member_list *list,
                                  const listed_member *member, arena *memory, const float **outputs,
                                  covey_error *error)
{
    const listed_fit *fits = &list->fits[member->first_fit];
    if (!member_list_has_folds(list))
        return member_list_read(list, fits, RESULT_OUTPUTS, memory, (const void **)outputs, error);
    float *all = ARENA_ARRAY(memory, float, data->table.rows * data->design.posed.goal.width);
    covey_status status = all ? COVEY_OK : NO_MEMORY(error);
    for (size_t fold = 0; status == COVEY_OK && fold < member->fit_count; fold++) {
        arena passing = {0};
        const void *held_out;
        status = member_list_read(list, &fits[fold], RESULT_OUTPUTS, &passing, &held_out, error);
        if (status == COVEY_OK)
            scatter_fold(data, fits[fold].order.fold, held_out, all);
        arena_release(&passing);
    }
    *outputs = all;
    return status;
}

/* What to weigh for. An order is this, the metric's name, and each fit's stored_outputs. */
typedef struct {
    uint64_t count, fits_each;
    double quantile; /* or 0 */
} contest;

typedef struct {
    spill_extent stored;
    uint64_t fold;
} stored_outputs;

static covey_status combine(const training_data *data, contest asked, const metric_kind *metric,
                            const float **outputs, arena *memory, combination *combined,
                            double *offset, covey_error *error)
{
    labelled_frame truth = data->hold_out;
    if (asked.fits_each > 1)
        TRY(training_data_join_labels(data, memory, &truth, error));
    held_out_predictions held_out = {asked.quantile > 0 ? objective_of_quantile(asked.quantile)
                                                        : data->design.target.goal,
                                     truth.rows.rows,
                                     truth.targets,
                                     truth.weights,
                                     asked.count,
                                     outputs,
                                     metric};
    TRY(combine_members(&held_out, memory, combined, error));
    return asked.quantile > 0
               ? combination_offset(&held_out, combined, held_out.goal.parameter, offset, error)
               : COVEY_OK;
}

static covey_status read_member(const shared_task *task, size_t fits, cursor *order, arena *memory,
                                const float **outputs, covey_error *error)
{
    const training_data *data = task->job;
    const stored_outputs *each = cursor_take(order, fits, sizeof *each);
    size_t size = fits > 1 ? data->table.rows * data->design.posed.goal.width * sizeof(float)
                           : each->stored.size;
    float *all = arena_alloc(memory, size, 1);
    *outputs = all;
    covey_status status = all ? COVEY_OK : NO_MEMORY(error);
    for (size_t i = 0; status == COVEY_OK && i < fits; i++, each++) {
        arena passing = {0};
        float *room = fits > 1 ? arena_alloc(&passing, each->stored.size, 1) : all;
        status = room
                     ? file_read(task->scratch, each->stored.offset, room, each->stored.size, error)
                     : NO_MEMORY(error);
        if (status == COVEY_OK && fits > 1)
            scatter_fold(data, each->fold, room, all);
        arena_release(&passing);
    }
    return status;
}

static covey_status weigh_order(const shared_task *task, arena *memory, covey_error *error)
{
    const training_data *data = task->job;
    cursor order = task->order;
    contest asked;
    cursor_copy(&order, &asked, sizeof asked);
    const metric_kind *metric = metric_named(cursor_string(&order));
    const float **outputs = ARENA_ARRAY(memory, const float *, asked.count);
    if (!outputs)
        return NO_MEMORY(error);
    for (size_t i = 0; i < asked.count; i++)
        TRY(read_member(task, asked.fits_each, &order, memory, &outputs[i], error));
    combination combined;
    double offset = 0;
    TRY(combine(data, asked, metric, outputs, memory, &combined, &offset, error));
    buffer_put(task->result, (double[]){combined.temperature, combined.loss, offset}, 3,
               sizeof(double));
    buffer_put(task->result, combined.weights, asked.count, sizeof(double));
    buffer_put(task->result, combined.losses, asked.count, sizeof(double));
    if (combined.factors)
        buffer_put(task->result, combined.factors, data->design.target.class_count, sizeof(double));
    return COVEY_OK;
}

covey_status weighing_run(const shared_task *task, covey_error *error)
{
    arena memory = {0};
    covey_status status = weigh_order(task, &memory, error);
    arena_release(&memory);
    return status;
}

/* The root's side. */
typedef struct {
    contest asked;
    buffer order;
    arena *memory;
    combination *combined;
    double *offset;
} weighing;

static void order_weighing(void *user, size_t task, buffer *order)
{
    (void)task;
    const buffer *written = &((const weighing *)user)->order;
    buffer_put(order, written->data, written->size, 1);
}

static covey_status take_weights(void *user, size_t task, cursor result, covey_error *error)
{
    (void)task;
    const weighing *self = user;
    size_t count = self->asked.count;
    const double *numbers = arena_copy(self->memory, result.next, result.left, 1);
    if (!numbers)
        return NO_MEMORY(error);
    bool has_factors = result.left > (3 + 2 * count) * sizeof *numbers;
    *self->combined = (combination){numbers + 3, numbers + 3 + count, numbers[0], numbers[1],
                                    has_factors ? numbers + 3 + 2 * count : NULL};
    if (self->asked.quantile > 0)
        *self->offset = numbers[2];
    return COVEY_OK;
}

static covey_status store_outputs(const member_list *list, const listed_fit *fit, spill *parked,
                                  buffer *order, covey_error *error)
{
    arena passing = {0};
    const void *outputs;
    stored_outputs made = {.fold = fit->order.fold};
    covey_status status = member_list_read(list, fit, RESULT_OUTPUTS, &passing, &outputs, error);
    if (status == COVEY_OK)
        status = spill_put(parked, outputs, fit->outcome.parts[RESULT_OUTPUTS].size, &made.stored,
                           error);
    buffer_put(order, &made, 1, sizeof made);
    arena_release(&passing);
    return status;
}

static covey_status send_weighing(weighing *self, const training_data *data,
                                  const member_list *list, listed_member *const *candidates,
                                  errand_room *room, bool *has_run, covey_error *error)
{
    TRY(errand_room_make(room, data, error));
    for (size_t i = 0; i < self->asked.count; i++)
        for (size_t fold = 0; fold < self->asked.fits_each; fold++)
            TRY(store_outputs(list, &list->fits[candidates[i]->first_fit + fold], &room->parked,
                              &self->order, error));
    TRY(buffer_status(&self->order, error));
    shared_pass pass = {.run = weighing_run,
                        .count = 1,
                        .job = (void *)data,
                        .parked = &room->parked,
                        .task_bytes = room->parked.bytes,
                        .usual_seconds =
                            MEMBER_SECONDS * (double)self->asked.count +
                            OUTPUT_SECONDS * (double)room->parked.bytes / sizeof(float),
                        .order = order_weighing,
                        .take = take_weights,
                        .user = self};
    return pass_offer(data->helpers, &pass, has_run, error);
}

covey_status weighing_combine(const training_data *data, const member_list *list,
                              listed_member *const *candidates, size_t count, arena *memory,
                              combination *combined, double *offset, covey_error *error)
{
    const target_encoding *target = &data->design.target;
    size_t output = candidates[0]->output;
    const metric_kind *metric = output == 0 ? target->metric : NULL;
    contest asked = {count, list->members[0].fit_count,
                     output > 0 ? target->quantiles[output - 1] : 0};
    bool has_run = false;
    if (data->helpers && data->helpers_may_weigh) {
        weighing self = {asked, {0}, memory, combined, offset};
        errand_room room;
        buffer_put(&self.order, &asked, 1, sizeof asked);
        buffer_put_string(&self.order, metric ? metric->name : "");
        covey_status status = send_weighing(&self, data, list, candidates, &room, &has_run, error);
        errand_room_release(&room);
        buffer_release(&self.order);
        TRY(status);
    }
    if (has_run)
        return COVEY_OK;
    const float **outputs = ARENA_ARRAY(memory, const float *, count);
    if (!outputs)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        TRY(assemble_out_of_fold(data, list, candidates[i], memory, &outputs[i], error));
    return combine(data, asked, metric, outputs, memory, combined, offset, error);
}
