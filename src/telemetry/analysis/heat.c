#include "src/telemetry/analysis/heat.h"

/* A map has fewer columns when there are many ranks, so that it stays within MOST_CELLS. */
enum { MOST_COLUMNS = 128, FEWEST_COLUMNS = 32, MOST_CELLS = 1 << 22 };

static void open_map(study *self, job_phase which, heat_map *map)
{
    phase_study *phase = &self->phases[which];
    size_t ranks = self->run->rank_count;
    size_t iterations = (size_t)(phase->last_iteration - phase->first_iteration) + 1;
    size_t most = size_clamp(MOST_CELLS / ranks, FEWEST_COLUMNS, MOST_COLUMNS);
    size_t per_column = divide_up(iterations, most), columns = divide_up(iterations, per_column);
    *map = (heat_map){.phase = which,
                      .columns = columns,
                      .first_iteration = phase->first_iteration,
                      .iterations_per_column = (int64_t)per_column,
                      .factors = ARENA_ARRAY(&self->result->memory, float, ranks *columns)};
    phase->heat = map;
    phase->heat_expected = ARENA_ARRAY(&self->memory, float, ranks *columns);
}

void heat_maps_open(study *self)
{
    analysis *result = self->result;
    result->heat_maps = ARENA_ARRAY(&result->memory, heat_map, PHASE_COUNT);
    for (job_phase phase = 0; result->heat_maps && phase < PHASE_COUNT; phase++)
        if (self->phases[phase].has_work)
            open_map(self, phase, &result->heat_maps[result->heat_map_count++]);
}

void heat_map_add(phase_study *phase, const span *timed, effort made)
{
    heat_map *map = phase->heat;
    if (!map || timed->iteration > phase->last_iteration)
        return;
    int64_t offset =
        timed->iteration > map->first_iteration ? timed->iteration - map->first_iteration : 0;
    size_t cell = timed->rank * map->columns + (size_t)(offset / map->iterations_per_column);
    map->factors[cell] += made.seconds;
    phase->heat_expected[cell] += made.expected;
}

void heat_maps_close(study *self)
{
    for (phase_study *phase = self->phases; phase < self->phases + PHASE_COUNT; phase++) {
        size_t cells = phase->heat ? self->run->rank_count * phase->heat->columns : 0;
        for (size_t cell = 0; cell < cells; cell++) {
            float expected = phase->heat_expected[cell], *factor = &phase->heat->factors[cell];
            *factor = expected > 0 ? *factor / expected : NAN;
        }
    }
}
