#include "coding/planner/workers.h"

#include "src/base/sizes.h"
#include "src/base/text.h"

#include <math.h>
#include <stdio.h>

static bool read_numbers(const char *text, const char *format, double *numbers, int count)
{
    char words[4][32];
    if (sscanf(text, format, words[0], words[1], words[2], words[3]) != count)
        return false;
    for (int i = 0; i < count; i++)
        if (!text_to_number(words[i], &numbers[i]))
            return false;
    return true;
}

covey_status workers_parse(const char *text, worker_times *times, covey_error *error)
{
    double x[3];
    *times = (worker_times){0};
    if (read_numbers(text, "uniform:%31[^,],%31s %1s", x, 2))
        *times = (worker_times){WORKERS_UNIFORM, x[0], x[1] - x[0], 0};
    else if (read_numbers(text, "exponential:%31[^,],%31s %1s", x, 2))
        *times = (worker_times){WORKERS_EXPONENTIAL, x[0], 1 / x[1], 0};
    else if (read_numbers(text, "slow:%31[^,],%31[0-9],%31s %1s", x, 3) && x[1] < 1e9)
        *times = (worker_times){WORKERS_SLOW, x[0], x[2] - x[0], (size_t)x[1]};
    if (times->least > 0 && times->spread >= 0 && times->least + times->spread < 1e9)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "--workers must be uniform:A,B or slow:A,COUNT,B with 0 < A <= B, or "
                     "exponential:SHIFT,RATE with both above 0, not \"%s\"",
                     text);
}

static size_t slow_among(worker_times times, size_t workers)
{
    return size_min(times.slow_count, workers);
}

/* Past a hundred terms, the series below is exact to rounding. */
static double harmonic(size_t count)
{
    const double euler_gamma = 0.57721566490153286;
    double n = (double)count, sum = 0;
    if (count > 100)
        return log(n) + euler_gamma + 1 / (2 * n) - 1 / (12 * n * n) + 1 / (120 * n * n * n * n);
    for (size_t i = count; i > 0; i--)
        sum += 1 / (double)i;
    return sum;
}

/* From the same expectations of the law's standard draw. */
static expected_times shifted(worker_times times, size_t workers, double completion, double machine)
{
    double n = (double)workers, mean = times.law == WORKERS_UNIFORM ? 0.5 : 1;
    if (times.law == WORKERS_SLOW)
        mean = (double)slow_among(times, workers) / n;
    return (expected_times){times.least + times.spread * completion,
                            n * times.least + times.spread * machine,
                            n * (times.least + times.spread * mean)};
}

expected_times workers_any_of(worker_times times, size_t needed, size_t workers)
{
    double k = (double)needed, n = (double)workers;
    if (times.law == WORKERS_SLOW) {
        size_t slow = slow_among(times, workers);
        bool waits = needed + slow > workers;
        return shifted(times, workers, waits, waits ? (double)slow : 0);
    }
    if (times.law == WORKERS_UNIFORM)
        return shifted(times, workers, k / (n + 1), k * (2 * n - k + 1) / (2 * (n + 1)));
    return shifted(times, workers, harmonic(workers) - harmonic(workers - needed), k);
}

/* A group ends with its fastest copy, and the job with its slowest group. */
expected_times workers_replicated(worker_times times, size_t groups, size_t copies)
{
    double g = (double)groups, r = (double)copies;
    if (times.law == WORKERS_SLOW) {
        double all_slow = fmax((double)slow_among(times, groups * copies) - g * (r - 1), 0);
        return shifted(times, groups * copies, all_slow > 0, all_slow * r);
    }
    if (times.law == WORKERS_EXPONENTIAL)
        return shifted(times, groups * copies, harmonic(groups) / r, g);
    int sign; /* the product of i / (i + 1 / r) up to g, which is the part of the range left over */
    double unused =
        exp(lgamma_r(g + 1, &sign) + lgamma_r(1 + 1 / r, &sign) - lgamma_r(g + 1 + 1 / r, &sign));
    return shifted(times, groups * copies, 1 - unused, g * r / (r + 1));
}

void workers_expected_order(worker_times times, size_t workers, double *sorted)
{
    double draw = 0;
    for (size_t i = 0; i < workers; i++) {
        draw += 1 / (double)(times.law == WORKERS_UNIFORM ? workers + 1 : workers - i);
        if (times.law == WORKERS_SLOW)
            draw = i + times.slow_count >= workers;
        sorted[i] = times.least + times.spread * draw;
    }
}

/* The more shares are needed, the more workers finish their own, so one sweep serves all. */
void workers_pooled(const double *sorted, size_t workers, expected_times *pooled)
{
    double speed = 0, total = 0; /* the speed of those still busy, in shares per unit of time */
    for (size_t i = 0; i < workers; i++) {
        speed += 1 / sorted[i];
        total += sorted[i];
    }
    size_t done = 0;
    double spent = 0;
    for (size_t needed = 1; needed <= workers; needed++) {
        for (; done + 1 < needed && (double)(needed - done) / speed > sorted[done]; done++) {
            speed -= 1 / sorted[done];
            spent += sorted[done];
        }
        double end = (double)(needed - done) / speed;
        pooled[needed - 1] = (expected_times){end, spent + (double)(workers - done) * end, total};
    }
}
