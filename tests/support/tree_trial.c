#include "tests/support/tree_trial.h"

#include "ensembles/spec.h"
#include "src/base/random.h"
#include "tests/support/frames.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static float class_of(double signal, size_t class_count)
{
    return (float)floor((double)class_count * 0.999 / (1 + exp(-signal)));
}

void tree_trial_make(tree_trial *trial, size_t rows, size_t width, size_t class_count,
                     uint64_t seed)
{
    *trial = (tree_trial){.posed.goal = objective_for(class_count)};
    arena *memory = &trial->memory;
    trial->values = ARENA_ARRAY(memory, double, rows *width);
    trial->targets = ARENA_ARRAY(memory, float, rows);
    trial->weights = ARENA_ARRAY(memory, float, rows);
    trial->chosen = ARENA_ARRAY(memory, uint32_t, rows);
    size_t *level_counts = ARENA_ARRAY(memory, size_t, width);
    assert_false(memory->failed);
    level_counts[1] = TRIAL_LEVELS;

    random_stream stream = {seed};
    double strengths[3];
    for (size_t i = 0; i < 3; i++)
        strengths[i] = 0.3 + 2 * random_uniform(&stream);
    double missing_effect = random_normal(&stream);
    for (size_t row = 0; row < rows; row++) {
        double *x = &trial->values[row * width];
        for (size_t c = 0; c < width; c++)
            x[c] = round(20 * random_normal(&stream)) / 20;
        x[0] = random_below(&stream, 5) ? x[0] : NAN;
        x[1] = random_below(&stream, 9) ? (double)random_below(&stream, TRIAL_LEVELS) : NAN;
        double signal = strengths[0] * (isnan(x[0]) ? missing_effect : x[0]) +
                        strengths[1] * (isnan(x[1]) ? -missing_effect : 1.4 * sin(2 * x[1])) +
                        strengths[2] * x[2] + 0.2 * random_normal(&stream);
        trial->targets[row] = class_count ? class_of(signal, class_count) : (float)signal;
        trial->weights[row] = (float)(0.25 + 1.5 * random_uniform(&stream));
        trial->chosen[row] = (uint32_t)row;
    }
    frame cells =
        test_frame(memory, trial->values, rows, width, level_counts, &trial->posed.features);
    trial->request = (fit_request){
        .posed = &trial->posed,
        .seed = seed,
        .shard = {cells, trial->targets, trial->weights},
        .chosen = trial->chosen,
        .chosen_count = rows,
        .threads = 1,
    };
}

trial_fit tree_trial_fit(tree_trial *trial, const char *member)
{
    arena *memory = &trial->memory;
    member_spec spec;
    assert_int_equal(spec_parse(member, &spec, NULL), COVEY_OK);
    fit_request request = trial->request;
    request.settings = spec.settings;
    buffer fitted = {0};
    fit_result result = {&fitted, ARENA_ARRAY(memory, double, trial->posed.features.count), 0};
    assert_int_equal(spec.kind->fit(&request, &result, NULL), COVEY_OK);
    cursor bytes = {.next = arena_copy(memory, fitted.data, fitted.size, 1), .left = fitted.size};
    buffer_release(&fitted);

    const void *model = NULL;
    const frame *rows = &request.shard.rows;
    float *outputs = ARENA_ARRAY(memory, float, rows->rows * trial->posed.goal.width);
    assert_int_equal(spec.kind->load(&trial->posed, bytes, memory, &model), COVEY_OK);
    assert_int_equal(spec.kind->predict(model, rows, outputs, NULL), COVEY_OK);
    return (trial_fit){bytes, model, result.importance, result.rounds, outputs};
}

size_t leaf_of_row(const tree *walked, const frame *rows, size_t row)
{
    size_t leaf = 0;
    for (size_t i = 0; i < walked->split_count; i++) {
        tree_split split = walked->splits[i];
        if (split.leaf == leaf &&
            rule_goes_right(split.rule, walked->sets, frame_feature_bins(rows, split.feature)[row]))
            leaf = i + 1;
    }
    return leaf;
}
