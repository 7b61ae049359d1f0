/* Judging a column once all its cells have been seen, so that none is misread in silence. */
#ifndef COVEY_TABLE_PARSE_DIAGNOSIS_H
#define COVEY_TABLE_PARSE_DIAGNOSIS_H

#include "src/table/bin_fit.h"
#include "src/table/parse/interpreter.h"

/* Gives the columns of numbers that have not shown their decimal mark that of the others. */
void diagnose_marks(interpreter *readers, size_t count);

/* Fails for a column that is evidently damaged, or can be read in two ways. Sets `*rescan`, and
 * corrects the column's kind, when its cells were read under a wrong guess. */
covey_status diagnose_guess(interpreter *reader, const reading *context,
                            const column_sample *sample, bool *rescan, covey_error *error);

/* Fails or warns when a category is mostly numbers or dates. `stray` is from the scan that took it
 * for those, if one did. */
covey_status diagnose_category(const interpreter *reader, const reading *context,
                               const sighting *stray, covey_error *error);

/* Tells the user of the doubtful cells in all columns of a finished reading. */
void diagnose_doubts(const interpreter *readers, size_t count, const reading *context);

#endif
