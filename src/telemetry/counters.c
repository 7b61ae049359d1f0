#include "src/telemetry/counters.h"

static const struct {
    const char *name, *event;
} known[COUNTER_COUNT] = {
    {"cycles", "PAPI_TOT_CYC"},
    {"instructions", "PAPI_TOT_INS"},
    {"cache_misses", "PAPI_L3_TCM"},
    {"flops", "PAPI_FP_OPS"},
    {"cpu_nanoseconds", "perf::TASK-CLOCK"},
    {"page_faults", "perf::PAGE-FAULTS"},
    {"context_switches", "perf::CONTEXT-SWITCHES"},
};

const char *counter_name(size_t counter)
{
    return known[counter].name;
}

static void mark_unavailable(int64_t counts[COUNTER_COUNT])
{
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts[i] = COUNTER_UNAVAILABLE;
}

void counters_since(const counter_set *counters, int64_t counts[COUNTER_COUNT])
{
    int64_t now[COUNTER_COUNT];
    counters_read(counters, now);
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        counts[i] = now[i] < 0 || counts[i] < 0 ? COUNTER_UNAVAILABLE : now[i] - counts[i];
}

#ifdef HAVE_PAPI

#include <papi.h>
#include <pthread.h>
#include <stdbool.h>

/* Looking an event up changes tables that PAPI shares between threads. */
static pthread_mutex_t papi_lock = PTHREAD_MUTEX_INITIALIZER;
static bool refused[COUNTER_COUNT]; /* a failed attempt costs milliseconds, so we make it once */

static unsigned long thread_identity(void)
{
    return (unsigned long)pthread_self();
}

/* The calling program may have started PAPI itself, with or without threads. */
static bool start_papi(void)
{
    if (PAPI_is_initialized() == PAPI_NOT_INITED &&
        PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return false;
    return (PAPI_is_initialized() & PAPI_THREAD_LEVEL_INITED) ||
           PAPI_thread_init(thread_identity) == PAPI_OK;
}

/* A virtual machine may list an event that it can't count, so only adding it tells. */
static void add_working_events(counter_set *counters)
{
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        if (!refused[i] && PAPI_add_named_event(counters->event_set, known[i].event) == PAPI_OK)
            counters->active[counters->active_count++] = i;
        else
            refused[i] = true;
    }
}

static void discard_set(counter_set *counters)
{
    PAPI_cleanup_eventset(counters->event_set);
    PAPI_destroy_eventset(&counters->event_set);
    PAPI_unregister_thread();
    *counters = (counter_set){0};
}

void counters_start(counter_set *counters)
{
    *counters = (counter_set){.event_set = PAPI_NULL};
    pthread_mutex_lock(&papi_lock);
    if (start_papi() && PAPI_create_eventset(&counters->event_set) == PAPI_OK) {
        add_working_events(counters);
        if (counters->active_count == 0 || PAPI_start(counters->event_set) != PAPI_OK)
            discard_set(counters);
    }
    pthread_mutex_unlock(&papi_lock);
}

void counters_read(const counter_set *counters, int64_t counts[COUNTER_COUNT])
{
    long long values[COUNTER_COUNT];
    mark_unavailable(counts);
    if (counters->active_count == 0 || PAPI_read(counters->event_set, values) != PAPI_OK)
        return;
    for (size_t i = 0; i < counters->active_count; i++)
        counts[counters->active[i]] = values[i];
}

void counters_stop(counter_set *counters)
{
    if (counters->active_count == 0)
        return;
    pthread_mutex_lock(&papi_lock);
    PAPI_stop(counters->event_set, NULL);
    discard_set(counters);
    pthread_mutex_unlock(&papi_lock);
}

#else

void counters_start(counter_set *counters)
{
    *counters = (counter_set){0};
}

void counters_read(const counter_set *counters, int64_t counts[COUNTER_COUNT])
{
    (void)counters;
    mark_unavailable(counts);
}

void counters_stop(counter_set *counters)
{
    (void)counters;
}

#endif
