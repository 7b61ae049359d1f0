/* The kinds of source. Each feeds all its rows, in input order, to a collector. */
#ifndef COVEY_TABLE_READ_READERS_H
#define COVEY_TABLE_READ_READERS_H

#include "src/table/read/collector.h"

/* Chooses among the others, by the content of the file. */
covey_status table_feed(const covey_table *table, collector *into, covey_error *error);

covey_status csv_feed(const char *path, collector *into, covey_error *error);
covey_status csv_feed_standard_input(collector *into, covey_error *error);

/* `object` is a group or one dataset. */
covey_status hdf5_feed(const char *path, const char *object, collector *into, covey_error *error);

covey_status prepared_feed(const char *path, collector *into, covey_error *error);

#endif
