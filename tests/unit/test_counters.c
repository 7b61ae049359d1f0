/* The choice of counters, and their counts on CPUs of all kinds. */
#include "src/base/clock.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/telemetry/counter_choice.h"
#include "src/telemetry/counters.h"
#include "tests/support/fake_papi.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static counter_choice choose(const char *list)
{
    counter_choice choice;
    assert_int_equal(counters_choose(list, &choice, NULL), COVEY_OK);
    return choice;
}

static void expect_refusal(const char *list, const char *complaint)
{
    counter_choice choice;
    covey_error error;
    assert_int_equal(counters_choose(list, &choice, &error), COVEY_BAD_INPUT);
    if (!strstr(error.message, complaint))
        fail_msg("%s", error.message);
}

static void lists_keep_their_order_and_drop_repeats(void **state)
{
    (void)state;
    counter_choice choice = choose("flops, perf::CONTEXT-SWITCHES,flops,L2_RQSTS:MISS:u=1,");
    assert_string_equal(choice.names[0], "flops");
    assert_string_equal(choice.names[1], "perf::CONTEXT-SWITCHES");
    assert_string_equal(choice.names[2], "L2_RQSTS:MISS:u=1");
    assert_string_equal(choice.names[3], "");
    assert_string_equal(choose("none").names[0], "");
    assert_string_equal(choose(NULL).names[COUNTER_COUNT - 1], "context_switches");
}

static void bad_lists_are_refused(void **state)
{
    (void)state;
    expect_refusal("cycles,cache-misses", "Did you mean \"cache_misses\"");
    expect_refusal("non", "Did you mean \"none\"");
    expect_refusal("none,cycles", "alone");
    expect_refusal("", "needs names");
    expect_refusal("A::1,A::2,A::3,A::4,A::5,A::6,A::7,A::8", "at most 7");

    /* A counter's name becomes that of a dataset, beside the other fields of spans. */
    expect_refusal("start", "no counter");
    expect_refusal("../RANKS", "no counter");
    expect_refusal(".", "no counter");
    char endless[2 * COUNTER_NAME_SIZE] = {0};
    memset(endless, 'A', COUNTER_NAME_SIZE);
    expect_refusal(endless, "longer than");
}

static void count_warning(void *user, covey_event event, const char *text, double fraction)
{
    (void)fraction;
    assert_non_null(strstr(text, "rank 0 cannot count flops"));
    *(int *)user += event == COVEY_EVENT_WARNING;
}

static void only_requested_counters_draw_a_warning_and_only_one(void **state)
{
    (void)state;
    int warnings = 0;
    listener audience = {count_warning, &warnings};
    int64_t counts[COUNTER_COUNT] = {0, -1, -1, -1, -1, -1, -1};
    counter_choice defaults = choose(NULL), requested = choose("cycles,flops");
    for (int rank = 0; rank < 3; rank++) {
        counters_warn_of_gaps(&defaults, counts, rank, &audience);
        counters_warn_of_gaps(&requested, counts, rank, &audience);
    }
    assert_int_equal(warnings, 1);
}

static void software_counters_see_what_the_thread_does(void **state)
{
    (void)state;
    enum { PAGES = 400, NAPS = 5 };
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *fresh =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(fresh, MAP_FAILED);
    madvise(fresh, PAGES * page, MADV_NOHUGEPAGE);
    counter_choice choice = choose("page_faults,cycles,context_switches,cpu_nanoseconds");
    counter_set counters;
    int64_t counts[COUNTER_COUNT];
    counters_start_software(&counters, &choice);

    double started = clock_now();
    counters_read(&counters, counts);
    for (size_t i = 0; i < PAGES; i++)
        fresh[i * page] = 1;
    for (int nap = 0; nap < NAPS; nap++)
        clock_sleep(0.005);
    counters_since(&counters, counts);
    double awake = clock_now() - started - NAPS * 0.004;

    assert_in_range(counts[0], PAGES, 2 * PAGES);
    assert_int_equal(counts[1], COUNTER_UNAVAILABLE);
    assert_in_range(counts[2], NAPS / 2, 1000);
    assert_in_range(counts[3], 1000, (uint64_t)(1e9 * awake));
    assert_int_equal(counts[4], COUNTER_UNAVAILABLE);
    munmap(fresh, PAGES * page);
}

#ifdef HAVE_PAPI

/* The counts of one tick, on a CPU with these events and registers. */
static void count_tick(const char *list, unsigned countable, int registers,
                       int64_t counts[COUNTER_COUNT])
{
    cpu.countable = countable;
    cpu.registers = registers;
    counter_choice choice = choose(list);
    counter_set counters;
    counters_start(&counters, &choice);
    cpu.ticks = 1LL << 33;
    counters_read(&counters, counts);
    cpu.ticks++;
    counters_since(&counters, counts);
    counters_stop(&counters);
    assert_int_equal(atomic_load(&cpu.open_sets), 0);
}

/* Only the first default set of a process can be kept waiting, so this test comes first. */
static void work_goes_ahead_of_a_slow_papi(void **state)
{
    (void)state;
    cpu.countable = ALL;
    cpu.registers = EVENTS;
    atomic_store(&cpu.holds_up_library, true);
    counter_choice choice = choose(NULL);
    counter_set counters;
    int64_t counts[COUNTER_COUNT];
    counters_start(&counters, &choice);
    counters_read(&counters, counts);
    assert_int_equal(counts[0], COUNTER_UNAVAILABLE);
    assert_true(counts[4] > 0);

    atomic_store(&cpu.holds_up_library, false);
    while (counts[0] == COUNTER_UNAVAILABLE) {
        clock_sleep(0.001);
        counters_read(&counters, counts);
    }
    cpu.ticks += 3;
    counters_since(&counters, counts);
    assert_int_equal(counts[0], 3 * events[CYC].rate);
    counters_stop(&counters);
    assert_int_equal(atomic_load(&cpu.open_sets), 0);
}

/* The rate of the first of these events that is countable. */
static int64_t first_rate(unsigned countable, int first, int last)
{
    for (int event = first; event <= last; event++)
        if (countable >> event & 1)
            return events[event].rate;
    return COUNTER_UNAVAILABLE;
}

static void each_cpu_gives_the_best_events_that_it_has(void **state)
{
    (void)state;
    for (unsigned countable = 0; countable <= ALL; countable++) {
        int64_t counts[COUNTER_COUNT], flops = first_rate(countable, FP, FP);
        if (flops < 0 && (countable >> SP & 1) && (countable >> DP & 1))
            flops = events[SP].rate + events[DP].rate;
        count_tick(NULL, countable, EVENTS, counts);
        assert_int_equal(counts[0], first_rate(countable, CYC, CYC));
        assert_int_equal(counts[1], first_rate(countable, INS, INS));
        assert_int_equal(counts[2], first_rate(countable, L3, L2));
        assert_int_equal(counts[3], flops);
    }
}

static void half_a_sum_gives_its_register_back(void **state)
{
    (void)state;
    int64_t counts[COUNTER_COUNT];
    count_tick("cycles,flops,instructions,PAPI_TOT_CYC,cache_misses", ALL & ~(1U << FP), 2, counts);
    int64_t expected[COUNTER_COUNT] = {
        events[CYC].rate, -1, events[INS].rate, events[CYC].rate, -1, -1, -1};
    assert_memory_equal(counts, expected, sizeof expected);
}

static void the_first_events_get_the_registers(void **state)
{
    (void)state;
    random_stream stream = {7};
    for (int trial = 0; trial < 200; trial++) {
        unsigned countable = (unsigned)random_below(&stream, ALL + 1);
        int registers = (int)random_below(&stream, 6), left = registers;
        size_t first = random_below(&stream, EVENTS), length = 0;
        char list[200];
        int64_t counts[COUNTER_COUNT], expected[COUNTER_COUNT];
        for (size_t i = 0; i < COUNTER_COUNT; i++) {
            size_t event = (first + 3 * i) % EVENTS;
            length += (size_t)sprintf(list + length, "%s,", events[event].name);
            expected[i] = (countable >> event & 1) && left-- > 0 ? events[event].rate : -1;
        }
        count_tick(list, countable, registers, counts);
        assert_memory_equal(counts, expected, sizeof expected);
    }
}

static void a_failure_is_never_shown_as_zero(void **state)
{
    (void)state;
    bool *faults[] = {&cpu.refuses_to_start, &cpu.refuses_to_read};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        int64_t counts[COUNTER_COUNT];
        *faults[i] = true;
        count_tick("cycles,page_faults", ALL, EVENTS, counts);
        *faults[i] = false;
        assert_int_equal(counts[0], COUNTER_UNAVAILABLE);
        assert_true(counts[1] >= 0);
    }
}

static void mistyped_events_get_a_suggestion(void **state)
{
    (void)state;
    expect_refusal("PAPI_L2_TMC", "Did you mean \"PAPI_L2_TCM\"");
    expect_refusal("perf::CACHE_MISSES", "Did you mean \"perf::CACHE-MISSES\"");
}

#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
#ifdef HAVE_PAPI
        cmocka_unit_test(work_goes_ahead_of_a_slow_papi),
        cmocka_unit_test(each_cpu_gives_the_best_events_that_it_has),
        cmocka_unit_test(half_a_sum_gives_its_register_back),
        cmocka_unit_test(the_first_events_get_the_registers),
        cmocka_unit_test(a_failure_is_never_shown_as_zero),
        cmocka_unit_test(mistyped_events_get_a_suggestion),
#endif
        cmocka_unit_test(lists_keep_their_order_and_drop_repeats),
        cmocka_unit_test(bad_lists_are_refused),
        cmocka_unit_test(only_requested_counters_draw_a_warning_and_only_one),
        cmocka_unit_test(software_counters_see_what_the_thread_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
