#include "src/telemetry/analysis/chores.h"

#include <math.h>

typedef struct {
    double start, end;
    double total; /* seconds of this one and all before */
} chore;

void chores_add(buffer *chores, const span *timed)
{
    size_t count = BUFFER_COUNT(chores, chore);
    double before = count ? BUFFER_ITEMS(chores, chore)[count - 1].total : 0;
    chore added = {timed->start, timed->end, before + timed->end - timed->start};
    buffer_put(chores, &added, 1, sizeof added);
}

static double seconds_until(const buffer *chores, double moment)
{
    const chore *items = BUFFER_ITEMS(chores, chore);
    size_t begun = 0;
    for (size_t end = BUFFER_COUNT(chores, chore); begun < end;) {
        size_t middle = begun + (end - begun) / 2;
        if (items[middle].start < moment)
            begun = middle + 1;
        else
            end = middle;
    }
    return begun ? items[begun - 1].total - fmax(0, items[begun - 1].end - moment) : 0;
}

double chores_during(const buffer *chores, const span *timed)
{
    return seconds_until(chores, timed->end) - seconds_until(chores, timed->start);
}
