/* Deciding which source column feeds each cell of a row, and how it is interpreted. */
#ifndef COVEY_TABLE_READ_MATCHING_H
#define COVEY_TABLE_READ_MATCHING_H

#include "src/table/read/collector.h"

/* Sets the collector's `width`, `readers`, `first_cell` and `next_cell`. */
covey_status match_columns(collector *into, const source_column *columns, size_t count,
                           covey_error *error);

#endif
