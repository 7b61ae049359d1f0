#include "predictor/schedule/ledger.h"

#include "src/base/sizes.h"

#include <math.h>

static const double SHORTEST_TASK = 1e-4;

/* A running copy shows its pace once its set-up no longer counts: after this many seconds, and
 * this share of its predicted time. With few steps, it can only show that it is slow. */
static const double SETTLING_SECONDS = 0.4, SETTLING_SHARE = 0.1, FEW_STEPS = 4;

/* Any thread may lose its core for this long, so it is added to a copy's time and to the prediction
 * before they are compared. Otherwise one tiny task could make a healthy rank seem slow. */
static const double TIME_SLICE = 0.01;

/* A task that outlasts its expected steps is thought to need this share more. */
static const double OVERRUN = 0.15;

/* Corrections stretch a task's time, so that a machine that is slow throughout gets no backups.
 * They stop at this factor, or a rank that hangs on the only task would excuse itself for ever. */
static const double MOST_EXCUSED = 6;

ledger ledger_create(schedule_rules rules, arena *memory)
{
    size_t kinds = 1, families = 1;
    for (size_t task = 0; task < rules.task_count; task++) {
        kinds = size_max(kinds, rules.tasks[task].kind + 1);
        families = size_max(families, rules.tasks[task].family + 1);
    }
    /* Most ranks are as fast as their probe says, and a few are far slower: hence a deadband with
     * little inertia. Errors of the time model are small and everywhere: hence the reverse. */
    const effect_prior pace[FACTOR_COUNT] = {[OF_ALL] = {1, 0.05, 0},
                                             [OF_RANK] = {rules.ranks, 0.01, 0.15},
                                             [OF_KIND] = {kinds, 1, 0},
                                             [OF_FAMILY] = {families, 0.5, 0}};
    const effect_prior length[FACTOR_COUNT] = {
        [OF_ALL] = {1, 20, 0}, [OF_KIND] = {kinds, 2, 0}, [OF_FAMILY] = {families, 0.5, 0}};
    return (ledger){
        .rules = rules,
        .kind_count = kinds,
        .tasks = ARENA_ARRAY(memory, task_entry, rules.task_count),
        .ranks = ARENA_ARRAY(memory, rank_entry, rules.ranks),
        .probed = ARENA_ARRAY(memory, double, size_product(rules.ranks, kinds)),
        .paces = pace_create(rules.ranks, memory),
        .pace = effects_create(pace, memory),
        .length = effects_create(length, memory),
        .seen = ARENA_ARRAY(memory, observation, size_product(rules.task_count, COPIES_FOLLOWED))};
}

static size_t copy_count(const task_entry *entry)
{
    return size_min(entry->starts, COPIES_FOLLOWED);
}

static double predicted_seconds(const ledger *book, size_t task)
{
    return fmax(book->rules.tasks[task].seconds, SHORTEST_TASK);
}

static double predicted_steps(const ledger *book, size_t task)
{
    return fmax(book->rules.tasks[task].steps, 1);
}

static double probed_speed(const ledger *book, size_t task, int rank)
{
    return book->probed[(size_t)rank * book->kind_count + book->rules.tasks[task].kind];
}

static double speed_at(const ledger *book, size_t task, int rank)
{
    return probed_speed(book, task, rank) * book->ranks[rank].learned;
}

double ledger_seconds(const ledger *book, size_t task)
{
    return book->tasks[task].steps * book->tasks[task].pace;
}

double ledger_seconds_on(const ledger *book, size_t task, int rank)
{
    return ledger_seconds(book, task) / speed_at(book, task, rank);
}

/* Seconds a step on the copy's rank, or 0 while it is too early to tell. */
static double shown_pace(const ledger *book, size_t task, const task_copy *copy)
{
    if (copy->won)
        return fmax(copy->elapsed, SHORTEST_TASK) / fmax(copy->steps, 1);
    double predicted = predicted_seconds(book, task) / probed_speed(book, task, copy->rank);
    if (copy->elapsed < fmax(SETTLING_SECONDS, SETTLING_SHARE * predicted))
        return 0;
    if (copy->steps >= FEW_STEPS)
        return copy->elapsed / (copy->steps + 0.5);
    double at_least = copy->elapsed / (copy->steps + 1);
    return at_least > 2 * predicted / predicted_steps(book, task) ? at_least : 0;
}

/* Once a task has a backup, only making no step at all is cause for another. */
static bool is_overdue(const ledger *book, size_t task, const task_copy *copy, double age)
{
    if (book->tasks[task].starts > 1 && (copy->steps > 0 || predicted_steps(book, task) == 1))
        return false;
    double excused =
        MOST_EXCUSED * predicted_seconds(book, task) / probed_speed(book, task, copy->rank);
    return pace_is_overdue(fmin(ledger_seconds_on(book, task, copy->rank), excused),
                           age - SETTLING_SECONDS);
}

static task_outlook copy_outlook(const ledger *book, size_t task, const task_copy *copy, double now)
{
    const task_entry *entry = &book->tasks[task];
    if (pace_is_silent(book->paces, copy->rank))
        return (task_outlook){.seconds = INFINITY, .work = ledger_seconds(book, task)};
    double pace = shown_pace(book, task, copy), age = now - copy->started;
    if (pace == 0)
        pace = entry->pace / speed_at(book, task, copy->rank);
    double steps_made = copy->steps + (age - copy->elapsed) / pace;
    double steps_left = fmax(entry->steps - steps_made, OVERRUN * steps_made);
    return (task_outlook){.running = true,
                          .seconds = steps_left * pace,
                          .work = steps_left * entry->pace,
                          .speed = entry->pace / pace,
                          .overdue = is_overdue(book, task, copy, age)};
}

task_outlook ledger_outlook(const ledger *book, size_t task, double now)
{
    const task_entry *entry = &book->tasks[task];
    task_outlook best = {.seconds = INFINITY, .work = ledger_seconds(book, task)};
    for (size_t i = 0; i < copy_count(entry); i++) {
        task_outlook outlook = copy_outlook(book, task, &entry->copies[i], now);
        if (outlook.seconds < best.seconds)
            best = outlook;
    }
    return best;
}

/* COPIES_FOLLOWED if the rank has none. */
static size_t copy_on(const task_entry *entry, int rank)
{
    for (size_t i = 0; i < copy_count(entry); i++)
        if (entry->copies[i].rank == rank)
            return i;
    return COPIES_FOLLOWED;
}

bool ledger_runs_on(const ledger *book, size_t task, int rank)
{
    return copy_on(&book->tasks[task], rank) < COPIES_FOLLOWED;
}

static size_t least_promising_copy(const ledger *book, size_t task, double now)
{
    const task_copy *copies = book->tasks[task].copies;
    size_t worst = 0;
    for (size_t i = 1; i < COPIES_FOLLOWED; i++)
        if (copy_outlook(book, task, &copies[i], now).seconds >
            copy_outlook(book, task, &copies[worst], now).seconds)
            worst = i;
    return worst;
}

void ledger_start(ledger *book, size_t task, int rank, double now)
{
    task_entry *entry = &book->tasks[task];
    size_t place =
        entry->starts < COPIES_FOLLOWED ? entry->starts : least_promising_copy(book, task, now);
    entry->copies[place] = (task_copy){.rank = rank, .started = now};
    entry->starts++;
}

static void admit(ledger *book, const pool_news *news)
{
    const schedule_rules *rules = &book->rules;
    double *speeds = &book->probed[(size_t)news->rank * book->kind_count], log_total = 0;
    for (size_t kind = 0; kind < book->kind_count; kind++) {
        double probed = rules->probed_speed
                            ? rules->probed_speed(rules->user, news->rank, news->reply, kind)
                            : 1;
        speeds[kind] = probed > 0 && isfinite(probed) ? probed : 1;
        log_total += log(speeds[kind]);
    }
    book->ranks[news->rank] = (rank_entry){
        .slots = news->slots, .probed = exp(log_total / (double)book->kind_count), .learned = 1};
    pace_set_speed(book->paces, news->rank, book->ranks[news->rank].probed);
}

static void note_steps(ledger *book, const pool_news *news)
{
    task_entry *entry = &book->tasks[news->task];
    size_t place = copy_on(entry, news->rank);
    entry->finished |= news->kind == NEWS_FINISHED;
    entry->foreseen = news->foreseen_steps > 0 ? (double)news->foreseen_steps : entry->foreseen;
    if (place == COPIES_FOLLOWED)
        return;
    task_copy *copy = &entry->copies[place];
    copy->won = news->kind == NEWS_FINISHED;
    copy->steps = (double)news->steps;
    copy->elapsed = copy->won ? news->seconds : news->now - copy->started;
}

void ledger_hear(ledger *book, const pool_news *news)
{
    if (news->kind == NEWS_JOINED)
        admit(book, news);
    else if (news->kind == NEWS_SILENT || news->kind == NEWS_BACK)
        pace_set_silent(book->paces, news->rank, news->kind == NEWS_SILENT);
    else
        note_steps(book, news);
}

/* These two give a measurement over its prediction, or 0 if the copy has none to offer. */
typedef double copy_ratio(const ledger *book, size_t task, const task_copy *copy);

static double pace_ratio(const ledger *book, size_t task, const task_copy *copy)
{
    double ratio = shown_pace(book, task, copy) * probed_speed(book, task, copy->rank) *
                   predicted_steps(book, task) / predicted_seconds(book, task);
    return ratio > 0 ? (copy->elapsed + TIME_SLICE) / (copy->elapsed / ratio + TIME_SLICE) : 0;
}

/* Short tasks finish first, so leaving out those that overrun would bias the correction. */
static double length_ratio(const ledger *book, size_t task, const task_copy *copy)
{
    if (copy->won)
        return fmax(copy->steps, 1) / predicted_steps(book, task);
    if (book->tasks[task].foreseen > 0 && !book->tasks[task].finished)
        return book->tasks[task].foreseen / predicted_steps(book, task);
    double ratio = copy->steps / predicted_steps(book, task);
    return ratio > 1 && !book->tasks[task].finished ? ratio * (1 + OVERRUN) : 0;
}

static void learn_from(ledger *book, copy_ratio *ratio_of, effects *model)
{
    size_t count = 0;
    for (size_t task = 0; task < book->rules.task_count; task++) {
        const task_estimate *estimate = &book->rules.tasks[task];
        for (size_t i = 0; i < copy_count(&book->tasks[task]); i++) {
            const task_copy *copy = &book->tasks[task].copies[i];
            double ratio = ratio_of(book, task, copy);
            if (ratio > 0)
                book->seen[count++] = (observation){{[OF_RANK] = (size_t)copy->rank,
                                                     [OF_KIND] = estimate->kind,
                                                     [OF_FAMILY] = estimate->family},
                                                    log(ratio)};
        }
    }
    effects_fit(model, book->seen, count);
}

void ledger_learn(ledger *book)
{
    learn_from(book, pace_ratio, &book->pace);
    learn_from(book, length_ratio, &book->length);
    for (size_t rank = 0; rank < book->rules.ranks; rank++) {
        rank_entry *entry = &book->ranks[rank];
        entry->learned = exp(-book->pace.levels[OF_RANK][rank].effect);
        pace_set_speed(book->paces, (int)rank, entry->probed * entry->learned);
    }
    for (size_t task = 0; task < book->rules.task_count; task++) {
        size_t kind = book->rules.tasks[task].kind, family = book->rules.tasks[task].family;
        double steps = predicted_steps(book, task), pace = predicted_seconds(book, task) / steps;
        book->tasks[task].steps = book->tasks[task].foreseen > 0
                                      ? book->tasks[task].foreseen
                                      : steps * exp(effects_of_task(&book->length, kind, family));
        book->tasks[task].pace = pace * exp(effects_of_task(&book->pace, kind, family));
    }
}
