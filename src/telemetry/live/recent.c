#include "src/telemetry/live/recent.h"

#include <math.h>
#include <string.h>

enum { SPANS_PER_RANK = 32, FEWEST_SPANS = 8192 };

static covey_status pass_recent(const trace *self, span_fields wanted, span_visitor *visit,
                                void *user, covey_error *error)
{
    (void)wanted;
    const recent_spans *recent = (const recent_spans *)self;
    return visit(user, BUFFER_ITEMS(&recent->spans, span), self->span_count, error);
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
    span kept = *timed;
    kept.iteration = NO_ITERATION;
    buffer_put(&recent->spans, &kept, 1, sizeof kept);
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
