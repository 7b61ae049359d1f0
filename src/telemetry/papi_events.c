#include "src/telemetry/papi_events.h"

#ifdef HAVE_PAPI

#include <papi.h>
#include <pthread.h>

const char papi_events_advice[] = "Run papi_event_chooser on its node to see which events exist "
                                  "there and fit together.";

/* Looking events up and making sets changes tables that PAPI shares between threads. */
static pthread_mutex_t papi_lock = PTHREAD_MUTEX_INITIALIZER;

static unsigned long thread_identity(void)
{
    return (unsigned long)pthread_self();
}

/* The calling program may have started PAPI itself, with or without threads, or have shut it down
 * since the last job. It may also go on using PAPI, so we never shut it down. */
static bool start_library(void)
{
    if (PAPI_is_initialized() == PAPI_NOT_INITED &&
        PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return false;
    return (PAPI_is_initialized() & PAPI_THREAD_LEVEL_INITED) ||
           PAPI_thread_init(thread_identity) == PAPI_OK;
}

static bool create_once(papi_events *set)
{
    if (!set->exists) {
        set->handle = PAPI_NULL;
        set->exists = start_library() && PAPI_create_eventset(&set->handle) == PAPI_OK;
    }
    return set->exists;
}

/* A virtual machine may list an event that it can't count, so only adding it tells. */
static event_mask add_event(papi_events *set, const char *name)
{
    int code;
    if (PAPI_event_name_to_code(name, &code) != PAPI_OK)
        return 0;
    for (size_t i = 0; i < set->count; i++)
        if (set->codes[i] == code)
            return 1U << i;
    if (set->count == EVENT_LIMIT || PAPI_add_event(set->handle, code) != PAPI_OK)
        return 0;
    set->codes[set->count] = code;
    return 1U << set->count++;
}

static event_mask add_all_or_none(papi_events *set, const char *const *names)
{
    size_t count_before = set->count;
    event_mask all = 0;
    for (event_mask added; *names && (added = add_event(set, *names)); names++)
        all |= added;
    if (!*names)
        return all;
    while (set->count > count_before)
        PAPI_remove_event(set->handle, set->codes[--set->count]);
    return 0;
}

event_mask papi_events_add(papi_events *set, const char *const *names)
{
    pthread_mutex_lock(&papi_lock);
    event_mask added = create_once(set) ? add_all_or_none(set, names) : 0;
    pthread_mutex_unlock(&papi_lock);
    return added;
}

void papi_events_start(papi_events *set)
{
    pthread_mutex_lock(&papi_lock);
    bool started = set->count > 0 && PAPI_start(set->handle) == PAPI_OK;
    pthread_mutex_unlock(&papi_lock);
    if (!started)
        papi_events_release(set);
}

bool papi_events_read(const papi_events *set, long long values[EVENT_LIMIT])
{
    return set->count > 0 && PAPI_read(set->handle, values) == PAPI_OK;
}

void papi_events_release(papi_events *set)
{
    if (!set->exists)
        return;
    long long last_values[EVENT_LIMIT];
    pthread_mutex_lock(&papi_lock);
    PAPI_stop(set->handle, last_values);
    PAPI_cleanup_eventset(set->handle);
    PAPI_destroy_eventset(&set->handle);
    PAPI_unregister_thread();
    pthread_mutex_unlock(&papi_lock);
    *set = (papi_events){0};
}

/* `kind` is the mask of presets or of native events. */
static void offer_events(suggestion *best, int kind)
{
    int code = kind;
    for (int step = PAPI_ENUM_FIRST; PAPI_enum_event(&code, step) == PAPI_OK;
         step = PAPI_ENUM_EVENTS) {
        char name[PAPI_MAX_STR_LEN];
        if (PAPI_event_code_to_name(code, name) == PAPI_OK)
            suggestion_offer(best, name);
    }
    best->nearest = NULL;
}

bool papi_events_suggest(suggestion *best)
{
    int code;
    pthread_mutex_lock(&papi_lock);
    bool started = start_library();
    bool known = started && PAPI_event_name_to_code(best->typed, &code) == PAPI_OK;
    if (started && !known) {
        offer_events(best, PAPI_PRESET_MASK);
        offer_events(best, PAPI_NATIVE_MASK);
    }
    pthread_mutex_unlock(&papi_lock);
    return !known;
}

#else

const char papi_events_advice[] = "This build of Covey was configured --without-papi.";

event_mask papi_events_add(papi_events *set, const char *const *names)
{
    (void)set;
    (void)names;
    return 0;
}

void papi_events_start(papi_events *set)
{
    (void)set;
}

bool papi_events_read(const papi_events *set, long long values[EVENT_LIMIT])
{
    (void)set;
    (void)values;
    return false;
}

void papi_events_release(papi_events *set)
{
    (void)set;
}

bool papi_events_suggest(suggestion *best)
{
    (void)best;
    return true;
}

#endif
