/* Distilling an ensemble into a small, fast model. Needs no MPI. */
#ifndef COVEY_COMPACT_H
#define COVEY_COMPACT_H

#include <covey/table.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Teaches a small model what the one in `model_path` predicts on rows like those of `table`, which
 * needs no target, and saves it as the option "output" says. Unless `summary` is NULL it gets a
 * JSON object with both models' sizes, times and scores, which the caller frees with covey_free().
 */
COVEY_API covey_status covey_compact(const char *model_path, const covey_table *table,
                                     const covey_options *options, char **summary,
                                     covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
