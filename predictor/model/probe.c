#include "predictor/model/probe.h"

#include "src/base/clock.h"
#include "src/base/cpu.h"
#include "src/base/random.h"

#include <cblas.h>

/* Many short runs, so that some fall between interruptions. */
enum { RUNS = 40, ROWS = 1024, FEATURES = 8, PASSES = 6, HOPS = 24000, SIDE = 64, PRODUCTS = 8 };

/* The best runs on the machine of the shipped records. */
static const double HISTOGRAM_SECONDS = 60e-6, PRODUCT_SECONDS = 51.5e-6;

static const double SPEED_LIMIT = 100;

typedef struct {
    uint8_t bins[ROWS][FEATURES];
    volatile uint64_t sums[FEATURES][BIN_LIMIT];
    volatile uint32_t links[ROWS];
    float factor[SIDE * SIDE], product[SIDE * SIDE];
} workbench;

/* Growing a tree both streams through sums and waits for loads, as here. The sums alone would swing
 * further than a real fit does when the core's other hardware thread is busy. */
static void sum_and_walk(workbench *bench)
{
    for (size_t pass = 0; pass < PASSES; pass++)
        for (size_t r = 0; r < ROWS; r++)
            for (size_t f = 0; f < FEATURES; f++)
                bench->sums[f][bench->bins[r][f]] += r;
    for (uint32_t hop = 0, place = 0; hop < HOPS; hop++)
        place = bench->links[place];
}

static void multiply(workbench *bench)
{
    for (size_t i = 0; i < PRODUCTS; i++)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, SIDE, SIDE, SIDE, 1, bench->factor,
                    SIDE, bench->factor, SIDE, 0, bench->product, SIDE);
}

static double time_of(void (*kernel)(workbench *), workbench *bench)
{
    double start = clock_now();
    kernel(bench);
    return clock_now() - start;
}

speed_probe probe_measure(void)
{
    workbench bench = {0};
    random_stream random = {0};
    for (size_t r = 0; r < ROWS; r++) {
        bench.links[r] = (uint32_t)(5 * r + 1) % ROWS;
        for (size_t f = 0; f < FEATURES; f++)
            bench.bins[r][f] = (uint8_t)random_next(&random);
    }

    double histogram = INFINITY, product = INFINITY;
    blas_enter_serial();
    for (size_t run = 0; run < RUNS; run++)
        histogram = fmin(histogram, time_of(sum_and_walk, &bench));
    for (size_t run = 0; run < RUNS; run++)
        product = fmin(product, time_of(multiply, &bench));
    blas_leave_serial();
    return (speed_probe){(float)(HISTOGRAM_SECONDS / histogram),
                         (float)(PRODUCT_SECONDS / product)};
}

static double plausible(double speed)
{
    return speed > 0 && isfinite(speed) ? fmin(fmax(speed, 1 / SPEED_LIMIT), SPEED_LIMIT) : 1;
}

double probe_speed(const speed_probe *probe, const learner_kind *kind)
{
    return 1 / (kind->product_share / plausible(probe->product_speed) +
                (1 - kind->product_share) / plausible(probe->histogram_speed));
}
