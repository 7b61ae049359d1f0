/* Reading any covey_table as a stream of chunks of cells. */
#ifndef COVEY_TABLE_READ_SOURCE_H
#define COVEY_TABLE_READ_SOURCE_H

#include "src/base/inputs.h"
#include "src/table/chunk.h"
#include "src/table/read/read_options.h"
#include "src/table/schema.h"

#include <covey/table.h>

/* The table's path, or a phrase for one in memory: for messages. */
const char *source_name(const covey_table *table);

/* The file that the table is read from, without any ":/group"; NULL for one in memory, a
 * folder and standard input. */
const char *source_file(const covey_table *table);

/* Adds the files that the table is read from, of which an HDF5 table may have many. Accepts a NULL
 * table. */
covey_status source_find_files(const covey_table *table, input_set *files, covey_error *error);

/* True for the table "-": CSV on standard input, which can be read only once. */
bool source_is_stream(const covey_table *table);

/* Refuses an option that can't apply to the table's kind of file, such as --decimal to an import.
 */
covey_status source_check_options(const covey_table *table, const read_options *options,
                                  covey_error *error);

/* Reads `table` the way a schema that is already known sees it. Cell i of each row comes from the
 * column named as wanted[i], wherever that is, as a value of that column's kind and levels. A NULL
 * in `wanted` gives missing cells, and other columns are passed over. The options'
 * helpers take part only if the sink is spill_append(). Safe from several threads. */
covey_status source_read_as(const covey_table *table, const read_options *options,
                            const column *const *wanted, size_t width, chunk_sink sink, void *user,
                            covey_error *error);

#endif
