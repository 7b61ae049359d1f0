/* Gathers spans and ranks in bounded buffers, which a thread of its own appends to the live log
 * every `interval` seconds. So the log stays fresh while the caller is busy, and the caller waits
 * for the file system only if the buffers fill up. One thread makes all calls. */
#ifndef COVEY_TELEMETRY_TRACEFILE_LOG_WRITE_H
#define COVEY_TELEMETRY_TRACEFILE_LOG_WRITE_H

#include "src/telemetry/trace.h"

typedef struct log_writer log_writer;

#define LOG_INTERVAL 0.5

/* `about` is a trace without spans, whose `seconds` is the time now. `claim` is the trace's partial
 * file: the log gets its permissions, and is not begun once another job has taken that over.
 * Without one, it gets those of any new file. */
covey_status log_writer_start(log_writer **started, const char *path, const char *claim,
                              const trace *about, double interval, covey_error *error);

/* An earlier log at the path stays until this is called, the buffers fill up or the log is
 * finished, so that a job which is refused for its input does not cost it. */
void log_writer_replace_earlier(log_writer *writer);

/* These fail from the first write that has failed. The file is then gone, to return its space. */
covey_status log_writer_span(log_writer *writer, const span *timed, covey_error *error);
covey_status log_writer_rank(log_writer *writer, size_t rank, const rank_facts *facts,
                             covey_error *error);

/* Replaces the heading, which must keep its number of ranks. */
covey_status log_writer_describe(log_writer *writer, const trace *about, covey_error *error);

/* Writes what is left. Nothing may be added afterwards. */
covey_status log_writer_finish(log_writer *writer, covey_error *error);

/* Frees the writer, and removes its file unless it is to `keep` that. Accepts NULL. */
void log_writer_close(log_writer *writer, bool keep);

#endif
