#include "src/telemetry/page/heat_rows.h"

#include "src/base/json.h"
#include "src/telemetry/page/packing.h"

typedef struct {
    double sum, worst, count;
} pooled_cell;

static json_t *pack_factors(const heat_map *map, size_t ranks, const row_layout *layout)
{
    arena memory = {0};
    size_t cell_count = layout->count * map->columns;
    pooled_cell *cells = ARENA_ARRAY(&memory, pooled_cell, cell_count);
    if (!cells)
        return NULL;
    for (size_t rank = 0; rank < ranks; rank++) {
        pooled_cell *cell = cells + layout->row_of_rank[rank] * map->columns;
        for (size_t column = 0; column < map->columns; column++, cell++) {
            double factor = map->factors[rank * map->columns + column];
            if (!isnan(factor))
                *cell = (pooled_cell){cell->sum + factor,
                                      factor > cell->worst ? factor : cell->worst, cell->count + 1};
        }
    }
    buffer factors = {0};
    for (size_t i = 0; i < cell_count; i++) {
        bool is_outlier = layout->rows[i / map->columns].is_outlier;
        buffer_put_f64(&factors, cells[i].count == 0 ? NAN
                                 : is_outlier        ? cells[i].worst
                                                     : cells[i].sum / cells[i].count);
    }
    json_t *packed = pack_numbers(&factors, PRECISION_ROUGH);
    buffer_release(&factors);
    arena_release(&memory);
    return packed;
}

json_t *heat_rows_describe(const studied_run *studied, const row_layout *layout)
{
    json_t *maps = json_array();
    for (size_t i = 0; i < studied->found->heat_map_count; i++) {
        const heat_map *map = &studied->found->heat_maps[i];
        json_push(&maps, json_pack("{si sI sI sI so so}", "phase", (int)map->phase, "columns",
                                   (json_int_t)map->columns, "firstIteration",
                                   (json_int_t)map->first_iteration, "iterationsPerColumn",
                                   (json_int_t)map->iterations_per_column, "balanceSaving",
                                   json_finite(map->balance_saving), "factors",
                                   pack_factors(map, studied->run->rank_count, layout)));
    }
    return maps;
}
