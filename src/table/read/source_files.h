/* The files that a table is read from, of which an HDF5 table may have many. */
#ifndef COVEY_TABLE_READ_SOURCE_FILES_H
#define COVEY_TABLE_READ_SOURCE_FILES_H

#include "src/base/inputs.h"
#include "src/table/read/source.h"

/* Adds them to `files`. Accepts a NULL table. */
covey_status source_find_files(const covey_table *table, input_set *files, covey_error *error);

#endif
