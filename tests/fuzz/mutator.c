/* Mutations for inputs in parts. Most of libFuzzer's own shift the bytes of an array or break the
 * JSON, which readers refuse at once. These keep the form, and make the values extreme. */
#include "src/base/random.h"
#include "tests/fuzz/harness.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

#define ANY_OF(random, items) ((items)[random_below(random, COUNT_OF(items))])

static const double REALS[] = {NAN,    INFINITY, -INFINITY, 1.7e308, -1.7e308,
                               5e-324, 3.4e38,   -3.4e38,   1e-45,   1e18,
                               1e-9,   -1,       0,         1,       60};
static const int64_t WHOLES[] = {INT64_MIN, INT32_MIN, -2,        -1,       0, 1, 2, 3, 9, 255, 256,
                                 65536,     INT32_MAX, 1LL << 32, INT64_MAX};
static const char *const NUMERALS[] = {
    "0",      "1",      "2",    "-1",  "255",     "65536",    "2147483647",
    "1e-320", "1e-300", "1e18", "0.5", "1.7e308", "-1.7e308", "9223372036854775807"};

static cursor any_body(cursor in, random_stream *random)
{
    cursor chosen = {0};
    for (size_t seen = 1; in.left > 0; seen++) {
        cursor part = take_until(&in, "\n%%");
        take_until(&part, "\n");
        if (random_below(random, seen) == 0)
            chosen = part;
    }
    return chosen;
}

/* Sets one aligned item, or sometimes a run of them. */
static void plant_value(uint8_t *body, size_t size, random_stream *random)
{
    double real = ANY_OF(random, REALS);
    float single = (float)real;
    int64_t whole = ANY_OF(random, WHOLES);
    const struct {
        const void *bytes;
        size_t size;
    } items[] = {{&real, 8}, {&single, 4}, {&whole, 8}, {&whole, 4}, {&whole, 1}};
    size_t kind = random_below(random, COUNT_OF(items)), width = items[kind].size;
    if (size < width)
        return;
    size_t count = size / width, first = random_below(random, count);
    size_t run = random_below(random, 3) ? 1 : 1 + random_below(random, count - first);
    for (size_t i = first; i < first + run; i++)
        memcpy(body + i * width, items[kind].bytes, width);
}

/* Replaces a number in JSON, or one in a label or a line of history. */
static size_t plant_numeral(uint8_t *data, size_t size, size_t room, random_stream *random)
{
    uint8_t before = random_below(random, 2) ? ':' : ' ';
    size_t start = 0;
    for (size_t at = 1, seen = 0; at < size; at++)
        if (data[at - 1] == before && isdigit(data[at]) && random_below(random, ++seen) == 0)
            start = at;
    size_t end = start;
    while (end < size && (isdigit(data[end]) || data[end] == '.'))
        end++;
    const char *numeral = ANY_OF(random, NUMERALS);
    size_t length = strlen(numeral), grown = size - (end - start) + length;
    if (grown > room)
        return size;
    memmove(data + start + length, data + end, size - end);
    for (size_t i = 0; i < length; i++)
        data[start + i] = (uint8_t)numeral[i];
    return grown;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    random_stream random = {seed};
    cursor body = any_body((cursor){.next = data, .left = size}, &random);
    size_t choice = random_below(&random, 8);
    if (body.left == 0 || choice < 2)
        return LLVMFuzzerMutate(data, size, room);
    if (choice < 4)
        return plant_numeral(data, size, room, &random);
    uint8_t *bytes = data + (body.next - data);
    if (choice == 4)
        LLVMFuzzerMutate(bytes, body.left, body.left);
    else
        plant_value(bytes, body.left, &random);
    return size;
}
