#include "ensembles/practice.h"

#include "src/base/text.h"

bool practice_one_in(practice_draft *spec, size_t odds)
{
    return random_below(spec->random, odds) == 0;
}

void practice_layers(practice_draft *spec, const char *key, double width, size_t count)
{
    buffer_append(&spec->text, key);
    for (size_t i = 0; i < count; i++) {
        buffer_append(&spec->text, i == 0 ? "=" : "x");
        buffer_append(&spec->text, text_from_number(width).text);
    }
    buffer_append(&spec->text, ",");
}

void practice_set(practice_draft *spec, const char *key, double value)
{
    practice_layers(spec, key, value, 1);
}

double practice_whole(practice_draft *spec, const char *key, double low, double high)
{
    double value = round(random_between(spec->random, low, high));
    practice_set(spec, key, value);
    return value;
}

double practice_real(practice_draft *spec, const char *key, double low, double high)
{
    double value = round(1000 * random_between(spec->random, low, high)) / 1000;
    practice_set(spec, key, value);
    return value;
}
