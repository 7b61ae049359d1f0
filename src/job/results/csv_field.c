#include "src/job/results/csv_field.h"

#include "src/base/text.h"
#include "src/table/parse/notation.h"
#include "src/table/parse/units.h"

#include <math.h>
#include <string.h>

/* Signs alone, such as +/-, and a signed amount, such as -1,5 or -4 kg, compute nothing. */
static bool is_harmless(const char *text)
{
    double number;
    if (!strchr("+-", *text))
        return strcmp(text, "=") == 0 || strcmp(text, "@") == 0;
    if (!text[strspn(text, "+-/ ")] || (text_to_number(text, &number) && isfinite(number)))
        return true;
    return !strpbrk(text + 1, "()|!+-=*&^:;'\"\t\r\n") &&
           (!text[1 + strspn(text + 1, DIGITS ".,% ")] || unit_split(text, &(measurement){0}));
}

bool csv_needs_guard(const char *text)
{
    const char *first = text + strspn(text, " ");
    return *first && strchr("=+-@\t\r\n", *first) && !is_harmless(first);
}

/* Spreadsheets in many countries split at semicolons, and readers trim spaces outside quotes. */
static bool needs_quotes(const char *text, bool guarded)
{
    size_t length = strlen(text);
    return length == 0 || strpbrk(text, ",;\"\t\r\n") || (text[0] == ' ' && !guarded) ||
           text[length - 1] == ' ';
}

void csv_put_field(buffer *out, const char *text, bool raw)
{
    bool guarded = !raw && csv_needs_guard(text), quoted = needs_quotes(text, guarded);
    buffer_append(out, quoted ? "\"" : "");
    buffer_append(out, guarded ? "'" : "");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        buffer_put(out, text, (size_t)(quote - text), 1);
        buffer_append(out, "\"\"");
    }
    buffer_append(out, text);
    buffer_append(out, quoted ? "\"" : "");
}

const char *csv_field(const char *text, bool raw, arena *memory)
{
    buffer field = {0};
    csv_put_field(&field, text, raw);
    buffer_put(&field, "", 1, 1);
    memory->failed |= field.failed;
    const char *copy = field.failed ? NULL : arena_copy(memory, field.data, field.size, 1);
    buffer_release(&field);
    return copy;
}
