#include "src/train/stacking.h"

#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/train/assemble.h"
#include "src/train/training_input.h"

/* A stacker that is cut short seldom earns a weight, so their forecast must fit with this margin.
 */
static const double TIME_MARGIN = 1.5;

typedef struct {
    arena memory;
    buffer setup;
    member_list stackers;
} second_level;

static covey_status make_table(training_data *data, cursor setup, stacked_table *table,
                               covey_error *error)
{
    training_shard shard;
    training_data_vacate(data);
    TRY(training_data_borrow_shard(data, 0, &shard, error));
    const problem *posed = &data->design.posed;
    size_t feeders = cursor_u64(&setup);
    const float *outputs =
        cursor_take(&setup, feeders * shard.labels.rows * posed->goal.width, sizeof *outputs);
    if (!cursor_finished(&setup))
        return FAIL(error, COVEY_FAILED,
                    "the members' outputs do not fit the table. Did it change during the job?");
    TRY(stacked_table_make(table, posed, &shard.rows, outputs, feeders, error));
    training_data_drop_pages(data);
    return COVEY_OK;
}

static covey_status set_up(void *state, cursor setup, buffer *reply, covey_error *error)
{
    stacking_rank *self = state;
    buffer_put(reply, self->probe, 1, sizeof *self->probe);
    return self->is_root ? COVEY_OK : make_table(self->data, setup, &self->table, error);
}

static covey_status fit_stacker(void *state, const task_call *call, covey_error *error)
{
    const stacking_rank *self = state;
    return fit_task_run(self->data, &self->table, call, error);
}

const stage_kind stacking_stage = {"stack", set_up, fit_stacker, NULL};

/* Marks the heaviest members, and returns their number. */
static size_t choose_feeders(member_list *list, size_t room)
{
    for (size_t count = 0; count < room; count++) {
        listed_member *heaviest = NULL;
        for (listed_member *each = list->members; each < list->members + list->member_count; each++)
            if (!each->feeds && each->weight > (heaviest ? heaviest->weight : 0))
                heaviest = each;
        if (!heaviest)
            return count;
        heaviest->feeds = true;
    }
    return room;
}

static covey_status write_setup(const fitting *first, size_t room, second_level *level,
                                covey_error *error)
{
    member_list *list = first->list;
    size_t width = first->data->design.posed.goal.width;
    buffer_put_u64(&level->setup, choose_feeders(list, room));
    for (size_t i = 0; i < list->member_count; i++) {
        if (!list->members[i].feeds)
            continue;
        const float *outputs;
        TRY(assemble_out_of_fold(first->data, list, &list->members[i], &level->memory, &outputs,
                                 error));
        buffer_put(&level->setup, outputs, first->data->table.rows * width, sizeof *outputs);
    }
    return buffer_status(&level->setup, error);
}

static covey_status add_stackers(const fitting *first, stacked_table *table, second_level *level,
                                 covey_error *error)
{
    member_list *list = &level->stackers;
    preset wanted;
    preset_shape shape = {&table->posed, first->data->design.rows, 1};
    TRY(preset_stackers(&shape, &table->memory, &wanted, error));
    *list = (member_list){.stacked = &table->posed, .batch = UINT32_MAX};
    TRY(member_list_make(list, first->data, &wanted, error));
    return fit_forecast_estimate(first->forecast, list, first->data, error);
}

static bool has_time_for(const fitting *first, const member_list *stackers)
{
    double slots = time_budget_slots(first->job), work = 0, longest = 0;
    for (size_t i = 0; i < stackers->fit_count; i++) {
        work += stackers->fits[i].predicted_seconds;
        longest = fmax(longest, stackers->fits[i].predicted_seconds);
    }
    double left = first->budget.deadline - lead_now(first->job);
    return TIME_MARGIN * fmax(work / slots, longest) < left;
}

static covey_status go_without(const fitting *first, const char *reason)
{
    listener_note(first->job->audience, "nothing is stacked, since %s", reason);
    return COVEY_OK;
}

static covey_status fit_level(const fitting *first, stacked_table *table, second_level *level,
                              covey_error *error)
{
    static const char no_time[] = "--time-limit leaves no time for it";
    job_lead *job = first->job;
    if (!member_list_has_folds(first->list))
        return go_without(first, "that needs folds");
    if (design_has_directions(&first->data->design) ||
        first->data->design.target.quantile_count > 0)
        return go_without(first, "stackers would not keep to --monotone or --quantiles");
    if (first->data->table.shard_count > 1)
        return go_without(first, "the table has several shards");
    size_t room = stacked_table_room(&first->data->design.posed, first->data->table.rows);
    if (room == 0)
        return go_without(first, "the table has too many cells or classes");
    if (lead_now(job) > first->budget.deadline)
        return go_without(first, no_time);

    TRY(write_setup(first, room, level, error));
    TRY(make_table(first->data, cursor_over(&level->setup), table, error));
    TRY(add_stackers(first, table, level, error));
    if (!has_time_for(first, &level->stackers))
        return go_without(first, no_time);

    TRY(coordinator_set_up(&job->root, &stacking_stage, &level->setup, error));
    fitting second = {job,  first->data,   &level->stackers, first->forecast,
                      NULL, first->budget, &stacking_stage};
    TRY(fitting_run(&second, "stacking", error));
    return member_list_join(first->list, &level->stackers, error);
}

covey_status stacking_run(const fitting *first, stacked_table *table, covey_error *error)
{
    if (!stacking_is_wanted(first->job->options))
        return COVEY_OK;
    second_level level = {0};
    covey_status status = fit_level(first, table, &level, error);
    member_list_release(&level.stackers);
    buffer_release(&level.setup);
    arena_release(&level.memory);
    return status;
}
