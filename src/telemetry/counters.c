#include "src/telemetry/counters.h"

#include "src/base/clock.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>

/* Seconds. A job's first task waits this long at most for the default counters. */
static const double PATIENCE = 0.025, GLANCE = 0.0005;

enum { MOST_RECIPES = 3, MOST_TERMS = 2 };

typedef struct {
    const char *name;
    counter_source source;

    /* Each recipe lists events to add up, and the first that works on a node is taken. */
    const char *recipes[MOST_RECIPES][MOST_TERMS + 1];
} known_counter;

/* Hardware has few counters, so those that matter most come first. The software events are the
 * kernel's own accounts: PAPI has none on a CPU newer than itself or where perf events are
 * forbidden, and shows an unprivileged user 0 context switches. */
static const known_counter known[COUNTER_COUNT] = {
    {"cycles", SOURCE_PAPI, {{"PAPI_TOT_CYC"}, {"perf::CYCLES"}}},
    {"instructions", SOURCE_PAPI, {{"PAPI_TOT_INS"}, {"perf::INSTRUCTIONS"}}},
    {"cache_misses", SOURCE_PAPI, {{"PAPI_L3_TCM"}, {"perf::CACHE-MISSES"}, {"PAPI_L2_TCM"}}},
    {"flops", SOURCE_PAPI, {{"PAPI_FP_OPS"}, {"PAPI_SP_OPS", "PAPI_DP_OPS"}}},
    {.name = "cpu_nanoseconds", .source = SOURCE_CPU_CLOCK},
    {.name = "page_faults", .source = SOURCE_PAGE_FAULTS},
    {.name = "context_switches", .source = SOURCE_CONTEXT_SWITCHES},
};

const char *counter_name(size_t counter)
{
    return known[counter].name;
}

counter_choice counters_default(void)
{
    counter_choice choice = {.is_default = true};
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        memcpy(choice.names[i], known[i].name, strlen(known[i].name));
    return choice;
}

static const known_counter *find_known(const char *name)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (strcmp(known[i].name, name) == 0)
            return &known[i];
    return NULL;
}

void counters_start_software(counter_set *counters, const counter_choice *choice)
{
    *counters = (counter_set){0};
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        const known_counter *counter = find_known(choice->names[i]);
        if (counter && counter->source != SOURCE_PAPI)
            counters->sources[i] = counter->source;
    }
}

static event_mask add_counter(papi_events *events, const char *name)
{
    const known_counter *counter = find_known(name);
    if (!counter)
        return papi_events_add(events, (const char *[]){name, NULL});
    event_mask terms = 0;
    for (size_t i = 0; !terms && i < MOST_RECIPES && counter->recipes[i][0]; i++)
        terms = papi_events_add(events, counter->recipes[i]);
    return terms;
}

static void start_events(counter_set *counters, const counter_choice *choice)
{
    counters->awaits_papi = false;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (*choice->names[i])
            counters->terms[i] = add_counter(&counters->events, choice->names[i]);
        if (counters->terms[i])
            counters->sources[i] = SOURCE_PAPI;
    }
    papi_events_start(&counters->events);
}

/* The first use of PAPI in a process is the slow one: the library reads the machine, and the kernel
 * waits for all cores when it opens the first event. A thread of its own goes through that. */
static struct {
    pthread_once_t begun, joined;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_over;
    double patience_ends;
    counter_choice defaults;
} rehearsal = {.begun = PTHREAD_ONCE_INIT, .joined = PTHREAD_ONCE_INIT};

static void *rehearse(void *unused)
{
    counter_set counters = {0};
    start_events(&counters, &rehearsal.defaults);
    papi_events_release(&counters.events);
    atomic_store(&rehearsal.is_over, true);
    return unused;
}

static void begin_rehearsal(void)
{
    rehearsal.defaults = counters_default();
    rehearsal.patience_ends = clock_now() + PATIENCE;
    rehearsal.has_thread = pthread_create(&rehearsal.thread, NULL, rehearse, NULL) == 0;
    if (!rehearsal.has_thread)
        atomic_store(&rehearsal.is_over, true);
}

static void join_rehearsal(void)
{
    if (rehearsal.has_thread)
        pthread_join(rehearsal.thread, NULL);
}

static void catch_up(counter_set *counters)
{
    if (counters->awaits_papi && atomic_load(&rehearsal.is_over))
        start_events(counters, &rehearsal.defaults);
}

void counters_start(counter_set *counters, const counter_choice *choice)
{
    counters_start_software(counters, choice);
    if (!choice->is_default) {
        start_events(counters, choice);
        return;
    }
    pthread_once(&rehearsal.begun, begin_rehearsal);
    while (!atomic_load(&rehearsal.is_over) && clock_now() < rehearsal.patience_ends)
        clock_sleep(GLANCE);
    counters->follows_rehearsal = counters->awaits_papi = true;
    catch_up(counters);
}

static int64_t sum_terms(event_mask terms, const long long values[EVENT_LIMIT])
{
    int64_t sum = 0;
    for (size_t i = 0; i < EVENT_LIMIT; i++)
        if (terms >> i & 1)
            sum += values[i];
    return sum;
}

static bool has_source(const counter_set *counters, counter_source source)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counters->sources[i] == source)
            return true;
    return false;
}

void counters_read(counter_set *counters, int64_t counts[COUNTER_COUNT])
{
    catch_up(counters);
    long long values[EVENT_LIMIT];
    struct rusage usage;
    bool has_values = papi_events_read(&counters->events, values);
    bool has_usage = (has_source(counters, SOURCE_PAGE_FAULTS) ||
                      has_source(counters, SOURCE_CONTEXT_SWITCHES)) &&
                     getrusage(RUSAGE_THREAD, &usage) == 0;
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        counter_source source = counters->sources[i];
        if (source == SOURCE_PAPI && has_values)
            counts[i] = sum_terms(counters->terms[i], values);
        else if (source == SOURCE_CPU_CLOCK)
            counts[i] = clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
        else if (source == SOURCE_PAGE_FAULTS && has_usage)
            counts[i] = usage.ru_minflt + usage.ru_majflt;
        else if (source == SOURCE_CONTEXT_SWITCHES && has_usage)
            counts[i] = usage.ru_nvcsw + usage.ru_nivcsw;
        else
            counts[i] = COUNTER_UNAVAILABLE;
    }
}

void counters_since(counter_set *counters, int64_t counts[COUNTER_COUNT])
{
    int64_t now[COUNTER_COUNT];
    counters_read(counters, now);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts[i] = counts[i] < 0 || now[i] < counts[i] ? COUNTER_UNAVAILABLE : now[i] - counts[i];
}

void counters_stop(counter_set *counters)
{
    papi_events_release(&counters->events);
    if (counters->follows_rehearsal)
        pthread_once(&rehearsal.joined, join_rehearsal);
    *counters = (counter_set){0};
}
