/* What the library and covey-parquet say to each other, over a socket on the helper's standard
 * input. Each request gets one answer. A message is a parquet_header and a body, of 64-bit words,
 * sized bytes and strings as buffer.h writes them. */
#ifndef COVEY_BASE_PARQUET_PROTOCOL_H
#define COVEY_BASE_PARQUET_PROTOCOL_H

#include <stdint.h>

typedef enum {
    PARQUET_DONE,
    PARQUET_FAILED, /* a string with the cause */

    /* A path. Answer: each column's name, Arrow format, and dictionary's format or "". */
    PARQUET_OPEN,

    /* The numbers of the columns to read, ascending. */
    PARQUET_SELECT,

    /* Answer: nothing at the end, or else the share of the file that is read as a double, a count
     * of rows, and an array for each of those columns. An array is its length, null count, offset
     * and count of buffers, those buffers, and then its dictionary if it has one. */
    PARQUET_READ,

    /* Begins a file on standard output: for each column, its name and a parquet_column. */
    PARQUET_CREATE,

    /* A count of rows, and for each column its cells as sized bytes. */
    PARQUET_APPEND,
    PARQUET_FINISH
} parquet_message;

/* Texts each end in a zero. Empty texts and NaN become nulls. */
typedef enum { PARQUET_TEXTS, PARQUET_REALS, PARQUET_WHOLES /* sent as doubles */ } parquet_column;

typedef struct {
    uint64_t message, body_bytes;
} parquet_header;

/* The "created_by" of the files that it writes. */
#define PARQUET_WRITER_NAME "covey-parquet version 1"

#endif
