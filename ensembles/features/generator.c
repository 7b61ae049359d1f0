#include "ensembles/features/generator.h"

static const generator_kind *const kinds[] = {&calendar_generator,    &count_generator,
                                              &target_mean_generator, &group_gap_generator,
                                              &arithmetic_generator,  &text_generator};

bool recipe_named(const char *name, feature_recipe *recipe)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (*recipe = (feature_recipe){.kind = kinds[i]}; recipe_name(recipe); recipe->variant++)
            if (strcmp(recipe_name(recipe), name) == 0)
                return true;
    return false;
}

size_t recipe_width(const feature_recipe *recipe, objective goal)
{
    const generator_kind *kind = recipe->kind;
    return kind->parts > 0 ? size_min(goal.width, kind->most_features) : kind->most_features;
}

bool recipes_are_equal(const feature_recipe *one, const feature_recipe *other)
{
    return one->kind == other->kind && one->variant == other->variant &&
           one->source_count == other->source_count &&
           memcmp(one->sources, other->sources, sizeof one->sources) == 0;
}

source_row source_row_of(const feature_recipe *recipe, const schema *stored, const frame *rows,
                         size_t row)
{
    source_row read = {0};
    for (size_t s = 0; s < recipe->source_count; s++)
        read.cells[s] = cell_at(rows->values, rows->type,
                                row * rows->width + rows->position[recipe->sources[s].feature]);
    if (!recipe->kind->reads_text)
        return read;
    const column *texts = &stored->columns[recipe->sources[0].feature];
    if (read.cells[0] >= 0 && read.cells[0] < (double)texts->level_count)
        read.text = texts->levels[(size_t)read.cells[0]];
    return read;
}
