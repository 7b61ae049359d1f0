/* Joins what the two sides of a profiled program's sampled messages saw, and compares their clocks.
 *
 * A half is a span from when its side was ready until it was done. Its `family` is the peer, `task`
 * its number among those between the two, `steps` its tag, `work` the messages that it stands for,
 * and `bytes` -1 on the receiving side. With ALL_RANKS as the peer, it is a call that no rank
 * leaves before all have entered. */
#ifndef COVEY_TELEMETRY_TRACEFILE_MESSAGES_H
#define COVEY_TELEMETRY_TRACEFILE_MESSAGES_H

#include "src/base/buffer.h"
#include "src/telemetry/span.h"

#define ALL_RANKS UINT32_MAX

/* A zeroed one is empty. A lack of memory shows in its buffers. */
typedef struct {
    buffer halves;   /* as they came; after the join, whole messages */
    buffer meetings; /* of the first rank that had any */
    uint32_t first_rank;
    double least_lead, most_lead; /* of the current rank's clock over that one's */
} message_book;

/* Ranks come one after the other. Times count from one moment, by each rank's own clock. */
void messages_begin_rank(message_book *book);
void messages_add(message_book *book, const span *half);

/* By how much the current rank's clock must at least be ahead, for no rank to have left a meeting
 * before another came; and how far that may still be off. */
double messages_clock_lead(const message_book *book, double *uncertainty);

/* `corrections` are added to each rank's times. Returns the number of whole messages. */
size_t messages_join(message_book *book, const double *corrections, size_t ranks);

span messages_span(const message_book *book, size_t index);
void messages_release(message_book *book);

#endif
