// The bodies of the messages that parquet_protocol.h describes.
#ifndef COVEY_PARQUET_MESSAGE_HH
#define COVEY_PARQUET_MESSAGE_HH

#include "src/base/parquet_protocol.h"

#include <cstring>
#include <string>
#include <string_view>

class Request
{
  public:
    explicit Request(std::string_view body) : rest(body)
    {
    }

    bool has_more() const
    {
        return !rest.empty();
    }

    uint64_t word()
    {
        uint64_t value = 0;
        rest.copy(reinterpret_cast<char *>(&value), sizeof value);
        rest = rest.substr(sizeof value);
        return value;
    }

    std::string_view sized()
    {
        size_t size = word();
        std::string_view bytes = rest.substr(0, size);
        rest = rest.substr(size + -size % 8);
        return bytes;
    }

    std::string string()
    {
        std::string_view bytes = sized();
        return std::string(bytes.substr(0, bytes.find('\0')));
    }

  private:
    std::string_view rest;
};

struct Answer {
    std::string body;

    void put_word(uint64_t value)
    {
        body.append(reinterpret_cast<char *>(&value), sizeof value);
    }

    void put_sized(std::string_view bytes)
    {
        put_word(bytes.size());
        body.append(bytes).append(-bytes.size() % 8, '\0');
    }

    void put_string(const char *text)
    {
        put_sized({text, std::strlen(text) + 1});
    }
};

#endif
