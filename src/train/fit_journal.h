/* The finished fits of a training job and the checkpoints of distributed ones, kept beside its
 * output so that a stopped job can resume. For the root's main thread. docs/formats.md describes
 * the file.
 *
 * A job can do without its journal, so trouble with the file is a warning and never a failure.
 */
#ifndef COVEY_TRAIN_FIT_JOURNAL_H
#define COVEY_TRAIN_FIT_JOURNAL_H

#include "src/base/files.h"
#include "src/train/member_list.h"

/* NULL is no journal: every call accepts it. */
typedef struct fit_journal fit_journal;

/* `output` is claimed, which is what keeps a second job away; if it has no target, `*opened` is
 * NULL. A journal of other data or options is set aside with a warning. `list` has every fit that
 * the job may want: it is not kept, and may shrink afterwards. Borrows `audience`. */
covey_status fit_journal_open(fit_journal **opened, const output_file *output,
                              const training_data *data, const member_list *list,
                              const listener *audience, covey_error *error);

/* If an earlier run finished `fit`: reads its result into the empty `result`, for
 * member_list_accept(), sets the fit's `rank`, `seconds` and `resumed`, and returns true. Once for
 * each fit. */
bool fit_journal_recall(fit_journal *journal, listed_fit *fit, buffer *result);

/* Call after member_list_accept(), with `rank` and `seconds` set. It passes over a resumed fit. */
void fit_journal_append(fit_journal *journal, const listed_fit *fit);

/* A fit's checkpoints count from 0, and each adds to those before it. */
void fit_journal_checkpoint(fit_journal *journal, const listed_fit *fit, size_t number,
                            cursor progress);

/* Appends those of earlier runs to `progress`, and returns how many they are. */
size_t fit_journal_recall_checkpoints(fit_journal *journal, const listed_fit *fit,
                                      buffer *progress);

/* Call once the model is safely written. The journal must still be closed. */
void fit_journal_remove(fit_journal *journal);

/* Call before the output is released, with how the job ended. If `outcome` is a failure and work
 * is kept, a note tells the user how to resume. A journal with none is removed. */
void fit_journal_close(fit_journal *journal, covey_status outcome);

#endif
