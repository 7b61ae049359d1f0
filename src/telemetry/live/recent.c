#include "src/telemetry/live/recent.h"

#include <math.h>
#include <string.h>

enum { SPANS_PER_RANK = 32, FEWEST_SPANS = 8192, MOST_ITERATIONS = 1 << 15, BATCH = 64 };

static void find_first_iterations(const span *spans, size_t count, int64_t first[PHASE_COUNT])
{
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        first[phase] = INT64_MAX;
    for (const span *timed = spans; timed < spans + count; timed++)
        if (timed->iteration >= 0 && timed->iteration < first[timed->phase])
            first[timed->phase] = timed->iteration;
}

/* An analysis takes memory for every iteration up to the highest that it sees. */
static span renumbered(span timed, const int64_t first[PHASE_COUNT])
{
    if (timed.iteration >= 0)
        timed.iteration -= first[timed.phase];
    if (timed.iteration >= MOST_ITERATIONS)
        timed.iteration = NO_ITERATION;
    return timed;
}

static covey_status pass_recent(const trace *self, span_fields wanted, span_visitor *visit,
                                void *user, covey_error *error)
{
    (void)wanted;
    const span *spans = BUFFER_ITEMS(&((const recent_spans *)self)->spans, span);
    int64_t first[PHASE_COUNT];
    find_first_iterations(spans, self->span_count, first);
    for (size_t done = 0; done < self->span_count; done += BATCH) {
        span batch[BATCH];
        size_t count = size_min(self->span_count - done, BATCH);
        for (size_t i = 0; i < count; i++)
            batch[i] = renumbered(spans[done + i], first);
        TRY(visit(user, batch, count, error));
    }
    return COVEY_OK;
}

void recent_begin(recent_spans *recent, const trace *about)
{
    *recent = (recent_spans){.view = *about};
    recent->view.state = TRACE_UNFINISHED;
    recent->view.seconds = 0;
    recent->view.span_count = 0;
    recent->view.pass = pass_recent;
    recent->view.release = NULL;
}

static void keep_first(recent_spans *recent, size_t count)
{
    recent->view.span_count = count;
    recent->spans.size = count * sizeof(span);
}

static void forget_older_half(recent_spans *recent)
{
    span *spans = BUFFER_ITEMS(&recent->spans, span);
    size_t count = recent->view.span_count, kept = count / 2;
    memmove(spans, spans + count - kept, kept * sizeof *spans);
    keep_first(recent, kept);
}

void recent_add(recent_spans *recent, const span *timed)
{
    if (recent->view.span_count >= size_max(FEWEST_SPANS, SPANS_PER_RANK * recent->view.rank_count))
        forget_older_half(recent);
    buffer_put(&recent->spans, timed, 1, sizeof *timed);
    recent->view.span_count = BUFFER_COUNT(&recent->spans, span);
    recent->view.seconds = fmax(recent->view.seconds, timed->end);
}

void recent_forget_before(recent_spans *recent, double moment)
{
    span *spans = BUFFER_ITEMS(&recent->spans, span);
    size_t kept = 0;
    for (size_t i = 0; i < recent->view.span_count; i++)
        if (spans[i].end >= moment)
            spans[kept++] = spans[i];
    keep_first(recent, kept);
}

void recent_release(recent_spans *recent)
{
    buffer_release(&recent->spans);
}
