/* What the root learns of each rank, on its way into the record: spans moved onto the root's clock,
 * silences, and the rank's facts. Times are on the context's clock. */
#ifndef COVEY_RUNTIME_LOGBOOK_H
#define COVEY_RUNTIME_LOGBOOK_H

#include "src/runtime/context.h"
#include "src/runtime/protocol.h"

/* A zeroed one may be released. */
typedef struct {
    const covey_context *context;
    recorder *record;
    struct logbook_page *pages; /* by rank */

    /* While the root does other things, messages wait for it through no fault of their senders.
     * These say when it last looked for some, and when it came back from its latest absence of a
     * few milliseconds, and of half a second. They are on clock_now(). */
    double last_look, listening_since, watching_since;
} logbook;

/* Borrows the context and the recorder. */
covey_status logbook_begin(logbook *book, const covey_context *context, recorder *record,
                           covey_error *error);

/* Call it whenever the root looks for messages. */
void logbook_note_look(logbook *book);

/* Takes in what a rank says of itself when it is ready: its place, threads and cores. */
void logbook_introduce(logbook *book, int rank, const rank_facts *facts);

/* For a message that has just come. */
void logbook_note_vitals(logbook *book, int rank, const rank_vitals *vitals);

/* These take the trailers off messages that have just come. */
void logbook_take_vitals(logbook *book, message *received);
void logbook_take_spans(logbook *book, const message *received);
result_trailer logbook_take_result(logbook *book, message *received);

/* Another copy of the task has won. This one counts as cancelled even if it ran to its end before
 * its rank heard so, since a task must be done only once in the record. */
void logbook_note_beaten(logbook *book, int rank, uint64_t ticket);

/* Records a span that is on its rank's clock. Each thread's must come as they ran. */
void logbook_add(logbook *book, span timed);

/* Nothing has come from `rank` after `since`. Records what is new of that, in pieces. */
void logbook_note_silence(logbook *book, int rank, double since);

/* The root itself has stood still from `since` until now. Records that as its silence. */
void logbook_note_stall(logbook *book, double since);

/* Ends the rank's silence, if it has one. */
void logbook_note_answer(logbook *book, int rank);

/* Records a rank's last facts. */
void logbook_close_page(logbook *book, int rank, bool passed_over, bool lost);

void logbook_release(logbook *book);

#endif
