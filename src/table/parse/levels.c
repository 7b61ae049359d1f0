#include "src/table/parse/levels.h"

#include "src/base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const truth_words[] = {"false", "true"};
static const char *const truth_digits[] = {"0", "1"};

covey_status levels_adopt(level_set *levels, const column *known, covey_error *error)
{
    levels->known = known;
    for (size_t i = 0; i < known->level_count; i++)
        TRY(lexicon_add(&levels->spellings, known->levels[i], (uint32_t)i, error));
    return COVEY_OK;
}

bool levels_find(level_set *levels, const char *text, double *cell)
{
    uint32_t index;
    if (!lexicon_find(&levels->spellings, text, &index))
        return false;
    if (!levels->known)
        BUFFER_ITEMS(&levels->tallies, level_tally)[index].count++;
    *cell = index;
    return true;
}

/* Above 2^53, different identifiers would round to one number. */
static bool respell_number(const notation *spelling, const char *text, number_text *respelled)
{
    double value;
    if (!notation_read_number(spelling, text, &value) || fabs(value) >= 0x1p53)
        return false;
    *respelled = text_from_number(value);
    return true;
}

static covey_status add_unicode_aliases(level_set *levels, uint32_t index, covey_error *error)
{
    const char *level = levels->known->levels[index];
    char *composed = text_in_form(level, TEXT_COMPOSED), *folded = text_in_form(level, TEXT_FOLDED);
    covey_status status = composed && folded
                              ? lexicon_add(&levels->spellings, composed, index, error)
                              : NO_MEMORY(error);
    if (status == COVEY_OK) {
        bool is_shared = lexicon_find(&levels->folded, folded, &(uint32_t){0});
        status =
            lexicon_add(is_shared ? &levels->shared_folds : &levels->folded, folded, index, error);
    }
    free(composed);
    free(folded);
    return status;
}

static void match_forms(level_set *levels, const char *composed, const char *folded, double *cell)
{
    uint32_t index;
    if (!levels_find(levels, composed, cell) &&
        !lexicon_find(&levels->shared_folds, folded, &index) &&
        lexicon_find(&levels->folded, folded, &index))
        *cell = index;
}

static covey_status match_unicode(level_set *levels, const char *text, double *cell,
                                  covey_error *error)
{
    short_text forms[2];
    if (text_in_short_form(text, TEXT_COMPOSED, &forms[0]) &&
        text_in_short_form(text, TEXT_FOLDED, &forms[1])) {
        match_forms(levels, forms[0].text, forms[1].text, cell);
        return COVEY_OK;
    }
    char *composed = text_in_form(text, TEXT_COMPOSED), *folded = text_in_form(text, TEXT_FOLDED);
    covey_status status = composed && folded ? COVEY_OK : NO_MEMORY(error);
    if (status == COVEY_OK)
        match_forms(levels, composed, folded, cell);
    free(composed);
    free(folded);
    return status;
}

covey_status levels_add_aliases(level_set *levels, covey_error *error)
{
    levels->has_aliases = true;
    for (uint32_t i = 0; i < levels->known->level_count; i++) {
        const char *level = levels->known->levels[i];
        int truth = notation_truth(level);
        number_text number;
        if (truth >= 0) {
            TRY(lexicon_add(&levels->spellings, truth_words[truth], i, error));
            TRY(lexicon_add(&levels->spellings, truth_digits[truth], i, error));
        } else if (respell_number(&(notation){.decimal = '.'}, level, &number)) {
            TRY(lexicon_add(&levels->spellings, number.text, i, error));
        } else {
            TRY(add_unicode_aliases(levels, i, error));
        }
    }
    return COVEY_OK;
}

static covey_status match_known(level_set *levels, const notation *spelling, const char *text,
                                double *cell, covey_error *error)
{
    if (!levels->has_aliases)
        TRY(levels_add_aliases(levels, error));
    int truth = notation_truth(text);
    number_text number;
    if (truth >= 0 && !levels_find(levels, truth_words[truth], cell))
        levels_find(levels, truth_digits[truth], cell);
    else if (truth < 0 && respell_number(spelling, text, &number))
        levels_find(levels, number.text, cell);
    else if (truth < 0)
        return match_unicode(levels, text, cell, error);
    return COVEY_OK;
}

/* Only zeros after the point are dropped: codes such as 007 and 7, or 1.1 and 1.10, stay apart. */
static bool shorten_whole_number(const char *text, char decimal, number_text *whole)
{
    size_t sign = *text == '-', length = sign + strspn(text + sign, "0123456789");
    if (length == sign || length >= sizeof whole->text || text[length] != decimal)
        return false;
    size_t zeros = strspn(text + length + 1, "0");
    snprintf(whole->text, sizeof whole->text, "%.*s", (int)length, text);
    return zeros > 0 && !text[length + 1 + zeros];
}

static covey_status add_level(level_set *levels, const char *text, uint64_t position, double *cell,
                              covey_error *error)
{
    size_t index = BUFFER_COUNT(&levels->tallies, level_tally);
    level_tally tally = {levels->spellings.texts.size, 1, position};
    if (index >= LEVEL_COUNT_LIMIT || tally.text >= LEVEL_TEXT_LIMIT)
        return COVEY_OK;
    buffer_put(&levels->tallies, &tally, 1, sizeof tally);
    TRY(buffer_status(&levels->tallies, error));
    *cell = (double)index;
    return lexicon_add(&levels->spellings, text, (uint32_t)index, error);
}

/* All spellings with one `key` are one level, which has the `name` of the first. */
static covey_status gather(level_set *levels, const char *text, const char *name, const char *key,
                           uint64_t position, double *cell, covey_error *error)
{
    if (key == text || !levels_find(levels, key, cell))
        TRY(add_level(levels, name, position, cell, error));
    if (key == text || *cell == UNSEEN_LEVEL)
        return COVEY_OK;
    TRY(lexicon_add(&levels->spellings, key, (uint32_t)*cell, error));
    return lexicon_add(&levels->spellings, text, (uint32_t)*cell, error);
}

covey_status levels_meet(level_set *levels, const notation *spelling, const char *text,
                         uint64_t position, double *cell, covey_error *error)
{
    *cell = UNSEEN_LEVEL;
    if (levels->known)
        return levels->known->level_count > 0 ? match_known(levels, spelling, text, cell, error)
                                              : COVEY_OK;
    if (!text_is_ascii(text)) {
        char *composed = text_in_form(text, TEXT_COMPOSED);
        covey_status status = composed ? gather(levels, text, text, composed, position, cell, error)
                                       : NO_MEMORY(error);
        free(composed);
        return status;
    }
    number_text whole;
    int truth = notation_truth(text);
    const char *name = shorten_whole_number(text, spelling->decimal, &whole) ? whole.text : text;
    return gather(levels, text, name, truth >= 0 ? truth_words[truth] : name, position, cell,
                  error);
}

const char *level_text(const level_set *levels, const level_tally *tally)
{
    return (const char *)levels->spellings.texts.data + tally->text;
}

/* Ties go by text, so that the order of the rows doesn't matter. */
static int by_frequency(const void *left, const void *right, void *user)
{
    const level_set *levels = user;
    const level_tally *a = BUFFER_ITEMS(&levels->tallies, level_tally) + *(const uint32_t *)left;
    const level_tally *b = BUFFER_ITEMS(&levels->tallies, level_tally) + *(const uint32_t *)right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return strcmp(level_text(levels, a), level_text(levels, b));
}

covey_status levels_rank(const level_set *levels, arena *memory, column *described,
                         const uint32_t **ranks, covey_error *error)
{
    size_t count = BUFFER_COUNT(&levels->tallies, level_tally);
    const buffer *spelled = &levels->spellings.texts;
    const char *texts = arena_copy(memory, spelled->data, spelled->size, 1);
    const char **listed = ARENA_ARRAY(memory, const char *, count);
    uint32_t *order = ARENA_ARRAY(memory, uint32_t, count);
    uint32_t *rank_of = ARENA_ARRAY(memory, uint32_t, count);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)i;
    qsort_r(order, count, sizeof *order, by_frequency, (void *)levels);
    for (size_t rank = 0; rank < count; rank++) {
        listed[rank] = texts + BUFFER_ITEMS(&levels->tallies, level_tally)[order[rank]].text;
        rank_of[order[rank]] = (uint32_t)rank;
    }
    described->levels = listed;
    described->level_count = count;
    *ranks = rank_of;
    return COVEY_OK;
}

void levels_release(level_set *levels)
{
    lexicon_release(&levels->spellings);
    lexicon_release(&levels->folded);
    lexicon_release(&levels->shared_folds);
    buffer_release(&levels->tallies);
}
