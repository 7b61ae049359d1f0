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

static size_t column_of(const heat_map *map, int64_t iteration)
{
    int64_t offset = iteration > map->first_iteration ? iteration - map->first_iteration : 0;
    return (size_t)(offset / map->iterations_per_column);
}

void heat_map_prefetch(const phase_study *phase, const span *timed)
{
    const heat_map *map = phase->heat;
    if (!map || timed->iteration > phase->last_iteration)
        return;
    size_t cell = timed->rank * map->columns + column_of(map, timed->iteration);
    __builtin_prefetch(&map->factors[cell], 1);
    __builtin_prefetch(&phase->heat_expected[cell], 1);
}

/* The steps of an independent task are iterations, and those of a round lie within one. */
static int64_t last_iteration_of(const phase_study *phase, const span *timed)
{
    if (phase->in_rounds || timed->steps <= 1 || timed->iteration < 0)
        return timed->iteration;
    int64_t room = phase->last_iteration - timed->iteration;
    return timed->iteration + (timed->steps - 1 < room ? timed->steps - 1 : room);
}

void heat_map_add(phase_study *phase, const span *timed, effort made)
{
    heat_map *map = phase->heat;
    if (!map || timed->iteration > phase->last_iteration)
        return;
    int64_t last_iteration = last_iteration_of(phase, timed);
    size_t first = column_of(map, timed->iteration);
    size_t last = last_iteration == timed->iteration ? first : column_of(map, last_iteration);
    size_t row = timed->rank * map->columns;
    float share = 1 / (float)(last - first + 1);
    for (size_t cell = row + first; cell <= row + last; cell++) {
        map->factors[cell] += made.seconds * share;
        phase->heat_expected[cell] += made.expected * share;
    }
}

/* A program's cells are seconds for an iteration. The ranks that wait least are the slow ones, so
 * in MPI the baseline is the median. */
static void compare_cells(study *self, heat_map *map, size_t cells)
{
    arena memory = {0};
    weighted *known = ARENA_ARRAY(&memory, weighted, cells);
    size_t count = 0;
    for (size_t cell = 0; known && cell < cells; cell++)
        if (map->factors[cell] > 0)
            known[count++] = (weighted){map->factors[cell], 1};
    float baseline = (float)(map->phase == PHASE_COMPUTE ? fastest_quartile(known, count)
                                                         : quantile(known, count, 0.5));
    for (size_t cell = 0; cell < cells; cell++)
        map->factors[cell] /= baseline;
    self->memory.failed |= memory.failed;
    arena_release(&memory);
}

void heat_maps_close(study *self)
{
    for (phase_study *phase = self->phases; phase < self->phases + PHASE_COUNT; phase++) {
        size_t cells = phase->heat ? self->run->rank_count * phase->heat->columns : 0;
        for (size_t cell = 0; cell < cells; cell++) {
            float expected = phase->heat_expected[cell], *factor = &phase->heat->factors[cell];
            if (self->is_program && expected > 0) /* a phase may be over before its iteration */
                expected = fmaxf(expected, 1);
            *factor = expected > 0 ? *factor / expected : NAN;
        }
        if (self->is_program && cells > 0)
            compare_cells(self, phase->heat, cells);
    }
}
