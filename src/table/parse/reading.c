#include "src/table/parse/reading.h"

#include "src/base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Above these, a lasting position has `has_lines` and then its part, counting from 1. */
enum { POSITION_BITS = 44 };

uint64_t lasting_position(const reading *context, uint64_t position)
{
    uint64_t origin = context->parts.count > 0 ? 2 * (context->part + 1) + context->has_lines : 0;
    return origin << POSITION_BITS | position;
}

place place_in(const reading *context, uint64_t position)
{
    uint64_t origin = position >> POSITION_BITS;
    bool has_lines = origin ? origin % 2 : context->has_lines;
    place where;
    snprintf(where.text, sizeof where.text, "%.360s%s%" PRIu64,
             origin ? context->parts.items[origin / 2 - 1] : context->source,
             has_lines ? ":" : ", row ", position - (origin << POSITION_BITS));
    return where;
}

excerpt excerpt_of(const char *text)
{
    excerpt shown;
    size_t length = strnlen(text, sizeof shown.text - sizeof "...");
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    stpcpy(mempcpy(shown.text, text, length), text[length] ? "..." : "");
    return shown;
}

covey_status reading_check_utf8(const reading *context, const char *text, uint64_t position,
                                covey_error *error)
{
    if (text_is_utf8(text))
        return COVEY_OK;
    return BAD_INPUT(error, "%s: this text is not UTF-8. %s", place_in(context, position).text,
                     context->has_lines ? "Name the file's encoding, as in --encoding WINDOWS-1252."
                                        : "Encode the strings as UTF-8.");
}
