/* The link to covey-parquet, the helper that reads and writes Parquet with libparquet.
 *
 * It is a process of its own since libparquet brings some hundred libraries, whose versions clash
 * with those of MPI, HDF5 and pyarrow, and since a damaged file then can't take a rank down. */
#ifndef COVEY_BASE_PARQUET_LINK_H
#define COVEY_BASE_PARQUET_LINK_H

#include "src/base/buffer.h"
#include "src/base/files.h"
#include "src/base/parquet_protocol.h"

#include <sys/types.h>

/* A zeroed link is closed. */
typedef struct {
    pid_t helper;
    int socket;
    const char *subject; /* the file at hand, for messages; borrowed */
    buffer received;
} parquet_link;

/* Going by its first bytes. */
bool parquet_is_file(const char *path);

/* Fails, with the way to get it, if this Covey has no helper. */
covey_status parquet_check_available(const char *subject, covey_error *error);

/* Starts the helper unless it runs. It writes into `target`, which is NULL for reading. */
covey_status parquet_link_open(parquet_link *link, const char *subject, const file *target,
                               covey_error *error);

/* Sends a request, whose body it takes, and waits for the answer. That is valid until the next. */
covey_status parquet_link_ask(parquet_link *link, parquet_message request, buffer *body,
                              cursor *answer, covey_error *error);

void parquet_link_close(parquet_link *link);

#endif
