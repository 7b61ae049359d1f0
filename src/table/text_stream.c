#include "src/table/text_stream.h"

#include "src/base/io_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 17, UTF8_BYTES_PER_BYTE = 4 };

covey_status text_stream_open(text_stream *stream, int descriptor, const char *encoding,
                              covey_error *error)
{
    *stream = (text_stream){0};
    if (encoding) {
        stream->converter = iconv_open("UTF-8", encoding);
        stream->converts = (intptr_t)stream->converter != -1;
        if (!stream->converts)
            return BAD_INPUT(error, "--encoding \"%s\" is unknown. `iconv -l` lists the names.",
                             encoding);
    }
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return FAIL(error, COVEY_FAILED, "cannot read the table: %s", strerror(errno));
    stream->packed = gzdopen(own, "rb");
    if (!stream->packed) {
        close(own);
        return NO_MEMORY(error);
    }
    gzbuffer(stream->packed, BLOCK_BYTES / 2); /* zlib then skips its own copy */
    return COVEY_OK;
}

static void stop(text_stream *stream, const char *fault)
{
    stream->ended = true;
    stream->fault = fault;
}

static void unpack(text_stream *stream, size_t size, buffer *bytes)
{
    void *room = buffer_extend(bytes, size, 1);
    if (!room)
        return;
    io_clock_start();
    int count = gzread(stream->packed, room, (unsigned)size), cause = Z_OK;
    io_clock_stop();
    bytes->size -= size - (size_t)(count > 0 ? count : 0);
    if (count == (int)size)
        return;
    gzerror(stream->packed, &cause);
    if (cause == Z_ERRNO)
        stop(stream, "the system failed to read the file here.");
    else
        stop(stream, cause == Z_OK ? NULL : "the gzip file is damaged or cut short here.");
}

static void decode(text_stream *stream, buffer *text)
{
    buffer *undecoded = &stream->undecoded;
    size_t in_left = undecoded->size, out_left = UTF8_BYTES_PER_BYTE * in_left;
    char *in = (char *)undecoded->data, *out = buffer_extend(text, out_left, 1);
    if (!out || !in)
        return;
    bool invalid =
        iconv(stream->converter, &in, &in_left, &out, &out_left) == (size_t)-1 && errno == EILSEQ;
    text->size -= out_left;
    memmove(undecoded->data, in, in_left); /* a character that the block cut in two */
    undecoded->size = in_left;
    if (invalid || (stream->ended && !stream->fault && in_left > 0))
        stop(stream, "these bytes are not text in the encoding that --encoding names.");
}

covey_status text_stream_read(text_stream *stream, size_t most, buffer *text, covey_error *error)
{
    size_t before = text->size;
    unpack(stream, size_min(most, BLOCK_BYTES), stream->converts ? &stream->undecoded : text);
    if (stream->converts)
        decode(stream, text);
    if (text->failed || stream->undecoded.failed)
        return NO_MEMORY(error);
    const uint8_t *zero = memchr(text->data + before, 0, text->size - before);
    if (zero) {
        text->size = (size_t)(zero - text->data);
        stop(stream, "this line has a NUL byte, which no CSV has. For UTF-16, pass --encoding "
                     "UTF-16. Save a workbook, Parquet or zip file as CSV or HDF5 first.");
    }
    return COVEY_OK;
}

bool text_stream_is_plain(const text_stream *stream)
{
    return !stream->converts && gzdirect(stream->packed);
}

uint64_t text_stream_tell(const text_stream *stream)
{
    return (uint64_t)gztell(stream->packed);
}

void text_stream_skip_to(text_stream *stream, uint64_t offset)
{
    if (gzseek(stream->packed, (z_off_t)offset, SEEK_SET) < 0)
        stop(stream, "the system failed to read the file here.");
}

uint64_t text_stream_offset(const text_stream *stream)
{
    return (uint64_t)gzoffset(stream->packed);
}

void text_stream_close(text_stream *stream)
{
    if (stream->packed)
        gzclose(stream->packed);
    if (stream->converts)
        iconv_close(stream->converter);
    buffer_release(&stream->undecoded);
}
