#include "src/telemetry/page/rows.h"

#include "src/base/order.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>

#define NO_ROW UINT32_MAX

typedef struct {
    size_t rank;
    size_t company; /* ranks in the smallest finding that blames it */
    double factor;
} outlier;

/* A lone straggler comes before the thousands under a slow switch, however slow they are. */
static int most_notable_first(const void *left, const void *right)
{
    const outlier *a = left, *b = right;
    if (a->company != b->company)
        return a->company < b->company ? -1 : 1;
    if (a->factor != b->factor)
        return a->factor > b->factor ? -1 : 1;
    return ORDER(a->rank, b->rank);
}

/* `outliers` is room for one of each rank. */
static void choose_lone_outliers(const studied_run *studied, outlier *outliers, bool *is_lone)
{
    const analysis *found = studied->found;
    size_t count = 0, ranks = studied->run->rank_count;
    for (size_t rank = 0; rank < ranks; rank++) {
        const rank_verdict *verdict = &found->ranks[rank];
        double factor = fmax(1, fmax(verdict->compute_factor, verdict->transfer_factor));
        outliers[rank] = (outlier){rank, ranks, factor};
    }
    for (size_t i = 0; i < found->finding_count; i++) {
        const finding *one = &found->findings[i];
        for (size_t k = 0; k < one->rank_count; k++) {
            outlier *blamed = &outliers[one->ranks[k]];
            blamed->company = size_min(blamed->company, one->rank_count);
        }
    }
    for (size_t rank = 0; rank < ranks; rank++)
        if (found->ranks[rank].is_outlier)
            outliers[count++] = outliers[rank];
    qsort(outliers, count, sizeof *outliers, most_notable_first);
    for (size_t i = 0; i < size_min(count, MOST_LONE_OUTLIERS); i++)
        is_lone[outliers[i].rank] = true;
}

covey_status rows_lay_out(const studied_run *studied, arena *memory, row_layout *layout,
                          covey_error *error)
{
    size_t ranks = studied->run->rank_count;
    *layout = (row_layout){.row_of_rank = ARENA_ARRAY(memory, uint32_t, ranks),
                           .rows = ARENA_ARRAY(memory, chart_row, ranks)};
    outlier *outliers = ARENA_ARRAY(memory, outlier, ranks);
    bool *is_lone = ARENA_ARRAY(memory, bool, ranks);
    if (memory->failed)
        return NO_MEMORY(error);
    choose_lone_outliers(studied, outliers, is_lone);

    size_t block = layout->block = ranks <= MOST_PLAIN_ROWS ? 1 : divide_up(ranks, POOLED_ROWS);
    for (size_t first = 0; first < ranks; first += block) {
        uint32_t healthy_row = NO_ROW, outliers_row = NO_ROW;
        for (size_t rank = first; rank < size_min(first + block, ranks); rank++) {
            bool is_outlier = studied->found->ranks[rank].is_outlier;
            uint32_t own_row = NO_ROW;
            uint32_t *row = is_lone[rank] ? &own_row : is_outlier ? &outliers_row : &healthy_row;
            if (*row == NO_ROW)
                *row = (uint32_t)layout->count++;
            layout->row_of_rank[rank] = *row;
            layout->rows[*row].ranks++;
            layout->rows[*row].threads += size_max(1, studied->run->ranks[rank].threads);
            layout->rows[*row].is_outlier = is_outlier;
        }
    }
    for (size_t row = 0; row < layout->count; row++)
        layout->lone_count += layout->rows[row].ranks == 1;
    return COVEY_OK;
}
