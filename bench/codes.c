/* Errors, refusals and speed of the codes: `make bench/codes && bench/codes [errors|speed]`. */
#include "coding/algebra/encode.h"
#include "src/base/clock.h"
#include "src/base/sizes.h"
#include "tests/support/code_trial.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ENUMERATED = 5000, SAMPLES = 2000, CLIMBS = 2, STEPS = 300, INNER = 1024, REPEATS = 5 };

typedef struct {
    const code_kind *kind;
    code_split split;
    size_t spare;
} setting;

static const setting accuracy_settings[] = {
    {&code_mds, {5, 1, 1}, 1},         {&code_mds, {16, 1, 1}, 4},
    {&code_mds, {64, 1, 1}, 2},        {&code_mds, {64, 1, 1}, 16},
    {&code_polynomial, {3, 3, 1}, 4},  {&code_polynomial, {4, 4, 1}, 4},
    {&code_polynomial, {8, 8, 1}, 2},  {&code_polynomial, {8, 8, 1}, 4},
    {&code_polynomial, {8, 8, 1}, 16}, {&code_matdot, {1, 1, 3}, 1},
    {&code_matdot, {1, 1, 8}, 4},      {&code_matdot, {1, 1, 32}, 2},
    {&code_matdot, {1, 1, 32}, 8},     {&code_entangled, {2, 1, 2}, 1},
    {&code_entangled, {2, 2, 3}, 4},   {&code_entangled, {4, 4, 4}, 2},
    {&code_entangled, {4, 4, 4}, 8},
};

static const setting speed_settings[] = {
    {&code_mds, {5, 1, 1}, 1},        {&code_polynomial, {2, 2, 1}, 1},
    {&code_polynomial, {8, 8, 1}, 4}, {&code_matdot, {1, 1, 3}, 1},
    {&code_entangled, {2, 2, 2}, 1},
};

static code_scheme scheme_of(setting of, covey_precision type)
{
    size_t ranks = code_results_needed(of.kind, of.split, 0) + of.spare;
    return (code_scheme){of.kind, of.split, ranks, type};
}

static void print_setting(setting of)
{
    printf("| %s | %zux%zux%zu | %zu |", code_name(of.kind), of.split.m, of.split.n, of.split.p,
           of.spare);
}

static double set_count(setting of)
{
    double count = 1, ranks = (double)scheme_of(of, COVEY_FLOAT64).shares;
    for (size_t s = 0; s < of.spare; s++)
        count = count * (ranks - (double)s) / (double)(s + 1);
    return count;
}

/* Returns the worst ratio of an error to its estimate. */
static double print_errors(setting of, covey_precision type)
{
    code_trial trial;
    product_shape shape = {size_max(16, 2 * of.split.m), size_max(16, 2 * of.split.n), INNER};
    code_trial_start(&trial, scheme_of(of, type), shape, false);
    code_trial_encode(&trial);
    bool all = set_count(of) <= MOST_ENUMERATED;
    survivor_tally fair =
        all ? code_trial_every_set(&trial) : code_trial_random_sets(&trial, SAMPLES);
    survivor_tally bad = all ? fair : code_trial_bad_sets(&trial, CLIMBS, STEPS);
    code_trial_end(&trial);
    printf(" %.0e | %zu, %zu |", fmax(fair.worst_error, bad.worst_error), fair.refused,
           fair.refused_again);
    return fmax(fair.worst_ratio, bad.worst_ratio);
}

static void measure_errors(void)
{
    double ratio = 0;
    puts("| Code | Split | Spare | Sets | float64 error | Refused | float32 error | Refused |\n"
         "|---|---|---|---|---|---|---|---|");
    for (size_t s = 0; s < COUNT_OF(accuracy_settings); s++) {
        setting of = accuracy_settings[s];
        print_setting(of);
        if (set_count(of) <= MOST_ENUMERATED)
            printf(" all %.0f |", set_count(of));
        else
            printf(" %d |", SAMPLES);
        ratio = fmax(ratio, print_errors(of, COVEY_FLOAT64));
        ratio = fmax(ratio, print_errors(of, COVEY_FLOAT32));
        putchar('\n');
    }
    printf("\nThe largest error was %.1f times its estimate.\n", ratio);
}

static void encode_last_share(const code_scheme *scheme, matrix a, matrix sum)
{
    matrix_zero(sum);
    for (size_t i = 0; i < scheme->split.m; i++)
        for (size_t l = 0; l < scheme->split.p; l++)
            encode_add(scheme, scheme->shares - 1, OPERAND_A, i, l,
                       matrix_part(a, i * sum.rows, l * sum.columns, sum.rows, sum.columns), sum);
}

/* Loses the first shares, and times the last one's encoding and the recovery of the lost blocks. */
static bool print_speed(setting of)
{
    enum { SIDE = 2048 };
    arena memory = {0};
    random_stream stream = {1};
    code_scheme scheme = scheme_of(of, COVEY_FLOAT64);
    product_shape size = code_block_shape(of.split, (product_shape){SIDE, SIDE, SIDE});
    decoder *decoding;
    matrix *blocks = ARENA_ARRAY(&memory, matrix, of.split.m * of.split.n);
    if (!blocks || decoder_create(&scheme, scheme.shares, &decoding, NULL) != COVEY_OK) {
        arena_release(&memory);
        return false;
    }
    matrix a = matrix_random(&memory, SIDE, SIDE, scheme.type, false, &stream);
    matrix c = matrix_random(&memory, SIDE, SIDE, scheme.type, false, &stream);
    matrix sum = matrix_part(c, 0, 0, size.rows, size.inner);
    for (size_t share = of.spare; share < scheme.shares; share++)
        decoder_offer(decoding, share,
                      matrix_random(&memory, size.rows, size.columns, scheme.type, false, &stream));
    for (size_t b = 0; b < of.split.m * of.split.n; b++)
        if (!decoder_has_plain(decoding, b))
            blocks[b] = matrix_part(c, b / of.split.n * size.rows, b % of.split.n * size.columns,
                                    size.rows, size.columns);

    double copy = INFINITY, encode = INFINITY, decode = INFINITY;
    bool ready = decoder_is_ready(decoding);
    for (int repeat = 0; ready && repeat < REPEATS; repeat++) {
        double start = clock_now();
        matrix_copy(c, a);
        double copied = clock_now();
        encode_last_share(&scheme, a, sum);
        double encoded = clock_now();
        decoder_decode(decoding, blocks);
        decode = fmin(decode, clock_now() - encoded);
        encode = fmin(encode, encoded - copied);
        copy = fmin(copy, copied - start);
    }
    print_setting(of);
    printf(" %.1f | %.1f | %.1f |\n", 1e3 * copy, encode / copy, decode / copy);
    decoder_free(decoding);
    arena_release(&memory);
    return ready;
}

static bool measure_speed(void)
{
    puts("\n| Code | Split | Lost | Copy, ms | Encode A, copies | Decode, copies |\n"
         "|---|---|---|---|---|---|");
    for (size_t s = 0; s < COUNT_OF(speed_settings); s++)
        if (!print_speed(speed_settings[s]))
            return false;
    return true;
}

int main(int argc, char **argv)
{
    bool errors = argc == 1 || strcmp(argv[1], "errors") == 0;
    bool speed = argc == 1 || strcmp(argv[1], "speed") == 0;
    if (!errors && !speed) {
        fputs("usage: bench/codes [errors|speed]\n", stderr);
        return 2;
    }
    if (errors)
        measure_errors();
    return speed && !measure_speed();
}
