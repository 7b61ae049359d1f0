#include "predictor/model/practice_member.h"

#include "predictor/model/practice_table.h"
#include "src/base/text.h"

/* A spec while it is being written. */
typedef struct {
    random_stream *random;
    buffer text;
    const char *separator;
} draft;

static bool one_in(draft *spec, size_t odds)
{
    return random_below(spec->random, odds) == 0;
}

static void set(draft *spec, const char *key, double value)
{
    buffer_append(&spec->text, spec->separator);
    buffer_append(&spec->text, key);
    buffer_append(&spec->text, "=");
    buffer_append(&spec->text, text_from_number(value).text);
    spec->separator = ",";
}

static void draw_whole(draft *spec, const char *key, double low, double high)
{
    set(spec, key, round(random_between(spec->random, low, high)));
}

static double draw_real(draft *spec, const char *key, double low, double high)
{
    double value = round(1000 * random_between(spec->random, low, high)) / 1000;
    set(spec, key, value);
    return value;
}

static void draw_tree(draft *spec)
{
    if (one_in(spec, 3))
        set(spec, "depth", 0);
    else
        draw_whole(spec, "depth", 6, 24);
    draw_whole(spec, "min_leaf", 1, 20);
}

static void draw_forest(draft *spec)
{
    draw_whole(spec, "trees", 2, 150);
    if (one_in(spec, 2))
        draw_whole(spec, "min_leaf", 2, 20);
    if (one_in(spec, 2))
        draw_real(spec, "columns", 0.1, 1);
    if (one_in(spec, 5))
        draw_whole(spec, "depth", 5, 20);
}

static void draw_boosted_tree(draft *spec)
{
    draw_whole(spec, "leaves", 6, 200);
    draw_whole(spec, "min_leaf", 2, 40);
    draw_real(spec, "l2", 0.05, 15);
    if (!one_in(spec, 4))
        draw_real(spec, "columns", 0.15, 1);
    if (one_in(spec, 3))
        draw_real(spec, "rows", 0.6, 1);
    if (one_in(spec, 3))
        set(spec, "random", 1);
}

static void draw_fixed_booster(draft *spec)
{
    set(spec, "patience", 0);
    draw_whole(spec, "trees", 20, 1000);
    draw_real(spec, "rate", 0.02, 0.2);
    draw_boosted_tree(spec);
}

static void draw_patient_booster(draft *spec)
{
    double rate = draw_real(spec, "rate", 0.025, 0.25);
    draw_whole(spec, "trees", 40 / rate, 120 / rate);
    draw_whole(spec, "patience", 1.5 / rate + 5, 3 / rate + 15);
    draw_boosted_tree(spec);
}

static void draw_network(draft *spec)
{
    double width = 16 * round(random_between(spec->random, 2, 24));
    set(spec, "hidden", width);
    for (size_t more = random_below(spec->random, 3); more > 0; more--) {
        buffer_append(&spec->text, "x");
        buffer_append(&spec->text, text_from_number(width).text);
    }
    draw_real(spec, "rate", 0.004, 0.025);
    set(spec, "dropout", (double)random_below(spec->random, 4) / 20);
    if (one_in(spec, 3))
        set(spec, "embed", 0);
    if (one_in(spec, 4))
        set(spec, "batch", 32 << random_below(spec->random, 5));
}

static void draw_fixed_network(draft *spec)
{
    draw_network(spec);
    draw_whole(spec, "epochs", 2, 32);
    if (one_in(spec, 2))
        set(spec, "patience", 0);
}

static void draw_patient_network(draft *spec)
{
    draw_network(spec);
    double patience = round(random_between(spec->random, 2, 32));
    set(spec, "patience", patience);
    draw_whole(spec, "epochs", 1.5 * patience, 100);
}

static void draw_linear(draft *spec)
{
    if (one_in(spec, 2))
        draw_real(spec, "penalty", 0.01, 100);
    if (one_in(spec, 3))
        draw_whole(spec, "iterations", 20, 500);
}

static const struct {
    const char *kind;
    void (*draw)(draft *spec);
} turns[PRACTICE_TURNS] = {
    {"gbt", draw_fixed_booster},   {"mlp", draw_fixed_network}, {"forest", draw_forest},
    {"gbt", draw_patient_booster}, {"linear", draw_linear},     {"tree", draw_tree},
    {"mlp", draw_patient_network}, {"extra", draw_forest},      {"gbt", draw_patient_booster},
};

covey_status practice_member_draw(size_t turn, random_stream *random, member_spec *spec,
                                  covey_error *error)
{
    draft drawn = {.random = random, .separator = ":"};
    buffer_append(&drawn.text, turns[turn].kind);
    turns[turn].draw(&drawn);
    buffer_put(&drawn.text, "", 1, 1);
    covey_status status = buffer_status(&drawn.text, error);
    if (status == COVEY_OK)
        status = spec_parse((const char *)drawn.text.data, spec, error);
    buffer_release(&drawn.text);
    return status;
}
