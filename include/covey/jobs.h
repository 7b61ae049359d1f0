/* Training and prediction over the ranks of a context. */
#ifndef COVEY_JOBS_H
#define COVEY_JOBS_H

#include <covey/context.h>
#include <covey/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Trains an ensemble on `table` to predict the column named by the option "target". Collective.
 *
 * With the option "output" the model is saved there too. On success the root owns `*model` and
 * frees it with covey_model_free(); the others get NULL. `model` itself may be NULL.
 * On failure every responsive rank gets the same status and message.
 */
COVEY_API covey_status covey_train(covey_context *context, const covey_table *table,
                                   const covey_options *options, covey_model **model,
                                   covey_error *error);

/* Predicts every row of `table` with the model in the file `model_path`, into the file named by the
 * option "output": HDF5 if that ends in .h5 or .hdf5, Parquet if in .parquet, and CSV otherwise.
 * Collective.
 *
 * The option "mode" says how the ranks share the work, "memory" what each may hold, and "keep"
 * which columns are copied to the output. On a context of one rank, the output "-" is CSV on file
 * descriptor 1, written as the table is read; a closed pipe raises SIGPIPE unless that is ignored.
 *
 * On failure every responsive rank gets the same status and message, and an output file is
 * untouched.
 */
COVEY_API covey_status covey_predict(covey_context *context, const char *model_path,
                                     const covey_table *table, const covey_options *options,
                                     covey_error *error);

/* As covey_predict(), but writes the values of covey_model_explain(). Each rank holds the whole
 * model.
 */
COVEY_API covey_status covey_explain(covey_context *context, const char *model_path,
                                     const covey_table *table, const covey_options *options,
                                     covey_error *error);

/* Writes the file that covey_table_import() would, byte for byte. Collective over the ranks of
 * `context`, which share the parsing of each large CSV file that is neither compressed nor
 * converted.
 *
 * Only the root's `table` and `options` count. The summary has the keys of covey_table_describe().
 */
COVEY_API covey_status covey_import(covey_context *context, const covey_table *table,
                                    const covey_options *options, covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
