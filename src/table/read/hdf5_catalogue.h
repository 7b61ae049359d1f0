/* The columns that the datasets of a plain HDF5 file hold. */
#ifndef COVEY_TABLE_READ_HDF5_CATALOGUE_H
#define COVEY_TABLE_READ_HDF5_CATALOGUE_H

#include "src/base/hdf5_packing.h"
#include "src/table/read/matching.h"

typedef enum { HELD_NUMBER, HELD_ENUM, HELD_FIXED_TEXT, HELD_VARIABLE_TEXT } held_as;

/* Adjacent columns that one read gives: a dataset, or one member of a compound one. */
typedef struct {
    const char *name;
    hid_t dataset, memory_type;
    uint64_t rows;
    size_t first_column, columns;
    const char *array_shape; /* of a row, without its axes of length 1; NULL for one cell */
    bool is_matlabs;         /* its axes are stored in reverse, so the last one is the rows */
    bool is_time;            /* unpacking gives Unix seconds */
    held_as held;
    hdf5_packing packing;
    size_t item_size;                                       /* in memory */
    cell_type number_type;                                  /* of HELD_NUMBER */
    enum { NOT_LONG, LONG_SIGNED, LONG_UNSIGNED } integers; /* of 64 bits are read as such */
    const char **enum_names; /* of HELD_ENUM, whose items are int64_t */
    int64_t *enum_values;
    size_t enum_count;
} hdf5_slab;

/* Its handles outlive any scope, so that HDF5's lock is free while the rows are being used. */
typedef struct {
    arena memory;
    buffer slabs;   /* of hdf5_slab */
    buffer columns; /* of source_column */
    buffer handles; /* of hid_t */
} hdf5_catalogue;

/* `object` is a group, one dataset, or NULL for the root. Adds the files that hold the values to
 * `files`. Call catalogue_close() afterwards, on failure too. */
covey_status catalogue_open(hdf5_catalogue *found, const char *path, const char *object,
                            const reading *context, input_set *files, covey_error *error);
void catalogue_close(hdf5_catalogue *found);

#endif
