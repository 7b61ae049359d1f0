#include "tests/support/fake_papi.h"

#include "src/base/clock.h"

#include <stdio.h>
#include <string.h>

#ifdef HAVE_PAPI

#include <papi.h>

const fake_event events[EVENTS] = {{"PAPI_TOT_CYC", 1000003}, {"PAPI_TOT_INS", 2500009},
                                   {"PAPI_L3_TCM", 31},       {"perf::CACHE-MISSES", 47},
                                   {"PAPI_L2_TCM", 211},      {"PAPI_FP_OPS", 70001},
                                   {"PAPI_SP_OPS", 5003},     {"PAPI_DP_OPS", 409}};

fake_cpu cpu;

static _Thread_local int added[EVENTS], added_count;

int PAPI_is_initialized(void)
{
    return PAPI_NOT_INITED;
}

int PAPI_library_init(int version)
{
    while (atomic_load(&cpu.holds_up_library))
        clock_sleep(0.001);
    return version;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

int PAPI_thread_init(unsigned long (*identity)(void))
{
    return identity ? PAPI_OK : PAPI_EINVAL;
}

int PAPI_unregister_thread(void)
{
    return PAPI_OK;
}

int PAPI_create_eventset(int *set)
{
    *set = atomic_fetch_add(&cpu.open_sets, 1);
    return PAPI_OK;
}

int PAPI_cleanup_eventset(int set)
{
    (void)set;
    added_count = 0;
    return PAPI_OK;
}

int PAPI_destroy_eventset(int *set)
{
    *set = PAPI_NULL;
    atomic_fetch_sub(&cpu.open_sets, 1);
    return PAPI_OK;
}

int PAPI_event_name_to_code(const char *name, int *code)
{
    for (*code = 0; *code < EVENTS; ++*code)
        if (strcmp(events[*code].name, name) == 0)
            return PAPI_OK;
    return PAPI_ENOEVNT;
}

int PAPI_enum_event(int *code, int step)
{
    *code = step == PAPI_ENUM_FIRST ? 0 : *code + 1;
    return *code < EVENTS ? PAPI_OK : PAPI_ENOEVNT;
}

int PAPI_event_code_to_name(int code, char *name)
{
    snprintf(name, PAPI_MAX_STR_LEN, "%s", events[code].name);
    return PAPI_OK;
}

int PAPI_add_event(int set, int code)
{
    (void)set;
    if (!(cpu.countable >> code & 1) || added_count == cpu.registers)
        return PAPI_ECNFLCT;
    added[added_count++] = code;
    return PAPI_OK;
}

int PAPI_remove_event(int set, int code)
{
    (void)set;
    if (added_count == 0 || added[added_count - 1] != code)
        return PAPI_EINVAL;
    added_count--;
    return PAPI_OK;
}

int PAPI_start(int set)
{
    (void)set;
    return cpu.refuses_to_start ? PAPI_ESYS : PAPI_OK;
}

int PAPI_read(int set, long long *values)
{
    (void)set;
    for (int i = 0; values && i < added_count; i++)
        values[i] = cpu.ticks * events[added[i]].rate;
    return cpu.refuses_to_read ? PAPI_ESYS : PAPI_OK;
}

int PAPI_stop(int set, long long *values)
{
    return PAPI_read(set, values);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
