/* Choices are looked up in a plan, which is drawn up afresh from the ledger as news arrives. */
#include "predictor/schedule/scheduler.h"

#include "predictor/schedule/ledger.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A plan costs time in proportion to the job's size, its tasks and ranks. A small job gets a new
 * one after every event, and a large one after a share of its size. Plans also expire, after a
 * share of the time that has passed or that is left, whichever is less. */
enum { SMALL_JOB = 256, PLANS_PER_LARGE_JOB = 32, PLANS_PER_HORIZON = 16 };
static const double SHORTEST_PLAN_LIFE = 0.05, PLAN_LIFE_PER_ITEM = 1e-5;

/* Speeds and times that differ by less than this factor are not told apart. */
static const double CLEARLY = 1.3;

/* Only a copy this many times slower than a typical rank is replaced ahead of unstarted tasks. */
static const double CRAWLING = 2.5;

enum { BACKUPS_CONSIDERED = 16 };

typedef struct {
    double key;
    size_t item;
} ranked;

/* Sorted by key, so that the most urgent or the fastest is last. */
typedef struct {
    ranked *items;
    size_t count;
} ranking;

typedef struct {
    double faster_capacity; /* the summed speed of the slots of all clearly faster ranks */
    double refused_since;   /* NAN unless it is idle while tasks wait */
} rank_plan;

struct scheduler {
    ledger book;
    ranking answering; /* ranks, by speed */
    ranking waiting;   /* tasks that need a start, by length */
    ranking lagging;   /* tasks that may be worth a backup, by the time that they have left */
    rank_plan *ranks;
    double capacity, fastest, typical;
    double work_left, seconds_left; /* when the plan was made */
    double made, expires;
    size_t events; /* since then */
};

static void enlist(ranking *list, size_t item, double key)
{
    list->items[list->count++] = (ranked){key, item};
}

static int by_key(const void *left, const void *right)
{
    const ranked *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->item < b->item) - (a->item > b->item);
}

static void sort(ranking *list)
{
    qsort(list->items, list->count, sizeof *list->items, by_key);
}

static size_t count_up_to(const ranking *list, double key)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (list->items[middle].key <= key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t take(ranking *list, size_t position)
{
    ranked *taken = &list->items[position];
    size_t item = taken->item;
    memmove(taken, taken + 1, (--list->count - position) * sizeof *taken);
    return item;
}

static double capacity_of(const scheduler *self, ranked rank)
{
    return rank.key * (double)self->book.ranks[rank.item].slots;
}

/* Half of the work gets done at this speed or faster. */
static double typical_speed(const scheduler *self)
{
    double slower_capacity = 0;
    for (size_t i = 0; i < self->answering.count; i++) {
        slower_capacity += capacity_of(self, self->answering.items[i]);
        if (2 * slower_capacity > self->capacity)
            return self->answering.items[i].key;
    }
    return 0;
}

static void survey_ranks(scheduler *self)
{
    ranking *list = &self->answering;
    list->count = 0;
    for (size_t rank = 0; rank < self->book.rules.ranks; rank++)
        if (self->book.ranks[rank].slots > 0 && !self->book.ranks[rank].silent)
            enlist(list, rank, ledger_speed(&self->book, (int)rank));
    sort(list);

    double faster_capacity = 0;
    self->capacity = 0;
    for (size_t i = list->count, faster = list->count; i-- > 0;) {
        while (list->items[faster - 1].key > CLEARLY * list->items[i].key)
            faster_capacity += capacity_of(self, list->items[--faster]);
        self->ranks[list->items[i].item].faster_capacity = faster_capacity;
        self->capacity += capacity_of(self, list->items[i]);
    }
    self->fastest = list->count ? list->items[list->count - 1].key : 0;
    self->typical = typical_speed(self);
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

/* Waiting for an idle rank would start such a task last, however long it is. */
static bool needs_new_start(const scheduler *self, size_t task, const task_outlook *outlook)
{
    if (!outlook->running)
        return true;
    double afresh = ledger_seconds(&self->book, task) / self->typical;
    return !self->book.rules.fifo && CRAWLING * outlook->speed < self->typical &&
           outlook->seconds > fmax(horizon(self), CLEARLY * afresh);
}

static void place_task(scheduler *self, size_t task, double now)
{
    task_outlook outlook = ledger_outlook(&self->book, task, now);
    double seconds = ledger_seconds(&self->book, task), at_best = seconds / self->fastest;
    if (needs_new_start(self, task, &outlook)) {
        enlist(&self->waiting, task, self->book.rules.fifo ? 0 : seconds);
        self->seconds_left = fmax(self->seconds_left, at_best);
        return;
    }
    if (!self->book.rules.fifo && (outlook.overdue || outlook.seconds > CLEARLY * at_best))
        enlist(&self->lagging, task, outlook.seconds);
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
    self->waiting.count = self->lagging.count = 0;
    for (size_t task = 0; task < self->book.rules.task_count; task++)
        if (!self->book.tasks[task].finished)
            place_task(self, task, now);
    sort(&self->waiting);
    sort(&self->lagging);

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

/* How many of the waiting tasks, from the shortest, the rank would finish no later than faster
 * ranks would without it. Its time spent idle counts too, so that it never waits for ever on ranks
 * that only seem faster. */
static size_t count_affordable(const scheduler *self, int rank, double now)
{
    const ranking *list = &self->waiting;
    const rank_plan *plan = &self->ranks[rank];
    if (self->book.rules.fifo || plan->faster_capacity == 0 || list->count == 0)
        return list->count;
    double speed = ledger_speed(&self->book, rank);
    double others_end = self->work_left / plan->faster_capacity - (now - self->made);
    double longest_ends = list->items[list->count - 1].key / self->fastest;
    size_t count = count_up_to(list, speed * fmax(others_end, longest_ends));
    if (count > 0)
        return count;
    double shortest = list->items[0].key, idle = fmax(now - plan->refused_since, 0);
    return shortest / speed <= fmax(others_end + shortest / self->fastest, idle) ? 1 : 0;
}

static bool is_worth_starting(const scheduler *self, size_t task, int rank, double now)
{
    const ledger *book = &self->book;
    if (book->tasks[task].finished || ledger_runs_on(book, task, rank))
        return false;
    task_outlook outlook = ledger_outlook(book, task, now);
    if (outlook.seconds > CLEARLY * ledger_seconds_on(book, task, rank))
        return true;
    return outlook.overdue && CLEARLY * ledger_speed(book, rank) > outlook.speed;
}

/* The last of the positions from `first` up to `end` that is worth starting on the rank. */
static size_t take_last_worthwhile(scheduler *self, ranking *list, size_t first, size_t end,
                                   int rank, double now)
{
    for (size_t position = end; position-- > first;)
        if (is_worth_starting(self, list->items[position].item, rank, now))
            return take(list, position);
    return NOTHING_TO_RUN;
}

static size_t next(void *state, int rank, double now)
{
    scheduler *self = state;
    keep_plan_current(self, now);
    size_t affordable = count_affordable(self, rank, now), lagging = self->lagging.count;
    size_t task = take_last_worthwhile(self, &self->waiting, 0, affordable, rank, now);
    if (task == NOTHING_TO_RUN)
        task = take_last_worthwhile(self, &self->lagging,
                                    lagging - size_min(lagging, BACKUPS_CONSIDERED), lagging, rank,
                                    now);
    bool refused = task == NOTHING_TO_RUN && self->waiting.count > 0;
    self->ranks[rank].refused_since = refused ? fmin(self->ranks[rank].refused_since, now) : NAN;
    if (task != NOTHING_TO_RUN)
        ledger_start(&self->book, task, rank, now);
    return task;
}

static void hear(void *state, const pool_news *news)
{
    scheduler *self = state;
    ledger_hear(&self->book, news);
    self->events += news->kind != NEWS_PROGRESS;
    bool crew_changed = news->kind != NEWS_PROGRESS && news->kind != NEWS_FINISHED;
    if (crew_changed && 2 * self->events > self->answering.count)
        self->expires = news->now;
    keep_plan_current(self, news->now);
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
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t rank = 0; rank < rules.ranks; rank++)
        fresh.ranks[rank].refused_since = NAN;
    draw_up_plan(*made, 0);
    return COVEY_OK;
}

pool_policy scheduler_policy(scheduler *self)
{
    return (pool_policy){.next = next, .hear = hear, .self = self};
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
    return ledger_speed(&self->book, rank);
}
