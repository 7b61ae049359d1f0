#include "coding/algebra/mixer.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <cblas.h>

enum { STRIP = 2 * MATRIX_RUN };

/* Narrow matrices fill a strip from several groups of `lanes` rows. */
typedef struct {
    size_t row, column, groups, width;
} window;

void mixer_init(mixer *state, code_split split, size_t most_inputs, size_t most_outputs,
                arena *memory)
{
    size_t lanes = split.m > 1 ? 2 : 1;
    *state = (mixer){.lanes = lanes, .complex_columns = split.n > 1};
    state->weights =
        ARENA_ARRAY(memory, double, size_product(2 * lanes * most_inputs, lanes * most_outputs));
    state->gathered = ARENA_ARRAY(memory, double, size_product(lanes * STRIP, most_inputs));
    state->mixed = ARENA_ARRAY(memory, double, size_product(lanes * STRIP, most_outputs));
}

void mixer_begin(mixer *state, size_t input_count, size_t output_count)
{
    state->input_count = input_count;
    state->output_count = output_count;
}

/* Read a share's upper and lower rows as complex vectors x and y. The two systems are about
 * x + i y and x - i y; this is their solution, written in terms of x and y again. */
void mixer_weigh(mixer *state, size_t output, size_t input, double complex direct,
                 double complex conjugate)
{
    double complex same = (direct + conjugate) / 2, other = I * (direct - conjugate) / 2;
    double complex cell[2][2] = {{same, other}, {-other, same}};
    size_t lanes = state->lanes;
    for (size_t to = 0; to < lanes; to++)
        for (size_t from = 0; from < lanes; from++) {
            size_t at = ((output * lanes + to) * state->input_count + input) * lanes + from;
            if (state->complex_columns) {
                state->weights[2 * at] = creal(cell[to][from]);
                state->weights[2 * at + 1] = cimag(cell[to][from]);
            } else {
                state->weights[at] = creal(cell[to][from]);
            }
        }
}

static void gather(mixer *state, const matrix *inputs, window at)
{
    size_t lanes = state->lanes;
    for (size_t line = 0; line < state->input_count * lanes; line++) {
        const matrix *input = &inputs[line / lanes];
        for (size_t g = 0, row = at.row + line % lanes; g < at.groups; g++, row += lanes)
            matrix_load(input, row, at.column, at.width,
                        state->gathered + line * STRIP + g * at.width);
    }
}

static void scatter(const mixer *state, const matrix *outputs, window at)
{
    size_t lanes = state->lanes;
    for (size_t line = 0; line < state->output_count * lanes; line++) {
        const matrix *output = &outputs[line / lanes];
        for (size_t g = 0, row = at.row + line % lanes; g < at.groups; g++, row += lanes)
            matrix_store(output, row, at.column, at.width,
                         state->mixed + line * STRIP + g * at.width);
    }
}

static void mix(mixer *state, size_t length)
{
    static const double one[2] = {1, 0}, zero[2] = {0, 0};
    blasint from = (blasint)(state->input_count * state->lanes);
    blasint to = (blasint)(state->output_count * state->lanes);
    if (state->complex_columns)
        cblas_zgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, to, (blasint)(length / 2), from, one,
                    state->weights, from, state->gathered, STRIP / 2, zero, state->mixed,
                    STRIP / 2);
    else
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, to, (blasint)length, from, 1,
                    state->weights, from, state->gathered, STRIP, 0, state->mixed, STRIP);
}

void mixer_run(mixer *state, const matrix *inputs, const matrix *outputs)
{
    size_t rows = 0, columns = 0, lanes = state->lanes;
    for (size_t o = 0; o < state->output_count; o++) {
        rows = size_max(rows, outputs[o].rows);
        columns = size_max(columns, outputs[o].columns);
    }
    if (columns == 0)
        return;
    columns = round_up(columns, state->complex_columns ? 2 : 1);
    size_t most_groups = STRIP / size_min(columns, STRIP);

    blas_enter_serial();
    for (size_t r = 0; r < rows; r += most_groups * lanes)
        for (size_t c = 0; c < columns; c += STRIP) {
            window at = {r, c, size_min(most_groups, divide_up(rows - r, lanes)),
                         size_min(STRIP, columns - c)};
            gather(state, inputs, at);
            mix(state, at.groups * at.width);
            scatter(state, outputs, at);
        }
    blas_leave_serial();
}
