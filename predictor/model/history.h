/* The records of earlier fits at this site, in a folder that any number of jobs may share.
 *
 * Nothing here fails: a history that can't be used costs one warning to `audience`. A NULL `folder`
 * is no history.
 */
#ifndef COVEY_PREDICTOR_MODEL_HISTORY_H
#define COVEY_PREDICTOR_MODEL_HISTORY_H

#include "predictor/model/record.h"

enum { HISTORY_FILE_LIMIT = 128, HISTORY_BYTE_LIMIT = 1 << 20, HISTORY_JOB_LIMIT = 256 };

/* `given` unless that is NULL; else covey/history under XDG_STATE_HOME or ~/.local/state, in
 * `memory`; or NULL where there is no home. */
const char *history_folder(const char *given, arena *memory);

/* Appends fit_record items to `records`, the newest first. */
void history_read(const char *folder, const listener *audience, buffer *records);

/* The same for the text of one file. False if any line had to be skipped. */
bool history_parse(const char *text, size_t size, buffer *records);

/* Makes the folder if need be. */
bool history_is_writable(const char *folder);

/* Adds one job's records, or an even sample if they are many, and drops the oldest beyond the
 * history's size. Makes the folder if need be. False after a warning. */
bool history_append(const char *folder, const fit_record *records, size_t count,
                    const listener *audience);

#endif
