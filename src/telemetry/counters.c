#include "src/telemetry/counters.h"

#include <string.h>
#include <sys/resource.h>
#include <time.h>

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

void counters_start(counter_set *counters, const counter_choice *choice)
{
    counters_start_software(counters, choice);
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (*choice->names[i])
            counters->terms[i] = add_counter(&counters->events, choice->names[i]);
        if (counters->terms[i])
            counters->sources[i] = SOURCE_PAPI;
    }
    papi_events_start(&counters->events);
}

static int64_t sum_terms(event_mask terms, const long long values[EVENT_LIMIT])
{
    int64_t sum = 0;
    for (size_t i = 0; i < EVENT_LIMIT; i++)
        if (terms >> i & 1)
            sum += values[i];
    return sum;
}

static int64_t read_cpu_clock(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

static bool has_source(const counter_set *counters, counter_source source)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        if (counters->sources[i] == source)
            return true;
    return false;
}

void counters_read(const counter_set *counters, int64_t counts[COUNTER_COUNT])
{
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
            counts[i] = read_cpu_clock();
        else if (source == SOURCE_PAGE_FAULTS && has_usage)
            counts[i] = usage.ru_minflt + usage.ru_majflt;
        else if (source == SOURCE_CONTEXT_SWITCHES && has_usage)
            counts[i] = usage.ru_nvcsw + usage.ru_nivcsw;
        else
            counts[i] = COUNTER_UNAVAILABLE;
    }
}

void counters_since(const counter_set *counters, int64_t counts[COUNTER_COUNT])
{
    int64_t now[COUNTER_COUNT];
    counters_read(counters, now);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts[i] = counts[i] < 0 || now[i] < counts[i] ? COUNTER_UNAVAILABLE : now[i] - counts[i];
}

void counters_stop(counter_set *counters)
{
    papi_events_release(&counters->events);
    *counters = (counter_set){0};
}
