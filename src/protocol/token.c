#include "src/protocol/token.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { SHORTEST_TOKEN = 16, LONGEST_TOKEN = 2048 };

covey_status token_read(const char *path, arena *memory, const char **token, covey_error *error)
{
    static const char spaces[] = " \t\r\n";
    char *text = ARENA_ARRAY(memory, char, LONGEST_TOKEN + 2);
    if (!text)
        return NO_MEMORY(error);
    FILE *in = fopen(path, "re");
    size_t size = in ? fread(text, 1, LONGEST_TOKEN + 1, in) : 0, length = 0;
    int cause = !in || ferror(in) ? errno : 0;
    if (in)
        fclose(in);
    if (cause != 0)
        return BAD_INPUT(error, "cannot read the token in %s: %s", path, strerror(cause));
    char *word = text + strspn(text, spaces);
    while (word[length] > ' ' && word[length] <= '~')
        length++;
    if (length < SHORTEST_TOKEN || size > LONGEST_TOKEN ||
        word + length + strspn(word + length, spaces) != text + size)
        return BAD_INPUT(
            error,
            "%s must hold one word of %d to %d characters, in ASCII and without a byte order mark. "
            "Make one with: openssl rand -hex 32",
            path, SHORTEST_TOKEN, LONGEST_TOKEN);
    word[length] = '\0';
    *token = word;
    return COVEY_OK;
}
