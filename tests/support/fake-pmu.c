/* Preloaded into a program, this stands in for a CPU's counters, below the real PAPI and libpfm.
 *
 * With LIBPFM_FORCE_PMU=amd64_fam17h_zen2, PAPI turns its presets into that CPU's event codes and
 * asks the kernel for them. We have the kernel count a software event instead: nanoseconds on a
 * core for cycles, and page faults for instructions. Any other code is refused.
 *
 * FAKE_PMU_DELAY=SECONDS makes the first request slow.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ARGUMENTS = 6, EVENT_BITS = 0xff, ZEN_CYCLES = 0x76, ZEN_INSTRUCTIONS = 0xc0 };

static bool translate(struct perf_event_attr *event)
{
    bool raw = event->type == PERF_TYPE_RAW, generic = event->type == PERF_TYPE_HARDWARE;
    unsigned code = event->config & EVENT_BITS;
    if (raw && code == ZEN_CYCLES)
        event->config = PERF_COUNT_SW_TASK_CLOCK;
    else if ((raw && code == ZEN_INSTRUCTIONS) || (generic && code == PERF_COUNT_HW_INSTRUCTIONS))
        event->config = PERF_COUNT_SW_PAGE_FAULTS;
    else if (event->type != PERF_TYPE_SOFTWARE)
        return false;
    event->type = PERF_TYPE_SOFTWARE;
    return true;
}

static void delay_once(void)
{
    static atomic_bool delayed;
    const char *seconds = getenv("FAKE_PMU_DELAY");
    if (seconds && !atomic_exchange(&delayed, true))
        usleep((useconds_t)(1e6 * strtod(seconds, NULL)));
}

long syscall(long number, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    void *words[ARGUMENTS];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < ARGUMENTS; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);

    struct perf_event_attr event;
    if (number == SYS_perf_event_open) {
        delay_once();
        event = *(struct perf_event_attr *)words[0];
        words[0] = &event;
        if (!translate(&event)) {
            errno = ENOENT;
            return -1;
        }
    }
    long (*real)(long, ...);
    *(void **)&real = dlsym(RTLD_NEXT, "syscall");
    return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
