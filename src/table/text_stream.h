/* The bytes of a text file, unpacked if it is gzip, as UTF-8. Reading never seeks, so a pipe
 * will do. */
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

/* Appends the next block to `text`, or `most` bytes if that is less. */
covey_status text_stream_read(text_stream *stream, size_t most, buffer *text, covey_error *error);

/* True when the text is the file's own bytes. Only then do the next two apply. */
bool text_stream_is_plain(const text_stream *stream);
uint64_t text_stream_tell(const text_stream *stream);
void text_stream_skip_to(text_stream *stream, uint64_t offset);

/* Bytes taken from the descriptor so far. */
uint64_t text_stream_offset(const text_stream *stream);

void text_stream_close(text_stream *stream);

#endif
