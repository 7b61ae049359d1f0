#include "predictor/inference/node_speed.h"

#include "ensembles/dense/product.h"
#include "ensembles/trees/route.h"
#include "src/base/clock.h"
#include "src/base/cpu.h"
#include "src/base/random.h"
#include "src/base/thread_pool.h"

enum { ROWS = 2048, FEATURES = 16, SMALL_LEAVES = 64, LARGE_LEAVES = 4096, SMALL_TREES = 16 };
enum { SIDE = 128, PRODUCT_ROWS = 256 };
enum { SWEEP, DESCEND, MULTIPLY, KERNEL_COUNT };

/* Of one run of each kernel, on the machine of the shipped records. */
static const double REFERENCE_SECONDS[KERNEL_COUNT] = {98e-6, 183e-6, 56e-6};

/* A thread that loses this long was stopped or displaced, and not just interrupted. */
static const double SHORTEST_PAUSE = 1e-3;

typedef struct {
    double wall, cpu;
} moment;

typedef struct {
    float *results;
    double seconds[KERNEL_COUNT], runs, share;
} reading;

typedef struct {
    frame rows;
    tree small[SMALL_TREES], large;
    const float *factors;
    double seconds;
    reading *readings; /* for each thread */
} workbench;

/* Splits go level by level, so that every row has about as far to go. */
static tree practice_tree(uint32_t leaves, random_stream *random, arena *memory)
{
    tree_split *splits = ARENA_ARRAY(memory, tree_split, leaves);
    tree made = {.split_count = leaves - 1,
                 .value_count = leaves,
                 .splits = splits,
                 .values = ARENA_ARRAY(memory, float, leaves)};
    for (uint32_t s = 0, level = 1; splits && s < made.split_count; s++) {
        level *= s + 1 == 2 * level ? 2 : 1;
        splits[s] = (tree_split){s + 1 - level, (uint32_t)random_below(random, FEATURES),
                                 threshold_rule(BIN_LIMIT / 2, false)};
    }
    if (splits && leaves > SMALL_TREE_LEAVES)
        made.nodes = tree_link(&made, memory);
    return made;
}

static void prepare_bench(workbench *bench, size_t threads, arena *memory)
{
    random_stream random = {0};
    uint8_t *bins = ARENA_ARRAY(memory, uint8_t, (size_t)ROWS * FEATURES + FRAME_PADDING);
    uint32_t *positions = ARENA_ARRAY(memory, uint32_t, FEATURES);
    bench->factors = ARENA_ARRAY(memory, float, (size_t)PRODUCT_ROWS *SIDE);
    bench->readings = ARENA_ARRAY(memory, reading, threads);
    if (memory->failed)
        return;
    for (size_t i = 0; i < (size_t)ROWS * FEATURES; i++)
        bins[i] = (uint8_t)random_next(&random);
    for (uint32_t f = 0; f < FEATURES; f++)
        positions[f] = f;
    bench->rows = (frame){.rows = ROWS,
                          .width = FEATURES,
                          .feature_count = FEATURES,
                          .position = positions,
                          .column_bins = bins,
                          .column_stride = ROWS};
    for (size_t t = 0; t < SMALL_TREES; t++)
        bench->small[t] = practice_tree(SMALL_LEAVES, &random, memory);
    bench->large = practice_tree(LARGE_LEAVES, &random, memory);
    for (size_t i = 0; i < threads; i++)
        bench->readings[i].results = ARENA_ARRAY(memory, float, (size_t)PRODUCT_ROWS *SIDE);
}

static void run_kernel(const workbench *bench, size_t kernel, float *results)
{
    matrix_product layer = {
        PRODUCT_ROWS, SIDE, SIDE, {bench->factors, SIDE, false}, {bench->factors, SIDE, true}};
    if (kernel == SWEEP)
        trees_add(bench->small, SMALL_TREES, &bench->rows, 1, results);
    else if (kernel == DESCEND)
        trees_add(&bench->large, 1, &bench->rows, 1, results);
    else
        product_compute(&layer, results, SIDE);
}

static moment moment_now(void)
{
    return (moment){clock_now(), clock_read(CLOCK_THREAD_CPUTIME_ID)};
}

/* Times one run of each kernel, from `start`, and returns when they ended. */
static moment run_round(const workbench *bench, moment start, reading *taken)
{
    for (size_t kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        run_kernel(bench, kernel, taken->results);
        moment end = moment_now();
        taken->seconds[kernel] += end.cpu - start.cpu;
        start = end;
    }
    taken->runs++;
    return start;
}

/* Kernels count by their mean, since a job too gets the mean of a core whose other hardware thread
 * comes and goes. The share counts from the end of one pause to the end of another, where it can.
 */
static void take_reading(void *context, size_t part, size_t member)
{
    (void)member;
    const workbench *bench = context;
    reading *taken = &bench->readings[part];
    reading warming = *taken;
    moment start = moment_now(), now = run_round(bench, start, &warming), first_resumed = {0};
    for (bool done = false; !done;) {
        moment before = now;
        now = run_round(bench, before, taken);
        bool resumed = (now.wall - before.wall) - (now.cpu - before.cpu) > SHORTEST_PAUSE;
        if (resumed && first_resumed.wall == 0)
            first_resumed = now;
        double part_done = (now.wall - start.wall) / bench->seconds;
        bool has_period = resumed && now.wall - first_resumed.wall > bench->seconds / 2;
        done = part_done >= (first_resumed.wall == 0 || has_period ? 1 : NODE_SPEED_OVERRUN);
        if (done && has_period)
            start = first_resumed;
    }
    taken->share = fmin((now.cpu - start.cpu) / (now.wall - start.wall), 1);
}

static node_speed sum_up(const workbench *bench, size_t threads)
{
    double speeds[KERNEL_COUNT] = {0}, cores = 0;
    for (const reading *taken = bench->readings; taken < bench->readings + threads; taken++) {
        cores += taken->share;
        for (size_t k = 0; k < KERNEL_COUNT; k++)
            speeds[k] += REFERENCE_SECONDS[k] * taken->runs / fmax(taken->seconds[k], 1e-6) /
                         (double)threads;
    }
    return (node_speed){speeds[SWEEP], speeds[DESCEND], speeds[MULTIPLY], cores, (double)threads};
}

covey_status node_speed_measure(size_t threads, double seconds, node_speed *speed,
                                covey_error *error)
{
    arena memory = {0};
    workbench bench = {.seconds = seconds};
    thread_pool *pool = thread_pool_start(threads);
    threads = thread_pool_size(pool);
    prepare_bench(&bench, threads, &memory);
    covey_status status = memory.failed ? NO_MEMORY(error) : COVEY_OK;
    if (status == COVEY_OK) {
        blas_enter_serial();
        thread_pool_run(pool, threads, take_reading, &bench);
        blas_leave_serial();
        *speed = sum_up(&bench, threads);
    }
    thread_pool_stop(pool);
    arena_release(&memory);
    return status;
}
