/* What generator.h and cross_fit.h promise, for every generator. */
#include "ensembles/features/cross_fit.h"
#include "ensembles/features/feature_set.h"
#include "ensembles/features/lookup.h"
#include "ensembles/features/proposals.h"
#include "ensembles/features/terms.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROWS = 240, FOLDS = 4, CLASSES = 3 };

static const char *const names[] = {"time of day", "day of week", "day of month", "day of year",
                                    "count",       "target mean", "gap to group", "ratio",
                                    "difference",  "product",     "sum",          "words",
                                    "characters"};

typedef struct {
    arena memory;
    feature_recipe recipe;
    lesson_rows lesson;
    uint16_t folds[ROWS];
    cross_fit fit;
} bench;

static feature_recipe recipe_for(const char *name)
{
    feature_recipe recipe;
    assert_true(recipe_named(name, &recipe));
    recipe.source_count = (uint32_t)size_min(recipe.kind->most_sources, 2);
    recipe.sources[1].feature = recipe.source_count - 1;
    return recipe;
}

/* Rows come in twos that are one unit. */
static void set_bench(bench *made, const char *name)
{
    static const char *const texts[] = {"a red box", "the blue box", "red and blue", NULL};
    *made = (bench){.recipe = recipe_for(name)};
    made->lesson = lesson_rows_make(objective_for(CLASSES), ROWS, &made->memory);
    random_stream random = {1};
    for (size_t row = 0; row < ROWS; row++) {
        source_row cells = {{(double)random_below(&random, 12), (double)random_below(&random, 3)},
                            texts[random_below(&random, COUNT_OF(texts))]};
        lesson_rows_add(&made->lesson, cells, (float)random_below(&random, CLASSES), 1, row / 2);
        made->folds[row] = (uint16_t)(row / 2 % FOLDS);
    }
    lesson_rows_finish(&made->lesson);
    assert_int_equal(cross_fit_begin(&made->fit, &made->recipe, &made->lesson, &made->memory, NULL),
                     COVEY_OK);
}

typedef struct {
    float of_row[ROWS][GENERATED_WIDTH_LIMIT];
} all_features;

static void generate_without_fold_0(bench *used, all_features *made)
{
    *made = (all_features){0};
    assert_int_equal(cross_fit_learn(&used->fit, used->folds, 0, false, NULL, NULL), COVEY_OK);
    for (size_t row = 0; row < ROWS; row++) {
        const key_table *table =
            used->folds[row] == 0 ? &used->fit.whole : cross_fit_table(&used->fit, row / 2, true);
        assert_true(used->recipe.kind->apply(&used->recipe, table, &used->lesson.rows[row],
                                             made->of_row[row]));
    }
}

static void no_target_reaches_its_own_unit_nor_a_held_out_one_any_row(void **state)
{
    (void)state;
    static all_features before, after;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bench used;
        set_bench(&used, names[i]);
        size_t moved = 0;
        for (size_t row = 0; row < 24; row++) {
            generate_without_fold_0(&used, &before);
            used.lesson.targets[row] = fmodf(used.lesson.targets[row] + 1, CLASSES);
            generate_without_fold_0(&used, &after);
            if (used.folds[row] == 0)
                assert_memory_equal(&before, &after, sizeof before);
            assert_memory_equal(before.of_row[row / 2 * 2], after.of_row[row / 2 * 2],
                                2 * sizeof before.of_row[0]);
            moved += memcmp((const char *)&before, (const char *)&after, sizeof before) != 0;
        }
        assert_int_equal(moved > 0, used.recipe.kind->parts > 0);
        arena_release(&used.memory);
    }
}

static void a_known_row_counts_the_others_as_a_new_one_would(void **state)
{
    (void)state;
    bench used;
    set_bench(&used, "count");
    assert_int_equal(cross_fit_learn(&used.fit, NULL, 0, false, NULL, NULL), COVEY_OK);
    const source_row *rows = used.lesson.rows;
    double others = 0;
    for (size_t row = 1; row < ROWS; row++)
        others += rows[row].cells[0] == rows->cells[0] && rows[row].cells[1] == rows->cells[1];
    float own, fresh, unseen;
    lookup_apply(&used.recipe, cross_fit_table(&used.fit, 0, true), rows, &own);
    lookup_apply(&used.recipe, &used.fit.whole, rows, &fresh);
    lookup_apply(&used.recipe, &used.fit.whole, &(source_row){{UNSEEN_LEVEL, 0}, NULL}, &unseen);
    assert_true(own == (float)log(1 + others) && fresh == (float)log(2 + others) && unseen == 0);
    arena_release(&used.memory);
}

static void dates_have_the_places_of_the_calendar(void **state)
{
    (void)state;
    const struct {
        double seconds;
        float places[4];
    } cases[] = {{1709213400, {13.5F, 3, 28, 59}},      /* Thursday 2024-02-29 13:30 */
                 {-14182980, {20.283333F, 6, 19, 200}}, /* Sunday 1969-07-20 20:17 */
                 {4102358400, {0, 3, 30, 364}}};        /* Thursday 2099-12-31 */
    const cell_coding codings[] = {CODE_MINUTE, CODE_WEEKDAY, CODE_LEAP_DAY, CODE_LEAP_DAY};
    for (size_t part = 0; part < COUNT_OF(codings); part++) {
        bench used;
        set_bench(&used, names[part]);
        used.recipe.sources[0].coding = codings[part];
        assert_int_equal(cross_fit_begin(&used.fit, &used.recipe, &used.lesson, &used.memory, NULL),
                         COVEY_OK);
        assert_int_equal(cross_fit_learn(&used.fit, NULL, 0, true, NULL, NULL), COVEY_OK);
        float features[3];
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            lookup_apply(&used.recipe, &used.fit.whole, &(source_row){{cases[i].seconds}, NULL},
                         features);
            assert_true(fabsf(features[0] - cases[i].places[part]) < 1e-5F);
        }
        lookup_apply(&used.recipe, &used.fit.whole, &(source_row){{INFINITY}, NULL}, features);
        assert_true(isnan(features[0]) && isnan(features[2]));
        arena_release(&used.memory);
    }
}

static size_t shared_terms(const char *one, const char *other, term_style style)
{
    arena memory = {0};
    key_index first, second;
    assert_true(terms_of(one, style, &memory, &first));
    assert_true(terms_of(other, style, &memory, &second));
    size_t shared = 0;
    for (size_t i = 0; i < first.count; i++)
        shared += key_index_find(&second, first.keys[i]) < second.count;
    arena_release(&memory);
    return shared;
}

static void terms_ignore_case_and_spacing_and_find_words_without_spaces(void **state)
{
    (void)state;
    assert_int_equal(shared_terms("Große  Straße!", "grosse\tSTRASSE !", TERMS_OF_WORDS), 6);
    assert_int_equal(shared_terms("cafe\u0301", "CAF\u00c9", TERMS_OF_WORDS), 2);
    assert_int_equal(shared_terms("很好用", "不好用", TERMS_OF_WORDS), 3);
    assert_int_equal(shared_terms("gull", "gulls", TERMS_OF_WORDS), 0);
    assert_int_equal(shared_terms("gull", "gulls", TERMS_OF_CHARACTERS), 6);
}

static text_use use_of(const char *format, size_t levels, uint64_t rows)
{
    arena memory = {0};
    const char **texts = ARENA_ARRAY(&memory, const char *, levels);
    for (size_t i = 0; i < levels; i++)
        texts[i] = arena_printf(&memory, "%s%zu", format, i);
    column described = {.kind = COLUMN_CATEGORY, .levels = texts, .level_count = levels};
    text_use use = text_use_of(&described, rows, false);
    arena_release(&memory);
    return use;
}

static void prose_and_dirty_labels_are_text_but_names_and_codes_are_not(void **state)
{
    (void)state;
    assert_int_equal(use_of("it came late, order ", 900, 1000), TEXT_ALONE);
    assert_int_equal(use_of("Senior engineer ", 200, 1000), TEXT_AND_LEVELS);
    assert_int_equal(use_of("Senior engineer ", 200, 100000), NOT_TEXT);
    assert_int_equal(use_of("Ada Lovelace", 1000, 1000), NOT_TEXT);
    assert_int_equal(use_of("customer-a-b-", 300, 1000), NOT_TEXT);
    assert_int_equal(use_of("one of a few answers ", 5, 1000), NOT_TEXT);
}

static void a_set_reads_back_and_refuses_or_survives_any_damage(void **state)
{
    (void)state;
    const column own[] = {{.name = "a", .kind = COLUMN_CATEGORY}, {.name = "b"}};
    problem posed = {{own, COUNT_OF(own)}, objective_for(CLASSES)};
    for (size_t i = 4; i < COUNT_OF(names); i++) {
        bench used;
        set_bench(&used, names[i]);
        assert_int_equal(cross_fit_learn(&used.fit, NULL, 0, true, NULL, NULL), COVEY_OK);
        column made[CLASSES];
        for (size_t k = 0; k < CLASSES; k++)
            made[k] = (column){.name = "made", .spread = 1, .deviation = 1};
        buffer stored = {0};
        feature_set_put(&used.recipe, &(schema){made, used.fit.study.width}, &used.fit.whole,
                        &stored);
        const source_row *row = &(source_row){{3, 2}, "a blue box"};
        float wanted[CLASSES];
        assert_true(used.recipe.kind->apply(&used.recipe, &used.fit.whole, row, wanted));
        for (size_t damaged = 0; damaged <= stored.size; damaged++) {
            arena memory = {0};
            uint8_t *bytes = arena_copy(&memory, stored.data, stored.size, 1);
            if (damaged < stored.size)
                bytes[damaged] ^= (uint8_t)(1 << damaged % 8);
            feature_set set;
            double cells[2 + CLASSES] = {3, 2};
            covey_status status =
                feature_set_read(&posed, (cursor){bytes, stored.size, false}, &memory, &set);
            assert_true(status == COVEY_OK || (status == COVEY_BAD_INPUT && damaged < stored.size));
            assert_true(status != COVEY_OK ||
                        feature_set_extend(&set, (const char *[]){row->text, ""}, cells));
            for (size_t k = 0; damaged == stored.size && k < used.fit.study.width; k++)
                assert_true(cells[2 + k] == wanted[k]);
            arena_release(&memory);
        }
        buffer_release(&stored);
        arena_release(&used.memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_target_reaches_its_own_unit_nor_a_held_out_one_any_row),
        cmocka_unit_test(a_known_row_counts_the_others_as_a_new_one_would),
        cmocka_unit_test(dates_have_the_places_of_the_calendar),
        cmocka_unit_test(terms_ignore_case_and_spacing_and_find_words_without_spaces),
        cmocka_unit_test(prose_and_dirty_labels_are_text_but_names_and_codes_are_not),
        cmocka_unit_test(a_set_reads_back_and_refuses_or_survives_any_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
