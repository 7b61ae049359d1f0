// covey-parquet: reads and writes Parquet for the library. parquet_link.h says why it is a program.
#include "src/parquet/reader.hh"
#include "src/parquet/writer.hh"

#include <cstdio>
#include <sys/socket.h>
#include <unistd.h>

static bool receive(void *bytes, size_t size)
{
    return std::fread(bytes, 1, size, stdin) == size;
}

static bool send_all(std::string_view bytes)
{
    for (ssize_t count; !bytes.empty(); bytes.remove_prefix(count))
        if ((count = send(STDIN_FILENO, bytes.data(), bytes.size(), MSG_NOSIGNAL)) < 0)
            return false;
    return true;
}

static void serve(Reader &reader, Writer &writer, uint64_t message, Request request, Answer &answer)
{
    switch (message) {
    case PARQUET_OPEN:
        return reader.open(request, answer);
    case PARQUET_SELECT:
        return reader.select(request);
    case PARQUET_READ:
        return reader.read(answer);
    case PARQUET_CREATE:
        return writer.create(request);
    case PARQUET_APPEND:
        return writer.append(request);
    default:
        return writer.finish();
    }
}

int main()
{
    Reader reader;
    Writer writer;
    std::string body;
    Answer answer;
    for (parquet_header header; receive(&header, sizeof header);) {
        body.resize(header.body_bytes);
        if (!receive(body.data(), body.size()))
            break;
        try {
            answer.body.clear();
            serve(reader, writer, header.message, Request(body), answer);
            header.message = PARQUET_DONE;
        } catch (const std::exception &cause) {
            answer.body.clear();
            answer.put_string(cause.what());
            header.message = PARQUET_FAILED;
        }
        header.body_bytes = answer.body.size();
        if (!send_all({reinterpret_cast<char *>(&header), sizeof header}) || !send_all(answer.body))
            break;
        reader.read_ahead();
    }
    _exit(0); // an unfinished file must not get its footer from a destructor
}
