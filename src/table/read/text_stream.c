#include "src/table/read/text_stream.h"

#include "src/base/io_clock.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 17, GZIP_WINDOW = MAX_WBITS + 16 };

/* Converters for Hebrew and Vietnamese hold a letter back, in case that an accent follows. */
enum { UTF8_BYTES_PER_BYTE = 4, HELD_LETTERS = 4 };

/* A program that writes whole buffers is more likely held up than waiting for an answer. */
enum { TRICKLE_BYTES = 4096, BULK_PATIENCE_MS = 500 };

static const char SYSTEM_FAULT[] = "the system failed to read the file here.";
static const uint8_t GZIP_START[] = {0x1f, 0x8b};

static void stop(text_stream *stream, const char *fault)
{
    stream->ended = true;
    stream->fault = stream->fault ? stream->fault : fault;
}

static bool await_input(const text_stream *stream, int milliseconds)
{
    return poll(&(struct pollfd){stream->descriptor, POLLIN, 0}, 1, milliseconds) != 0;
}

/* Appends what the descriptor has, up to `most` bytes. False at its end. */
static bool take(text_stream *stream, size_t most, buffer *bytes)
{
    void *room = buffer_extend(bytes, most, 1);
    if (!room)
        return false;
    ssize_t count;
    io_clock_start();
    while ((count = read(stream->descriptor, room, most)) < 0 &&
           (errno == EINTR || errno == EAGAIN))
        await_input(stream, -1);
    io_clock_stop();
    size_t size = count > 0 ? (size_t)count : 0;
    bytes->size -= most - size;
    stream->offset += size;
    stream->is_trickling = size < TRICKLE_BYTES;
    if (count < 0)
        stop(stream, SYSTEM_FAULT);
    return count > 0;
}

covey_status text_stream_open(text_stream *stream, int descriptor, const char *encoding,
                              covey_error *error)
{
    *stream = (text_stream){.descriptor = descriptor};
    if (encoding) {
        stream->converter = iconv_open("UTF-8", encoding);
        stream->converts = (intptr_t)stream->converter != -1;
        if (!stream->converts)
            return BAD_INPUT(error, "--encoding \"%s\" is unknown. `iconv -l` lists the names.",
                             encoding);
    }
    while (stream->taken.size < sizeof GZIP_START && take(stream, BLOCK_BYTES, &stream->taken))
        continue;
    TRY(buffer_status(&stream->taken, error));
    stream->unused = cursor_over(&stream->taken);
    stream->is_packed = stream->taken.size >= sizeof GZIP_START &&
                        memcmp(stream->taken.data, GZIP_START, sizeof GZIP_START) == 0;
    bool is_ready = !stream->is_packed || inflateInit2(&stream->inflater, GZIP_WINDOW) == Z_OK;
    return is_ready ? COVEY_OK : NO_MEMORY(error);
}

static void copy_plain(text_stream *stream, size_t most, buffer *bytes)
{
    size_t size = size_min(most, stream->unused.left);
    if (size > 0)
        buffer_put(bytes, cursor_take(&stream->unused, size, 1), size, 1);
    else if (!take(stream, most, bytes))
        stop(stream, NULL);
}

/* Only zeros, with which tapes and some archivers fill a block, may stand between members. zlib's
 * own gzread() would pass over anything. */
static bool finds_member(text_stream *stream)
{
    cursor *unused = &stream->unused;
    while (!stream->within_member && unused->left > 0 && *unused->next == 0)
        cursor_take(unused, 1, 1);
    if (!stream->within_member && unused->left > 0 && *unused->next != GZIP_START[0])
        stop(stream, "the gzip data ends here, but more bytes follow it. Compress what was "
                     "appended too, or remove it.");
    else if (unused->left > 0)
        stream->within_member = true;
    return stream->within_member && !stream->ended;
}

/* A full output may leave text within zlib although all its input is used. */
static bool needs_input(const text_stream *stream)
{
    return stream->unused.left == 0 && !(stream->within_member && stream->inflater.avail_out == 0);
}

static void unpack(text_stream *stream, size_t most, buffer *bytes)
{
    static const char damage[] = "the gzip file is damaged or cut short here.";
    if (needs_input(stream)) {
        stream->taken.size = 0;
        if (!take(stream, BLOCK_BYTES, &stream->taken))
            stop(stream, stream->within_member ? damage : NULL);
        stream->unused = cursor_over(&stream->taken);
    }
    z_stream *inflater = &stream->inflater;
    if (!finds_member(stream) || !(inflater->next_out = buffer_extend(bytes, most, 1)))
        return;
    inflater->avail_out = (uInt)most;
    inflater->next_in = (Bytef *)stream->unused.next;
    inflater->avail_in = (uInt)stream->unused.left;
    int outcome = inflate(inflater, Z_NO_FLUSH);
    cursor_take(&stream->unused, stream->unused.left - inflater->avail_in, 1);
    bytes->size -= inflater->avail_out;
    bytes->failed |= outcome == Z_MEM_ERROR;
    if (outcome == Z_STREAM_END) {
        stream->within_member = false;
        inflateReset(inflater);
    } else if (outcome != Z_OK && outcome != Z_BUF_ERROR) {
        stop(stream, damage);
    }
}

static void decode(text_stream *stream, buffer *text)
{
    buffer *undecoded = &stream->undecoded;
    size_t in_left = undecoded->size, out_left = UTF8_BYTES_PER_BYTE * (in_left + HELD_LETTERS);
    char *in = (char *)undecoded->data, *out = buffer_extend(text, out_left, 1);
    if (!out || !in)
        return;
    bool invalid =
        iconv(stream->converter, &in, &in_left, &out, &out_left) == (size_t)-1 && errno == EILSEQ;
    if (stream->ended)
        iconv(stream->converter, NULL, NULL, &out, &out_left);
    text->size -= out_left;
    memmove(undecoded->data, in, in_left); /* a character that the block cut in two */
    undecoded->size = in_left;
    if (invalid || (stream->ended && in_left > 0))
        stop(stream, "these bytes are not text in the encoding that --encoding names.");
}

covey_status text_stream_read(text_stream *stream, size_t most, buffer *text, covey_error *error)
{
    size_t before = text->size;
    buffer *bytes = stream->converts ? &stream->undecoded : text;
    (stream->is_packed ? unpack : copy_plain)(stream, size_min(most, BLOCK_BYTES), bytes);
    if (stream->converts)
        decode(stream, text);
    if (!buffer_extend(text, 0, 1) || stream->undecoded.failed || stream->taken.failed)
        return NO_MEMORY(error);
    const uint8_t *zero = memchr(text->data + before, 0, text->size - before);
    if (zero) {
        text->size = (size_t)(zero - text->data);
        stop(stream, "this line has a NUL byte, which no CSV has. For UTF-16, pass --encoding "
                     "UTF-16. Save a file of another format as CSV or HDF5 first.");
    }
    return COVEY_OK;
}

bool text_stream_is_idle(const text_stream *stream)
{
    return needs_input(stream) && !await_input(stream, stream->is_trickling ? 0 : BULK_PATIENCE_MS);
}

bool text_stream_is_plain(const text_stream *stream)
{
    return !stream->converts && !stream->is_packed;
}

uint64_t text_stream_tell(const text_stream *stream)
{
    return stream->offset - stream->unused.left;
}

void text_stream_skip_to(text_stream *stream, uint64_t offset)
{
    stream->unused.left = 0;
    stream->offset = offset;
    if (lseek(stream->descriptor, (off_t)offset, SEEK_SET) < 0)
        stop(stream, SYSTEM_FAULT);
}

void text_stream_close(text_stream *stream)
{
    if (stream->is_packed)
        inflateEnd(&stream->inflater);
    if (stream->converts)
        iconv_close(stream->converter);
    buffer_release(&stream->taken);
    buffer_release(&stream->undecoded);
}
