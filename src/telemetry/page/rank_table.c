#include "src/telemetry/page/rank_table.h"

#include "src/telemetry/page/packing.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    double row, is_outlier, passed_over, lost, threads, cores;
    double busy, idle, runnable, compute, transfer, peak_bytes, bytes, cycles, instructions;
} rank_entry;

json_t *rank_table_describe_places(const trace *run)
{
    buffer paths = {0};
    for (size_t rank = 0; rank < run->rank_count; rank++) {
        const char *path = run->ranks[rank].place.path;
        buffer_put(&paths, path, strlen(path) + 1, 1);
    }
    json_t *packed = pack_text(&paths);
    buffer_release(&paths);
    return packed;
}

static double known(double positive)
{
    return positive > 0 ? positive : NAN;
}

static rank_entry entry_of(const rank_facts *facts, const rank_verdict *verdict, const total *sum)
{
    return (rank_entry){.is_outlier = verdict->is_outlier,
                        .passed_over = facts->passed_over,
                        .lost = facts->lost,
                        .threads = known(facts->threads),
                        .cores = known(facts->cores),
                        .busy = verdict->busy_seconds,
                        .idle = verdict->wait_seconds,
                        .runnable = sum->runnable_seconds,
                        .compute = verdict->compute_factor,
                        .transfer = verdict->transfer_factor,
                        .peak_bytes = known((double)facts->peak_bytes),
                        .bytes = sum->bytes,
                        .cycles = sum->cycles,
                        .instructions = sum->instructions};
}

json_t *rank_table_describe(const studied_run *studied, const row_layout *layout,
                            const totals *sums)
{
    const trace *run = studied->run;
    precision measured = precision_for(run->rank_count);
    const packed_field fields[] = {
        {"row", offsetof(rank_entry, row), PRECISION_FINE},
        {"isOutlier", offsetof(rank_entry, is_outlier), PRECISION_ROUGH},
        {"passedOver", offsetof(rank_entry, passed_over), PRECISION_ROUGH},
        {"lost", offsetof(rank_entry, lost), PRECISION_ROUGH},
        {"threads", offsetof(rank_entry, threads), PRECISION_FINE},
        {"cores", offsetof(rank_entry, cores), PRECISION_FINE},
        {"busy", offsetof(rank_entry, busy), measured},
        {"idle", offsetof(rank_entry, idle), measured},
        {"runnable", offsetof(rank_entry, runnable), measured},
        {"compute", offsetof(rank_entry, compute), measured},
        {"transfer", offsetof(rank_entry, transfer), measured},
        {"peakBytes", offsetof(rank_entry, peak_bytes), measured},
        {"bytes", offsetof(rank_entry, bytes), measured},
        {"cycles", offsetof(rank_entry, cycles), measured},
        {"instructions", offsetof(rank_entry, instructions), measured},
    };
    buffer entries = {0};
    for (size_t rank = 0; rank < run->rank_count; rank++) {
        rank_entry entry =
            entry_of(&run->ranks[rank], &studied->found->ranks[rank], &sums->by_rank[rank]);
        entry.row = layout->row_of_rank[rank];
        buffer_put(&entries, &entry, 1, sizeof entry);
    }
    json_t *table = pack_table(&entries, sizeof(rank_entry), fields, COUNT_OF(fields));
    buffer_release(&entries);
    return table;
}
