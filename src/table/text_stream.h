/* The bytes of a text file, unpacked if it is gzip, as UTF-8. It never seeks, so a pipe will do. */
#ifndef COVEY_TABLE_TEXT_STREAM_H
#define COVEY_TABLE_TEXT_STREAM_H

#include "src/base/buffer.h"

#include <iconv.h>
#include <zlib.h>

typedef struct {
    gzFile packed;
    iconv_t converter;
    bool converts;
    buffer undecoded;
    bool ended;
    const char *fault; /* why the text ended early, for a message about the place where it did */
} text_stream;

/* Reads from a duplicate of `descriptor`. `encoding` is NULL for UTF-8.
 * Call text_stream_close() afterwards, on failure too. */
covey_status text_stream_open(text_stream *stream, int descriptor, const char *encoding,
                              covey_error *error);

/* Appends the next block to `text`. */
covey_status text_stream_read(text_stream *stream, buffer *text, covey_error *error);

/* Bytes taken from the descriptor so far. */
uint64_t text_stream_offset(const text_stream *stream);

void text_stream_close(text_stream *stream);

#endif
