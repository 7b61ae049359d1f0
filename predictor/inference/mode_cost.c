#include "predictor/inference/mode_cost.h"

/* On the machine of the shipped records: seconds of a core for a byte of the model that is loaded,
 * for a byte of output and for a task; and what any job takes to
 * start its ranks' threads and to flush its output. */
static const double LOAD_SECONDS = 9e-10, WRITE_SECONDS = 1.5e-9, TASK_SECONDS = 1e-4,
                    START_SECONDS = 4e-3, FLUSH_SECONDS = 4e-3;

/* For copying a coded weight out of one depot and into a panel. */
static const double GATHER_SECONDS = 2e-9;

/* Of the weights, in a network that is worth spreading. */
static const double FIRST_PANEL_SHARE = 0.125;

/* As the modes set them. */
static const double TAKEOVER_SECONDS = 0.25, TAKEOVER_BYTE_SECONDS = 5e-9;
static const double LATE_FACTOR = 3, LATE_MARGIN = 0.1;
enum { BLOCKS_PER_THREAD = 64 };

enum { BISECTIONS = 24 };

/* A silent rank counts as this slow, so that a mode that needs it still gets a time. */
static const double LEAST_CORES = 0.01;

const char *mode_kind_name(mode_kind mode)
{
    static const char *const names[MODE_COUNT] = {"data", "model", "coded"};
    return names[mode];
}

bool mode_applies(mode_kind mode, const inference_workload *work, size_t rank_count)
{
    if (mode == MODE_MODEL)
        return work->folds > 1;
    return mode == MODE_DATA || (rank_count > 1 && work->wide.layers > 0);
}

static double cores_of(const node_speed *rank)
{
    return fmax(rank->cores, LEAST_CORES);
}

/* Of a core, for work that only one thread does. */
static double thread_share(const node_speed *rank)
{
    return cores_of(rank) / rank->threads;
}

/* Loading, encoding and the like wait for memory and for branches, as descents do. */
static double plain_seconds(const node_speed *rank, double seconds)
{
    return seconds / rank->descents / thread_share(rank);
}

static double rows_per_second(const node_speed *rank, const row_cost *row)
{
    double plain = row->descents + row->rest + row->input + row->output;
    return cores_of(rank) /
           (row->sweeps / rank->sweeps + row->products / rank->products + plain / rank->descents);
}

/* Blocks that go to threads as those come free. Silent ranks get none. */
typedef struct {
    const inference_cluster *cluster;
    const row_cost *row;
    double block_rows, count;
    double last_share;    /* of a whole block, that the last one holds */
    double usual_seconds; /* of a block */
} dealing;

static double block_seconds(const dealing *blocks, const node_speed *rank)
{
    return blocks->block_rows * rank->threads / rows_per_second(rank, blocks->row);
}

static double blocks_started_by(const dealing *blocks, double moment)
{
    double started = 0;
    for (size_t r = 0; r < blocks->cluster->rank_count; r++) {
        const node_speed *rank = &blocks->cluster->ranks[r];
        if (rank->cores > 0)
            started += rank->threads * (floor(moment / block_seconds(blocks, rank)) + 1);
    }
    return started;
}

static double last_start(const dealing *blocks, double at_most)
{
    double early = 0, late = at_most;
    for (size_t step = 0; step < BISECTIONS; step++) {
        double middle = (early + late) / 2;
        if (blocks_started_by(blocks, middle) < blocks->count)
            early = middle;
        else
            late = middle;
    }
    return late;
}

/* The work ends with the slowest of the blocks that are under way when the last one starts, or
 * with a backup copy of it. With few blocks and uneven ranks, that is far from the mean rate. */
static double last_end(const dealing *blocks, double at_most)
{
    double moment = last_start(blocks, at_most), end = 0, threads_used = 0;
    double backed_up = (LATE_FACTOR + 1) * blocks->usual_seconds + LATE_MARGIN;
    for (size_t r = 0; r < blocks->cluster->rank_count && threads_used < blocks->count; r++) {
        const node_speed *rank = &blocks->cluster->ranks[r];
        if (rank->cores == 0)
            continue;
        double seconds = block_seconds(blocks, rank), start = floor(moment / seconds) * seconds;
        threads_used += rank->threads;
        bool has_last = start > 0 ? start > moment * (1 - 1e-6) : threads_used >= blocks->count;
        seconds *= has_last && rank->threads == 1 ? blocks->last_share : 1;
        end = fmax(end, start + fmin(seconds, backed_up));
    }
    return end;
}

/* Each rank loses its own loading, and gets no block before the root has loaded too. */
static mode_parts share_out_rows(const inference_workload *work, const row_cost *row,
                                 const inference_cluster *cluster)
{
    double loading = START_SECONDS + work->model_bytes * LOAD_SECONDS;
    double rate = 0, rows_lost = 0, threads = 0;
    for (size_t r = 0; r < cluster->rank_count; r++) {
        const node_speed *rank = &cluster->ranks[r];
        if (rank->cores == 0)
            continue;
        double ready = fmax(plain_seconds(rank, loading), plain_seconds(cluster->ranks, loading));
        rate += rows_per_second(rank, row);
        rows_lost += rows_per_second(rank, row) * ready;
        threads += rank->threads;
    }
    dealing blocks = {
        .cluster = cluster, .row = row, .block_rows = fmax(fmin(work->chunk_rows, work->rows), 1)};
    blocks.count = ceil(work->rows / blocks.block_rows);
    blocks.last_share = work->rows / blocks.block_rows - (blocks.count - 1);
    blocks.usual_seconds = blocks.block_rows * threads / rate;
    double fluid = work->rows / rate;
    return (mode_parts){.load = rows_lost / rate, .compute = fmax(last_end(&blocks, fluid), fluid)};
}

/* The root's main thread receives while tasks run, so all but the last round trip is hidden unless
 * it takes longer than they do. */
static double receiving_seconds(const inference_cluster *cluster, double bytes, double tasks,
                                double computing)
{
    double ranks = (double)cluster->rank_count;
    double busy = bytes * (ranks - 1) / ranks / cluster->link.bandwidth + tasks * TASK_SECONDS;
    busy /= thread_share(cluster->ranks);
    return cluster->link.latency + fmax(busy / ranks, busy - computing);
}

static mode_parts estimate_data(const inference_workload *work, const inference_cluster *cluster)
{
    mode_parts parts = share_out_rows(work, &work->row_seconds, cluster);
    double tasks =
        fmin(work->rows / work->chunk_rows, BLOCKS_PER_THREAD * (double)cluster->rank_count);
    parts.transfer =
        receiving_seconds(cluster, work->rows * work->output_bytes, tasks, parts.compute);
    return parts;
}

static row_cost part_of_row(const row_cost *all, double members, double inputs, double outputs)
{
    return (row_cost){members * all->sweeps, members * all->descents, members * all->products,
                      members * all->rest,   inputs * all->input,     outputs * all->output};
}

/* Folds are dealt from the heaviest down, and rank 0 gets the first. */
static double share_of_members(const inference_workload *work, double part_count, size_t rank)
{
    double first = fmax(1 / part_count, work->heaviest_fold);
    return rank == 0 ? first : (1 - first) / (part_count - 1);
}

/* While each part stays with its owner, the slowest sets the pace. Ranks without a part help that
 * one at once, and the others after idling for as long as a takeover is thought to cost. */
static double pipeline_seconds(const inference_workload *work, const inference_cluster *cluster,
                               double part_count)
{
    row_cost whole = part_of_row(&work->row_seconds, 1, part_count, 1);
    double rate = 0, helping_rate = 0, slowest = 0, slowest_rate = 0;
    for (size_t r = 0; r < cluster->rank_count; r++) {
        const node_speed *rank = &cluster->ranks[r];
        rate += rows_per_second(rank, &whole);
        if ((double)r >= part_count) {
            helping_rate += rows_per_second(rank, &whole);
            continue;
        }
        row_cost own = part_of_row(&work->row_seconds, share_of_members(work, part_count, r), 1, 0);
        double seconds = work->rows / rows_per_second(rank, &own);
        slowest_rate = seconds > slowest ? rows_per_second(rank, &whole) : slowest_rate;
        slowest = fmax(slowest, seconds);
    }
    double busy_rate = slowest_rate + helping_rate, balanced = work->rows / rate;
    double idling = TAKEOVER_SECONDS + work->model_bytes / part_count * TAKEOVER_BYTE_SECONDS;
    double taken_over = balanced + idling * (1 - busy_rate / rate);
    return fmax(fmin(slowest * slowest_rate / busy_rate, taken_over), balanced);
}

/* Every rank reads every row and runs its part of the members, and the sums meet on the root. */
static mode_parts estimate_model(const inference_workload *work, const inference_cluster *cluster)
{
    double part_count = fmin((double)cluster->rank_count, work->folds);
    double share = share_of_members(work, part_count, 0);
    inference_workload part = *work;
    part.model_bytes *= share;
    part.row_seconds = part_of_row(&work->row_seconds, share, 1, 1);
    part.rows = fmin(work->chunk_rows, work->rows);
    mode_parts parts = share_out_rows(&part, &part.row_seconds, cluster);

    double one_block = parts.compute, pipeline = pipeline_seconds(work, cluster, part_count);
    double draining = one_block / 2 * (1 - part.rows / fmax(work->rows, 1));
    parts.compute = fmax(pipeline + draining, one_block);
    double bytes = work->rows * ((part_count + 1) * work->sum_bytes + work->output_bytes);
    double tasks = (part_count + 1) * fmin(work->rows / work->chunk_rows, BLOCKS_PER_THREAD);
    parts.transfer = work->levels * receiving_seconds(cluster, bytes, tasks, parts.compute);
    return parts;
}

/* As `data`, but each chunk has the wide layers gathered for it. Only the first panel of a layer is
 * waited for, unless the links are slower than the products. */
static mode_parts estimate_coded(const inference_workload *work, const inference_cluster *cluster)
{
    double ranks = (double)cluster->rank_count, chunks = ceil(work->rows / work->chunk_rows);
    double weights = work->wide.weights * ranks / (ranks - (double)cluster->tolerance);
    inference_workload gathering = *work;
    gathering.row_seconds.rest += weights * GATHER_SECONDS * chunks / fmax(work->rows, 1);
    mode_parts parts = estimate_data(&gathering, cluster);
    double turns = ceil(chunks / ranks);
    double moving = turns * weights * sizeof(float) * (1 - 1 / ranks) / cluster->link.bandwidth;
    parts.transfer += turns * work->wide.layers * cluster->link.latency / cluster->ranks->threads +
                      fmax(moving - parts.compute, moving * FIRST_PANEL_SHARE);
    return parts;
}

mode_parts mode_estimate(mode_kind mode, const inference_workload *work,
                         const inference_cluster *cluster)
{
    mode_parts parts = mode == MODE_DATA    ? estimate_data(work, cluster)
                       : mode == MODE_MODEL ? estimate_model(work, cluster)
                                            : estimate_coded(work, cluster);
    parts.write = FLUSH_SECONDS + work->rows * work->output_bytes * WRITE_SECONDS;
    return parts;
}
