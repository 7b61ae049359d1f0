/* Finding the dataset that a user means, in an open HDF5 file. */
#ifndef COVEY_MATRIX_CONTENTS_H
#define COVEY_MATRIX_CONTENTS_H

#include "src/base/arena.h"
#include "src/base/hdf5_scope.h"

/* Checks that `*name` is a dataset of `handle`, the file `path`, or if it is NULL sets it to the
 * only one there. Otherwise the message lists those that the file has. */
covey_status contents_find(hid_t handle, const char *path, const char **name, arena *memory,
                           covey_error *error);

#endif
