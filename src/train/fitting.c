#include "src/train/fitting.h"

#include "predictor/schedule/scheduler.h"
#include "src/base/sizes.h"
#include "src/runtime/pool.h"
#include "src/train/distributed/distributed.h"
#include "src/train/stage_record.h"

#include <math.h>
#include <string.h>

/* A fit that got less of a core than this tells more about the node than about the learner. */
static const double UNDISTURBED_SHARE = 0.9;

typedef struct {
    fitting work;
    const char *activity;
    size_t *pending; /* the fit behind each of the pool's tasks */
    uint32_t first_family;
    scheduler *planner;
    double predicted_total, predicted_done;
    const listed_fit *distributed_fit; /* the one under way */
} fitting_state;

static speed_probe probe_in(cursor reply)
{
    speed_probe probe;
    cursor_copy(&reply, &probe, sizeof probe);
    return probe;
}

static double probed_speed(void *user, int rank, cursor reply, size_t kind)
{
    (void)user;
    (void)rank;
    speed_probe probe = probe_in(reply);
    return probe_speed(&probe, learner_kind_at(kind));
}

static void show_progress(const fitting_state *self, double under_way)
{
    listener_progress(self->work.job->audience, self->activity,
                      (self->predicted_done + under_way) / fmax(self->predicted_total, 1e-9));
}

/* A fit that was cut short stays out of the journal: a resumed job may have more time. */
static covey_status accept_fit(fitting_state *self, size_t index, buffer *result,
                               const span *timing, covey_error *error)
{
    listed_fit *fit = &self->work.list->fits[index];
    fit->rank = (int)timing->rank;
    fit->seconds = timing->end - timing->start;
    TRY(destination_check_mapped(&self->work.job->files, error)); /* before it is journalled */
    TRY(member_list_accept(self->work.list, index, result, error));
    if (!fit->outcome.cut_short)
        fit_journal_append(self->work.journal, fit);
    TRY(member_list_settle(self->work.list, index, error));
    self->predicted_done += fit->estimate.seconds;
    show_progress(self, 0);
    return COVEY_OK;
}

static void order_task(void *user, size_t task, buffer *order)
{
    const fitting_state *self = user;
    const listed_fit *fit = &self->work.list->fits[self->pending[task]];
    fit_order_write(&fit->order, order);
    double now = lead_now(self->work.job), left = self->work.budget.pooled_deadline - now;
    if (isinf(left))
        return;
    double speed = scheduler_rank_speed(self->planner, ROOT);
    double predicted = scheduler_task_seconds(self->planner, task) / (speed > 0 ? speed : 1);
    double needed = scheduler_seconds_left(self->planner, now);
    double tasks_per_rank =
        (double)self->work.list->pooled_fit_count / self->work.job->root.context->size;
    buffer_put_f64(order,
                   fmax(time_budget_allowance(predicted, needed, left, tasks_per_rank),
                        time_budget_least_allowance(fit->predicted_seconds, tasks_per_rank)));
}

static uint32_t family_of(const fitting_state *self, const listed_fit *fit)
{
    return self->first_family + (uint32_t)fit->estimate.family;
}

/* The unit of work is the learner's nominal second, which evens out shards of unequal size. */
static task_label label_task(void *user, size_t task)
{
    const fitting_state *self = user;
    const listed_fit *fit = &self->work.list->fits[self->pending[task]];
    fit_cost cost = member_list_cost(self->work.list, fit);
    return (task_label){.family = family_of(self, fit),
                        .step_work = cost.round_seconds / fmax(cost.round_steps, 1),
                        .predicted_seconds = fit->predicted_seconds};
}

static covey_status accept_task(void *user, size_t task, buffer *result, const span *timing,
                                covey_error *error)
{
    fitting_state *self = user;
    const fitting *work = &self->work;
    const listed_fit *fit = &work->list->fits[self->pending[task]];
    TRY(accept_fit(self, self->pending[task], result, timing, error));
    if (!fit->outcome.cut_short && !work->list->stacked && timing->threads == 1 &&
        !fit->shape.streamed_rows && timing->cpu_seconds >= UNDISTURBED_SHARE * fit->seconds) {
        speed_probe probe = probe_in(cursor_over(&work->job->root.workers[fit->rank].reply));
        fit_forecast_observe(work->forecast, work->list, fit, &probe);
    }
    return COVEY_OK;
}

static covey_status record_tasks(const fitting_state *self, size_t count, covey_error *error)
{
    const member_list *list = self->work.list;
    for (size_t task = 0; task < count; task++) {
        const listed_fit *fit = &list->fits[self->pending[task]];
        TRY(stage_record_family(self->work.job, family_of(self, fit), &list->members[fit->member],
                                error));
        TRY(stage_record_task(self->work.job, fit, error));
    }
    return COVEY_OK;
}

static covey_status fit_pooled_members(fitting_state *self, arena *memory, covey_error *error)
{
    const member_list *list = self->work.list;
    job_lead *job = self->work.job;
    task_estimate *estimates = ARENA_ARRAY(memory, task_estimate, list->pooled_fit_count);
    self->pending = ARENA_ARRAY(memory, size_t, list->pooled_fit_count);
    if (memory->failed)
        return NO_MEMORY(error);
    size_t count = 0, families = 0;
    for (size_t i = 0; i < list->pooled_fit_count; i++) {
        if (listed_fit_is_finished(&list->fits[i]))
            continue;
        estimates[count] = list->fits[i].estimate;
        families = size_max(families, estimates[count].family + 1);
        self->pending[count++] = i;
    }
    self->first_family = coordinator_new_families(&job->root, families);
    TRY(record_tasks(self, count, error));
    const char *schedule = job->options->schedule;
    schedule_rules rules = {.tasks = estimates,
                            .task_count = count,
                            .ranks = (size_t)job->root.context->size,
                            .fifo = schedule && strcmp(schedule, "fifo") == 0,
                            .probed_speed = probed_speed};
    TRY(scheduler_create(rules, memory, &self->planner, error));
    pool_plan plan = {.phase = PHASE_FIT,
                      .task_count = count,
                      .policy = scheduler_policy(self->planner),
                      .order = order_task,
                      .label = label_task,
                      .accept = accept_task,
                      .user = self};
    return pool_run(&job->root, &plan, error);
}

static void show_distributed_progress(void *user, double fraction)
{
    const fitting_state *self = user;
    show_progress(self, fraction * self->distributed_fit->estimate.seconds);
}

static covey_status fit_distributed_member(fitting_state *self, distributed_root *lead,
                                           size_t index, covey_error *error)
{
    const fitting *work = &self->work;
    self->distributed_fit = &work->list->fits[index];
    span timing = {.rank = ROOT, .start = lead_now(work->job)};
    double left = work->budget.deadline - timing.start;
    *lead->control = (task_control){0};
    if (!isinf(left))
        lead->control->deadline = clock_now() + left * self->distributed_fit->estimate.seconds /
                                                    (self->predicted_total - self->predicted_done);
    buffer result = {0};
    uint32_t family = work->job->root.families; /* the fit takes those that follow */
    covey_status status = distributed_fit(lead, work->list, index, &result, error);
    timing.end = lead_now(work->job);
    const listed_member *member = &work->list->members[self->distributed_fit->member];
    while (status == COVEY_OK && family < work->job->root.families)
        status = stage_record_family(work->job, ++family, member, error);
    if (status == COVEY_OK)
        status = accept_fit(self, index, &result, &timing, error);
    buffer_release(&result);
    return status;
}

static covey_status fit_distributed_members(fitting_state *self, covey_error *error)
{
    const member_list *list = self->work.list;
    rounds series;
    task_control control;
    distributed_root lead = {.job = self->work.job,
                             .data = self->work.data,
                             .journal = self->work.journal,
                             .series = &series,
                             .progress = show_distributed_progress,
                             .control = &control,
                             .user = self};
    covey_status status = rounds_begin(&series, &self->work.job->root, error);
    for (size_t i = list->pooled_fit_count; status == COVEY_OK && i < list->fit_count; i++)
        if (!listed_fit_is_finished(&list->fits[i]))
            status = fit_distributed_member(self, &lead, i, error);
    rounds_release(&series);
    return status;
}

static void announce(fitting_state *self)
{
    const member_list *list = self->work.list;
    int ranks = self->work.job->root.context->size;
    for (size_t i = 0; i < list->fit_count; i++)
        if (!listed_fit_is_finished(&list->fits[i]))
            self->predicted_total += list->fits[i].estimate.seconds;
    listener_note(self->work.job->audience, "%s %zu member%s in %zu task%s on %d rank%s",
                  self->activity, list->member_count, list->member_count == 1 ? "" : "s",
                  list->fit_count, list->fit_count == 1 ? "" : "s", ranks, ranks == 1 ? "" : "s");
    show_progress(self, 0);
}

static void tell_of_cuts(const fitting *work)
{
    size_t cut = 0;
    for (size_t i = 0; i < work->list->fit_count; i++)
        cut += work->list->fits[i].outcome.cut_short;
    if (cut > 0)
        listener_note(work->job->audience, "--time-limit cut %zu of the %zu tasks short", cut,
                      work->list->fit_count);
}

covey_status fitting_run(const fitting *work, const char *activity, covey_error *error)
{
    fitting_state self = {.work = *work, .activity = activity};
    work->job->caches_shards = true;
    announce(&self);
    TRY(stage_record_begin(work->job, activity, error));
    arena memory = {0};
    covey_status status = fit_pooled_members(&self, &memory, error);
    arena_release(&memory);
    TRY(status);
    TRY(fit_distributed_members(&self, error));
    tell_of_cuts(work);
    return COVEY_OK;
}

covey_status fitting_resume(const fitting *work, covey_error *error)
{
    member_list *list = work->list;
    size_t recalled = 0;
    for (size_t i = 0; i < list->fit_count; i++) {
        buffer result = {0};
        if (!fit_journal_recall(work->journal, &list->fits[i], &result))
            continue;
        TRY(member_list_accept(list, i, &result, error));
        TRY(member_list_settle(list, i, error));
        recalled++;
    }
    if (recalled > 0)
        listener_note(work->job->audience, "resuming: %zu of %zu tasks are done already", recalled,
                      list->fit_count);
    return COVEY_OK;
}

covey_status fitting_run_more(const fitting *first, member_list *more, time_budget budget,
                              const char *activity, covey_error *error)
{
    fitting work = *first;
    work.list = more;
    work.budget = budget;
    more->spill = first->list->spill;
    more->spill_size = first->list->spill_size;
    more->result_room = first->list->result_room;
    TRY(fitting_resume(&work, error));
    TRY(coordinator_set_up(&work.job->root, work.stage, NULL, error));
    TRY(fitting_run(&work, activity, error));
    first->list->spill_size = more->spill_size;
    first->list->result_room = more->result_room;
    return COVEY_OK;
}
