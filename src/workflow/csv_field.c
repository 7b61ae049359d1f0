#include "src/workflow/csv_field.h"

#include "src/base/text.h"

#include <csv.h>
#include <math.h>
#include <string.h>

static bool looks_like_formula(const char *text)
{
    const char *first = text + strspn(text, " ");
    double number;
    return *first && strchr("=+-@\t\r\n", *first) &&
           !(text_to_number(text, &number) && isfinite(number));
}

/* Spreadsheets in many countries split at semicolons, and readers trim spaces outside quotes. */
static bool needs_quotes(const char *text, size_t length)
{
    return length == 0 || strpbrk(text, ",;\"\t\r\n") || text[0] == ' ' || text[length - 1] == ' ';
}

const char *csv_field(const char *text, bool raw, arena *memory)
{
    text = arena_printf(memory, "%s%s", !raw && looks_like_formula(text) ? "'" : "", text);
    if (!text || !needs_quotes(text, strlen(text)))
        return text;
    size_t size = csv_write(NULL, 0, text, strlen(text));
    char *quoted = arena_alloc(memory, size + 1, 1);
    if (quoted)
        csv_write(quoted, size, text, strlen(text));
    return quoted;
}
