/* The bytes of a text file, unpacked if it is gzip, as UTF-8. Reading never seeks, so a pipe
 * will do. */
#ifndef COVEY_TABLE_READ_TEXT_STREAM_H
#define COVEY_TABLE_READ_TEXT_STREAM_H

#include "src/base/buffer.h"

#include <iconv.h>
#include <zlib.h>

typedef struct {
    int descriptor;
    uint64_t offset;
    bool is_trickling; /* its latest bytes came a few at a time */
    buffer taken;
    cursor unused; /* the rest of `taken` */
    z_stream inflater;
    bool is_packed, within_member;
    iconv_t converter;
    bool converts;
    buffer undecoded;
    bool ended;
    const char *fault; /* why the text ended early, for a message about the place where it did */
} text_stream;

/* Borrows `descriptor`. `encoding` is NULL for UTF-8. Call text_stream_close() afterwards, on
 * failure too. */
covey_status text_stream_open(text_stream *stream, int descriptor, const char *encoding,
                              covey_error *error);

/* Appends up to a block to `text`, or up to `most` bytes if that is less. It waits for the
 * descriptor once at most, and may append nothing. */
covey_status text_stream_read(text_stream *stream, size_t most, buffer *text, covey_error *error);

/* True when the writer of a pipe has paused, so that reading on could wait for long. */
bool text_stream_is_idle(const text_stream *stream);

/* Bytes of the file that have been turned into text. */
uint64_t text_stream_tell(const text_stream *stream);

/* True when the text is the file's own bytes. Only then may it skip. */
bool text_stream_is_plain(const text_stream *stream);
void text_stream_skip_to(text_stream *stream, uint64_t offset);

void text_stream_close(text_stream *stream);

#endif
