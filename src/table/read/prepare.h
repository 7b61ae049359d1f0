/* Preparing a table: a first pass parks its rows, and a second deals them into the file. */
#ifndef COVEY_TABLE_READ_PREPARE_H
#define COVEY_TABLE_READ_PREPARE_H

#include "src/table/read/source.h"
#include "src/table/store/prepared.h"

/* Reads `source`, works out its schema, and writes it prepared into `target`, with a scratch file
 * beside that. Only a file that is `durable` gets checksums of its shards. */
covey_status table_prepare(const covey_table *source, const read_options *options,
                           size_t shard_limit, bool durable, const file *target,
                           covey_error *error);

/* Writes `source` into the scratch file `target` as one shard with the schema `like`. The columns
 * that are not `needed` may be absent, and are missing throughout. In a column of text, each cell
 * that has no level gets a new one. */
covey_status table_prepare_like(const covey_table *source, const read_options *options,
                                const schema *like, const bool *needed, const file *target,
                                covey_error *error);

/* The same in shards, with all columns needed and new levels appended to every category. */
covey_status table_prepare_extending(const covey_table *source, const read_options *options,
                                     const schema *like, size_t shard_limit, const file *target,
                                     covey_error *error);

/* Writes the chosen rows of `source` into the scratch file `target` as one shard with its schema.
 */
covey_status table_prepare_subset(const prepared_table *source, const shard_row *chosen,
                                  size_t count, const file *target, covey_error *error);

#endif
