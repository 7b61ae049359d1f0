/* Stands in for PAPI at link time, over a CPU that the test describes and whose counts are known.
 */
#ifndef COVEY_TESTS_FAKE_PAPI_H
#define COVEY_TESTS_FAKE_PAPI_H

#include <stdatomic.h>
#include <stdbool.h>

enum { CYC, INS, L3, MISSES, L2, FP, SP, DP, EVENTS, ALL = (1 << EVENTS) - 1 };

/* Each event advances at its own rate, so a count tells which events went into it. */
typedef struct {
    const char *name;
    long long rate;
} fake_event;

typedef struct {
    unsigned countable; /* a bit for each event; the others are listed, but can't be added */
    int registers;
    bool refuses_to_start, refuses_to_read;
    long long ticks;
    atomic_bool holds_up_library;
    atomic_int open_sets;
} fake_cpu;

extern const fake_event events[EVENTS];
extern fake_cpu cpu;

#endif
