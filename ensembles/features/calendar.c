/* A date's place in the day, week, month or year; and its sine and cosine, which tell a network
 * that the ends meet. */
#include "ensembles/features/calendar.h"

#include "ensembles/features/lookup.h"

#include <time.h>

enum { DAY = 86400, WIDTH = 3 };

typedef enum { OF_DAY, OF_WEEK, OF_MONTH, OF_YEAR, CYCLE_COUNT } cycle;

static const struct {
    cell_coding coding;
    double places, days;
} cycles[CYCLE_COUNT] = {[OF_DAY] = {CODE_MINUTE, 24, 1},
                         [OF_WEEK] = {CODE_WEEKDAY, 7, 7},
                         [OF_MONTH] = {CODE_LEAP_DAY, 31, 31},
                         [OF_YEAR] = {CODE_LEAP_DAY, 366, 366}};

/* With fewer turns, a place says nothing that the date doesn't, and misleads about later ones. */
static const double LEAST_TURNS = 1.5;

/* Edges are values of the column, or lie just above those that have a fraction. */
bool calendar_has_times(const column *dates)
{
    for (size_t i = 1; i < dates->edge_count; i++)
        if (fmod(dates->edges[i] - dates->edges[0], DAY) != 0)
            return true;
    return false;
}

void calendar_propose(const column *dates, uint32_t feature, buffer *recipes)
{
    size_t edges = dates->edge_count;
    double days = edges > 1 ? (dates->edges[edges - 1] - dates->edges[0]) / DAY : 0;
    for (uint32_t each = 0; each < CYCLE_COUNT; each++) {
        feature_recipe recipe = {&calendar_generator, each, 1, {{feature, cycles[each].coding}}};
        if (days >= LEAST_TURNS * cycles[each].days &&
            (each != OF_DAY || calendar_has_times(dates)))
            buffer_put(recipes, &recipe, 1, sizeof recipe);
    }
}

static covey_status study_cycle(feature_study *study, arena *memory, covey_error *error)
{
    int64_t period = code_scale_of(study->recipe->sources[0].coding).period;
    study->keys = key_index_make((size_t)period, memory);
    for (int64_t code = 0; !memory->failed && code < period; code++)
        key_index_add(&study->keys, (uint64_t)code);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

/* Weeks begin on Monday, so that a weekend is in one piece. */
static double place_in_cycle(cycle which, time_t seconds)
{
    struct tm parts;
    gmtime_r(&seconds, &parts);
    if (which == OF_DAY)
        return parts.tm_hour + parts.tm_min / 60.0;
    if (which == OF_WEEK)
        return (parts.tm_wday + 6) % 7;
    return which == OF_MONTH ? parts.tm_mday - 1 : parts.tm_yday;
}

static void tabulate(const feature_study *study, const float *weights, float *values)
{
    (void)weights;
    cycle which = study->recipe->variant;
    double unit = code_scale_of(cycles[which].coding).unit;
    for (size_t code = 0; code < study->keys.count; code++, values += WIDTH) {
        double place = place_in_cycle(which, (time_t)(unit * (double)code));
        double angle = 2 * M_PI * place / cycles[which].places;
        values[0] = (float)place;
        values[1] = (float)sin(angle);
        values[2] = (float)cos(angle);
    }
    values[0] = values[1] = values[2] = NAN;
}

const generator_kind calendar_generator = {
    .variants =
        (const char *const[]){"time of day", "day of week", "day of month", "day of year", NULL},
    .fewest_sources = 1,
    .most_sources = 1,
    .most_features = WIDTH,
    .study = study_cycle,
    .learn = tabulate,
    .apply = lookup_apply,
    .onnx = lookup_onnx,
};
