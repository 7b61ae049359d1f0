/* Choices are looked up in a plan, which is drawn up afresh from the ledger as news arrives. */
#include "predictor/schedule/scheduler.h"

#include "predictor/schedule/placement.h"
#include "src/base/sizes.h"

#include <math.h>

/* A plan costs time in proportion to the job's size, its tasks and ranks. A small job gets a new
 * one after every event, and a large one after a share of its size. Plans also expire, after a
 * share of the time that has passed or that is left, whichever is less. */
enum { SMALL_JOB = 256, PLANS_PER_LARGE_JOB = 32, PLANS_PER_HORIZON = 16 };
static const double SHORTEST_PLAN_LIFE = 0.05, PLAN_LIFE_PER_ITEM = 1e-5;

/* Speeds and times that differ by less than this factor are not told apart. */
static const double CLEARLY = 1.3;

enum { BACKUPS_CONSIDERED = 16 };

/* Locality gives way to a task that lasts this share of the time left, or all of it if the threads
 * on its shard will get through that shard in time. A task nearly as long then serves as well. */
static const double URGENT_SHARE = 0.5, NEARLY = 0.9;

typedef struct {
    double faster_capacity; /* the summed speed of the slots of all clearly faster ranks */
    double refused_since;   /* NAN unless it is idle while tasks wait */
} rank_plan;

struct scheduler {
    ledger book;
    ranking answering; /* ranks, by speed */
    ranking waiting;   /* tasks that need a start, by length */
    ranking lagging;   /* tasks that may be worth a backup, by the time that they have left */
    placement *places;
    rank_plan *ranks;
    double capacity, fastest;
    double work_left, seconds_left; /* when the plan was made */
    double made, expires;
    size_t events; /* since then */
};

static double capacity_of(const scheduler *self, ranked rank)
{
    return rank.key * (double)self->book.ranks[rank.item].slots;
}

static void survey_ranks(scheduler *self)
{
    ranking *list = &self->answering;
    ranking_clear(list);
    for (size_t rank = 0; rank < self->book.rules.ranks; rank++)
        if (self->book.ranks[rank].slots > 0 && !pace_is_silent(self->book.paces, (int)rank))
            ranking_add(list, rank, pace_speed(self->book.paces, (int)rank));
    ranking_sort(list);

    double faster_capacity = 0;
    self->capacity = 0;
    for (size_t i = list->end, faster = list->end; i-- > 0;) {
        while (list->items[faster - 1].key > CLEARLY * list->items[i].key)
            faster_capacity += capacity_of(self, list->items[--faster]);
        self->ranks[list->items[i].item].faster_capacity = faster_capacity;
        self->capacity += capacity_of(self, list->items[i]);
    }
    self->fastest = list->end ? list->items[list->end - 1].key : 0;
}

static double sum_work_left(const ledger *book, double now)
{
    double work = 0;
    for (size_t task = 0; task < book->rules.task_count; task++)
        if (!book->tasks[task].finished)
            work += ledger_outlook(book, task, now).work;
    return work;
}

/* The time that the work left would take if it could be split at will. */
static double horizon(const scheduler *self)
{
    return self->work_left > 0 ? self->work_left / self->capacity : 0;
}

/* A slow copy is replaced ahead of unstarted tasks: waiting for an idle rank would start its task
 * last, however long it is. */
static bool needs_new_start(const scheduler *self, size_t task, const task_outlook *outlook)
{
    if (!outlook->running)
        return true;
    double afresh = pace_expected_seconds(self->book.paces, ledger_seconds(&self->book, task));
    return !self->book.rules.fifo && pace_is_slow(self->book.paces, outlook->speed) &&
           outlook->seconds > fmax(horizon(self), CLEARLY * afresh);
}

static void place_task(scheduler *self, size_t task, double now)
{
    task_outlook outlook = ledger_outlook(&self->book, task, now);
    double seconds = ledger_seconds(&self->book, task), at_best = seconds / self->fastest;
    if (needs_new_start(self, task, &outlook)) {
        ranking_add(&self->waiting, task, self->book.rules.fifo ? 0 : seconds);
        self->seconds_left = fmax(self->seconds_left, at_best);
        return;
    }
    if (!self->book.rules.fifo && (outlook.overdue || outlook.seconds > CLEARLY * at_best))
        ranking_add(&self->lagging, task, outlook.seconds);
    self->seconds_left = fmax(self->seconds_left, outlook.seconds);
}

static size_t job_size(const scheduler *self)
{
    return self->book.rules.task_count + self->book.rules.ranks;
}

static void draw_up_plan(scheduler *self, double now)
{
    ledger_learn(&self->book);
    survey_ranks(self);
    self->work_left = sum_work_left(&self->book, now);
    self->seconds_left = horizon(self);
    ranking_clear(&self->waiting);
    ranking_clear(&self->lagging);
    for (size_t task = 0; task < self->book.rules.task_count; task++)
        if (!self->book.tasks[task].finished)
            place_task(self, task, now);
    ranking_sort(&self->waiting);
    ranking_sort(&self->lagging);
    placement_survey(self->places);

    double life = SHORTEST_PLAN_LIFE + PLAN_LIFE_PER_ITEM * (double)job_size(self);
    self->made = now;
    self->expires = now + fmax(life, fmin(horizon(self), now) / PLANS_PER_HORIZON);
    self->events = 0;
}

static void keep_plan_current(scheduler *self, double now)
{
    size_t size = job_size(self);
    if (now >= self->expires || self->events > (size > SMALL_JOB ? size / PLANS_PER_LARGE_JOB : 0))
        draw_up_plan(self, now);
}

/* The end of the waiting tasks, from the shortest, that the rank would finish no later than faster
 * ranks would without it. Its time spent idle counts too, so that it never waits for ever on ranks
 * that only seem faster. */
static size_t end_of_affordable(const scheduler *self, int rank, double now)
{
    const ranking *list = &self->waiting;
    const rank_plan *plan = &self->ranks[rank];
    if (self->book.rules.fifo || plan->faster_capacity == 0 || list->end == 0)
        return list->end;
    double speed = pace_speed(self->book.paces, rank);
    double others_end = self->work_left / plan->faster_capacity - (now - self->made);
    double longest_ends = list->items[list->end - 1].key / self->fastest;
    size_t end = ranking_end_of(list, speed * fmax(others_end, longest_ends));
    if (end > list->first)
        return end;
    double shortest = list->items[list->first].key, idle = fmax(now - plan->refused_since, 0);
    return shortest / speed <= fmax(others_end + shortest / self->fastest, idle) ? list->first + 1
                                                                                 : 0;
}

static bool is_worth_starting(const scheduler *self, size_t task, int rank, double now)
{
    const ledger *book = &self->book;
    if (task == TAKEN || book->tasks[task].finished || ledger_runs_on(book, task, rank))
        return false;
    task_outlook outlook = ledger_outlook(book, task, now);
    if (outlook.seconds > CLEARLY * ledger_seconds_on(book, task, rank))
        return true;
    return outlook.overdue && CLEARLY * pace_speed(book->paces, rank) > outlook.speed;
}

/* The last position before `end` that is worth starting on the rank, out of `tries` at most. */
static size_t last_worthwhile(const scheduler *self, const ranking *list, size_t end, size_t tries,
                              int rank, double now)
{
    for (size_t position = end; tries > 0 && position-- > list->first;) {
        size_t task = list->items[position].item;
        if (is_worth_starting(self, task, rank, now))
            return position;
        tries -= task != TAKEN;
    }
    return NO_POSITION;
}

/* How short a task the rank may start in place of the longest, for the sake of its shard. */
static double shortest_substitute(const scheduler *self, ranked longest, double now)
{
    double work_per_thread =
        (horizon(self) - (now - self->made)) * pace_typical_speed(self->book.paces);
    double backlog = placement_backlog(self->places, self->book.rules.tasks[longest.item].shard);
    double share = backlog <= work_per_thread ? 1 : URGENT_SHARE;
    return longest.key >= share * work_per_thread ? NEARLY * longest.key : 0;
}

/* The position to start in place of `longest`: the longest task of the best shard that has one. */
static size_t prefer_nearby(scheduler *self, size_t longest, int rank, double now)
{
    const ranked *items = self->waiting.items;
    double shortest = shortest_substitute(self, items[longest], now);
    shard_choices choices = placement_choices(self->places, rank);
    size_t its_shard = self->book.rules.tasks[items[longest].item].shard;
    for (size_t i = 0; i < choices.count && choices.shards[i] != its_shard; i++)
        for (size_t position = placement_longest(self->places, choices.shards[i]);
             position != NO_POSITION && items[position].key >= shortest;
             position = placement_shorter(self->places, position))
            if (position <= longest && is_worth_starting(self, items[position].item, rank, now))
                return position;
    return longest;
}

static size_t take_waiting(scheduler *self, int rank, double now)
{
    size_t end = end_of_affordable(self, rank, now);
    size_t position = last_worthwhile(self, &self->waiting, end, SIZE_MAX, rank, now);
    if (position == NO_POSITION)
        return NOTHING_TO_RUN;
    if (!self->book.rules.fifo)
        position = prefer_nearby(self, position, rank, now);
    ranked chosen = self->waiting.items[position];
    placement_start(self->places, chosen.item, rank, chosen.key);
    return ranking_take(&self->waiting, position);
}

static size_t take_lagging(scheduler *self, int rank, double now)
{
    ranking *list = &self->lagging;
    size_t position = last_worthwhile(self, list, list->end, BACKUPS_CONSIDERED, rank, now);
    if (position == NO_POSITION)
        return NOTHING_TO_RUN;
    placement_start(self->places, list->items[position].item, rank, 0);
    return ranking_take(list, position);
}

static size_t next(void *state, int rank, double now)
{
    scheduler *self = state;
    keep_plan_current(self, now);
    size_t task = take_waiting(self, rank, now);
    if (task == NOTHING_TO_RUN)
        task = take_lagging(self, rank, now);
    bool refused = task == NOTHING_TO_RUN && self->waiting.end > 0;
    self->ranks[rank].refused_since = refused ? fmin(self->ranks[rank].refused_since, now) : NAN;
    if (task != NOTHING_TO_RUN)
        ledger_start(&self->book, task, rank, now);
    return task;
}

static void hear(void *state, const pool_news *news)
{
    scheduler *self = state;
    ledger_hear(&self->book, news);
    placement_hear(self->places, news);
    self->events += news->kind != NEWS_PROGRESS;
    bool workers_changed = news->kind != NEWS_PROGRESS && news->kind != NEWS_FINISHED;
    if (workers_changed && 2 * self->events > self->answering.end)
        self->expires = news->now;
    keep_plan_current(self, news->now);
}

static shard_hint hint(void *state, int rank)
{
    scheduler *self = state;
    return self->book.rules.fifo ? (shard_hint){0} : placement_hint(self->places, rank);
}

covey_status scheduler_create(schedule_rules rules, arena *memory, scheduler **made,
                              covey_error *error)
{
    scheduler fresh = {.book = ledger_create(rules, memory),
                       .answering.items = ARENA_ARRAY(memory, ranked, rules.ranks),
                       .waiting.items = ARENA_ARRAY(memory, ranked, rules.task_count),
                       .lagging.items = ARENA_ARRAY(memory, ranked, rules.task_count),
                       .ranks = ARENA_ARRAY(memory, rank_plan, rules.ranks)};
    *made = arena_copy(memory, &fresh, 1, sizeof fresh);
    if (!*made)
        return NO_MEMORY(error);
    (*made)->places = placement_create(&rules, &(*made)->waiting, fresh.book.paces, memory);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t rank = 0; rank < rules.ranks; rank++)
        fresh.ranks[rank].refused_since = NAN;
    draw_up_plan(*made, 0);
    return COVEY_OK;
}

pool_policy scheduler_policy(scheduler *self)
{
    return (pool_policy){
        .next = next, .hear = hear, .self = self, .hint = hint, .speeds = self->book.paces};
}

double scheduler_task_seconds(const scheduler *self, size_t task)
{
    return ledger_seconds(&self->book, task);
}

double scheduler_seconds_left(const scheduler *self, double now)
{
    return fmax(self->seconds_left - (now - self->made), 0);
}

double scheduler_rank_speed(const scheduler *self, int rank)
{
    return pace_speed(self->book.paces, rank);
}
