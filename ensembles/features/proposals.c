#include "ensembles/features/proposals.h"

#include "ensembles/features/calendar.h"
#include "ensembles/features/terms.h"

/* Trees can split fewer levels well enough by themselves. */
enum { MANY_LEVELS = 48 };

/* Labels that are this many, and on average no commoner, are often other spellings of each other.
 */
enum { DIRTY_LEVELS = 100, DIRTY_LEVEL_ROWS = 100 };

/* Two words may be a person's name, and a few letters the prefix of a code. */
static const double WORDS_OF_PROSE = 2.5, LETTERS_OF_LABEL = 5;

text_use text_use_of(const column *described, uint64_t rows, bool is_forced)
{
    uint64_t present = rows - size_min(described->missing_count, rows);
    if (described->kind != COLUMN_CATEGORY || described->level_count < 2)
        return NOT_TEXT;
    wordiness mean = wordiness_of(described);
    bool is_prose = mean.words >= WORDS_OF_PROSE && described->level_count >= MANY_LEVELS;
    if ((is_prose || is_forced) &&
        (described->level_count > present / 2 || described->identifies_rows))
        return TEXT_ALONE;
    bool is_dirty = described->level_count >= DIRTY_LEVELS && mean.letters >= LETTERS_OF_LABEL &&
                    mean.words > 1.2 && present <= DIRTY_LEVEL_ROWS * described->level_count &&
                    !column_uselessness(described, rows);
    return is_forced || is_dirty || (is_prose && described->level_count >= DIRTY_LEVELS)
               ? TEXT_AND_LEVELS
               : NOT_TEXT;
}

static void propose(buffer *recipes, const generator_kind *kind, uint32_t variant, uint32_t feature)
{
    buffer_put(recipes, &(feature_recipe){kind, variant, 1, {{feature, CODE_WHOLE}}}, 1,
               sizeof(feature_recipe));
}

void features_propose(const schema *features, buffer *recipes)
{
    for (uint32_t f = 0; f < features->count; f++) {
        const column *feature = &features->columns[f];
        if (feature->kind == COLUMN_DATE && !feature->direction)
            calendar_propose(feature, f, recipes);
        if (feature->level_count >= MANY_LEVELS) {
            propose(recipes, &target_mean_generator, 0, f);
            propose(recipes, &count_generator, 0, f);
        }
        if (column_is_text_alone(feature))
            propose(recipes, &text_generator, TERMS_OF_WORDS, f);
        if (feature->is_text)
            propose(recipes, &text_generator, TERMS_OF_CHARACTERS, f);
    }
}
