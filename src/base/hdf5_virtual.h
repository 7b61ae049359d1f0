/* Virtual datasets, whose values lie in other files. */
#ifndef COVEY_BASE_HDF5_VIRTUAL_H
#define COVEY_BASE_HDF5_VIRTUAL_H

#include "src/base/hdf5_scope.h"

/* HDF5 reads the part of a virtual dataset whose source file is gone as zeros, without a word.
 * `creation` is the property list of the dataset `name`. */
covey_status hdf5_check_sources(hid_t creation, const char *path, const char *name,
                                covey_error *error);

#endif
