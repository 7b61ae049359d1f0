#include "ensembles/features/terms.h"

#include "src/base/random.h"
#include "src/base/text.h"

#include <stdlib.h>
#include <utf8proc.h>

enum { SHORTEST_RUN = 3, LONGEST_RUN = 5, SAMPLED_LEVELS = 512, FIRST_IDEOGRAPH = 0x2E80 };

/* A sign, or a character of a script that has no spaces, is a word by itself. */
typedef enum { SPACE, LETTER, DIGIT, SIGN, IDEOGRAPH } character_class;

static character_class class_of(utf8proc_int32_t point)
{
    utf8proc_category_t category = utf8proc_category(point);
    if (category == UTF8PROC_CATEGORY_LO && point >= FIRST_IDEOGRAPH)
        return IDEOGRAPH;
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME)
        return LETTER;
    if (category >= UTF8PROC_CATEGORY_ND && category <= UTF8PROC_CATEGORY_NO)
        return DIGIT;
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_CF ? SPACE : SIGN;
}

static bool is_alphanumeric(character_class class)
{
    return class == LETTER || class == DIGIT;
}

/* 0 at the end. */
static utf8proc_int32_t next_point(const char **text)
{
    utf8proc_int32_t point = 0;
    utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &point);
    *text += point > 0 ? length : 0;
    return point > 0 ? point : 0;
}

static uint64_t extended(uint64_t hash, utf8proc_int32_t point)
{
    return (hash ^ (uint64_t)point) * 0x100000001b3U;
}

static const uint64_t EMPTY_HASH = 0xcbf29ce484222325U;

static void add_words(const utf8proc_int32_t *points, size_t count, key_index *terms)
{
    uint64_t previous = 0;
    for (size_t i = 0; i < count;) {
        character_class class = class_of(points[i]);
        uint64_t word = extended(EMPTY_HASH, points[i++]);
        if (class == SPACE)
            continue;
        while (is_alphanumeric(class) && i < count && is_alphanumeric(class_of(points[i])))
            word = extended(word, points[i++]);
        key_index_add(terms, word);
        key_index_add(terms, random_derive(previous, word));
        previous = word;
    }
}

/* `points` begins and ends with a space. */
static void add_runs(const utf8proc_int32_t *points, size_t count, key_index *terms)
{
    for (size_t first = 0; first < count; first++) {
        uint64_t run = extended(EMPTY_HASH, points[first]);
        for (size_t length = 2; length <= LONGEST_RUN && first + length <= count; length++) {
            run = extended(run, points[first + length - 1]);
            if (length >= SHORTEST_RUN)
                key_index_add(terms, run);
            if (points[first + length - 1] == ' ')
                break;
        }
    }
}

bool terms_of(const char *text, term_style style, arena *memory, key_index *terms)
{
    char *folded = text_in_form(text, TEXT_FOLDED);
    size_t most = folded ? size_min(strlen(folded), TEXT_CHARACTER_LIMIT) + 2 : 0, count = 0;
    utf8proc_int32_t *points = ARENA_ARRAY(memory, utf8proc_int32_t, most);
    *terms = key_index_make((LONGEST_RUN - SHORTEST_RUN + 1) * most, memory);
    bool has_room = folded && !memory->failed;
    if (has_room) {
        const char *rest = folded;
        points[count++] = ' ';
        for (utf8proc_int32_t point; count + 1 < most && (point = next_point(&rest));)
            points[count++] = class_of(point) == SPACE ? ' ' : point;
        points[count++] = ' ';
        (style == TERMS_OF_WORDS ? add_words : add_runs)(points, count, terms);
    }
    free(folded);
    return has_room;
}

/* Only what follows a space counts as a word, so that a code with dashes in it is one. */
wordiness wordiness_of(const column *category)
{
    size_t count = size_min(category->level_count, SAMPLED_LEVELS);
    wordiness mean = {0};
    for (size_t i = 0; i < count; i++) {
        const char *text = category->levels[i * category->level_count / count];
        double share = 1 / (double)count;
        mean.bytes += share * (double)size_min(strlen(text), TEXT_CHARACTER_LIMIT);
        character_class before = SPACE;
        for (utf8proc_int32_t point; (point = next_point(&text));) {
            character_class class = class_of(point);
            mean.letters += share * (class == LETTER || class == IDEOGRAPH);
            mean.words += share * (class == IDEOGRAPH ? 0.5 : class == LETTER && before == SPACE);
            before = class;
        }
    }
    return mean;
}
