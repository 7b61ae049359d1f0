#include "tests/support/code_trial.h"

#include "coding/product/share.h"

#include <stdlib.h>
#include <string.h>

static void *allocate(arena *memory, size_t count, size_t size)
{
    void *items = arena_alloc(memory, count, size);
    if (!items)
        abort();
    return items;
}

double matrix_entry(matrix of, size_t row, size_t column)
{
    size_t at = of.transposed ? column * of.stride + row : row * of.stride + column;
    return of.type == COVEY_FLOAT32 ? ((float *)of.data)[at] : ((double *)of.data)[at];
}

void matrix_set_entry(matrix of, size_t row, size_t column, double value)
{
    matrix_store(&of, row, column, 1, &value);
}

matrix matrix_random(arena *memory, size_t rows, size_t columns, covey_precision type,
                     bool transposed, random_stream *stream)
{
    size_t stride = (transposed ? rows : columns) + 3;
    void *data = allocate(memory, stride * (transposed ? columns : rows), precision_bytes(type));
    matrix made = {data, rows, columns, stride, type, transposed};
    for (size_t r = 0; r < rows; r++)
        for (size_t c = 0; c < columns; c++)
            matrix_set_entry(made, r, c, random_normal(stream));
    return made;
}

void code_trial_start(code_trial *trial, code_scheme scheme, product_shape shape, bool transposed)
{
    *trial = (code_trial){.scheme = scheme};
    arena *memory = &trial->memory;
    random_stream stream = {shape.rows};
    trial->a = matrix_random(memory, shape.rows, shape.inner, scheme.type, transposed, &stream);
    trial->b = matrix_random(memory, shape.inner, shape.columns, scheme.type, transposed, &stream);
    trial->c = matrix_random(memory, shape.rows, shape.columns, scheme.type, transposed, &stream);
    trial->truth = allocate(memory, shape.rows * shape.columns, sizeof(long double));
    trial->shares = allocate(memory, 2 * scheme.shares, sizeof(matrix));

    product_shape size = code_block_shape(scheme.split, shape);
    size_t m = scheme.split.m, n = scheme.split.n;
    trial->blocks = allocate(memory, m * n, sizeof(matrix));
    for (size_t block = 0; block < m * n; block++)
        trial->blocks[block] = matrix_part(trial->c, block / n * size.rows,
                                           block % n * size.columns, size.rows, size.columns);
    if (decoder_create(&scheme, 2 * scheme.shares, &trial->decoding, NULL) != COVEY_OK)
        abort();
}

static void find_truth(code_trial *trial)
{
    for (size_t r = 0; r < trial->c.rows; r++)
        for (size_t c = 0; c < trial->c.columns; c++) {
            long double sum = 0;
            for (size_t k = 0; k < trial->a.columns; k++)
                sum += (long double)matrix_entry(trial->a, r, k) * matrix_entry(trial->b, k, c);
            trial->truth[r * trial->c.columns + c] = sum;
        }
}

static void open_operand(matrix_reader *reader, matrix numbers)
{
    if (matrix_open(reader, &(covey_matrix){.array = numbers}, false, NULL) != COVEY_OK)
        abort();
}

static void compute_share(code_trial *trial, const product_operands *operands, size_t share)
{
    matrix_block whole = {0, 0, trial->c.rows, trial->c.columns};
    buffer result = {0};
    if (share_compute(operands, whole, share, &(task_control){0}, &result, NULL) != COVEY_OK)
        abort();
    buffer kept = {.data = allocate(&trial->memory, result.size, 1), .size = result.size};
    memcpy(kept.data, result.data, result.size);
    buffer_release(&result);
    share_result computed = share_unpack(&trial->scheme, whole, share, &kept);
    trial->shares[share] = computed.numbers;
    if (!code_share_is_plain(&trial->scheme, share, NULL)) {
        trial->rows = computed.rows;
        trial->columns = computed.columns;
    }
}

/* A plain share comes unscaled, and the decoder needs it as the encoded ones are. */
static void match_scale(const code_trial *trial, size_t share)
{
    block_index which;
    if (!code_share_is_plain(&trial->scheme, share, &which))
        return;
    matrix_block whole = {0, 0, trial->c.rows, trial->c.columns};
    matrix_block block = share_block(trial->scheme.split, whole, which.i, which.j);
    scale_down(trial->shares[share], lines_from(trial->rows, block.row).exponents,
               lines_from(trial->columns, block.column).exponents);
}

void code_trial_encode(code_trial *trial)
{
    find_truth(trial);
    product_operands operands = {.scheme = trial->scheme, .store = stash_create(0)};
    if (!operands.store)
        abort();
    open_operand(&operands.a, trial->a);
    open_operand(&operands.b, trial->b);
    for (size_t share = 0; share < 2 * trial->scheme.shares; share++)
        compute_share(trial, &operands, share);
    for (size_t share = 0; share < 2 * trial->scheme.shares; share++)
        match_scale(trial, share);
    stash_free(operands.store);
    matrix_close(&operands.a);
    matrix_close(&operands.b);
}

bool code_trial_offer(code_trial *trial, const size_t *shares, size_t count)
{
    decoder_reset(trial->decoding);
    for (size_t s = 0; s < count; s++)
        decoder_offer(trial->decoding, shares[s], trial->shares[shares[s]]);
    return decoder_is_ready(trial->decoding);
}

double code_trial_error(const code_trial *trial, size_t row, size_t column, size_t rows,
                        size_t columns)
{
    long double wrong = 0, size = 0;
    for (size_t r = row; r < row + rows; r++)
        for (size_t c = column; c < column + columns; c++) {
            long double truth = trial->truth[r * trial->c.columns + c];
            long double difference = matrix_entry(trial->c, r, c) - truth;
            wrong += difference * difference;
            size += truth * truth;
        }
    if (wrong == 0)
        return 0;
    return isnan(wrong) ? INFINITY : (double)sqrtl(wrong / size);
}

double code_trial_decode(code_trial *trial)
{
    matrix_zero(trial->c);
    decoder_decode(trial->decoding, trial->blocks);
    scale_up(trial->c, trial->rows.exponents, trial->columns.exponents);
    return code_trial_error(trial, 0, 0, trial->c.rows, trial->c.columns);
}

void code_trial_end(code_trial *trial)
{
    decoder_free(trial->decoding);
    arena_release(&trial->memory);
}

static size_t needed_by(const code_trial *trial)
{
    return code_results_needed(trial->scheme.kind, trial->scheme.split, trial->scheme.shares);
}

/* Tries the first shares of `order`, and the next as well if they are refused. Returns their
 * amplification, or 0 if they are. */
static double try_set(code_trial *trial, const size_t *order, survivor_tally *tally)
{
    size_t needed = needed_by(trial);
    bool at_once = code_trial_offer(trial, order, needed);
    tally->sets++;
    tally->refused += !at_once;
    if (!at_once && !decoder_offer(trial->decoding, order[needed], trial->shares[order[needed]])) {
        tally->refused_again++;
        return 0;
    }
    decode_report report = decoder_report(trial->decoding, trial->a.columns);
    double error = code_trial_decode(trial);
    tally->worst_error = fmax(tally->worst_error, error);
    tally->worst_ratio = fmax(tally->worst_ratio, error / report.error_estimate);
    return at_once ? report.amplification : 0;
}

/* The shares in order, and the first extra one. */
static size_t *all_shares(code_trial *trial)
{
    size_t *order = allocate(&trial->memory, trial->scheme.shares + 1, sizeof *order);
    for (size_t s = 0; s <= trial->scheme.shares; s++)
        order[s] = s;
    return order;
}

/* Steps the first `size` entries through the subsets of [0, count) in ascending order. */
static bool next_subset(size_t *order, size_t size, size_t count)
{
    size_t at = size;
    while (at > 0 && order[at - 1] == count - size + at - 1)
        at--;
    if (at == 0)
        return false;
    for (order[at - 1]++; at < size; at++)
        order[at] = order[at - 1] + 1;
    return true;
}

survivor_tally code_trial_every_set(code_trial *trial)
{
    survivor_tally tally = {0};
    size_t *order = all_shares(trial), needed = needed_by(trial);
    do {
        size_t absent = 0;
        while (absent < needed && order[absent] == absent)
            absent++;
        order[needed] = absent;
        try_set(trial, order, &tally);
    } while (next_subset(order, needed, trial->scheme.shares));
    return tally;
}

static void swap(size_t *order, size_t a, size_t b)
{
    size_t kept = order[a];
    order[a] = order[b];
    order[b] = kept;
}

static void shuffle(size_t *order, size_t count, random_stream *stream)
{
    for (size_t s = 0; s < count; s++)
        swap(order, s, s + random_below(stream, count - s));
}

survivor_tally code_trial_random_sets(code_trial *trial, size_t count)
{
    return code_trial_bad_sets(trial, count, 0);
}

survivor_tally code_trial_bad_sets(code_trial *trial, size_t climbs, size_t steps)
{
    survivor_tally tally = {0};
    random_stream stream = {climbs};
    size_t *order = all_shares(trial), needed = needed_by(trial), count = trial->scheme.shares;
    for (size_t climb = 0; climb < climbs; climb++) {
        shuffle(order, count, &stream);
        double highest = try_set(trial, order, &tally);
        for (size_t step = 0; step < steps; step++) {
            size_t out = random_below(&stream, needed);
            size_t in = needed + random_below(&stream, count - needed);
            swap(order, out, in);
            double amplification = try_set(trial, order, &tally);
            if (amplification >= highest)
                highest = amplification;
            else
                swap(order, out, in);
        }
    }
    return tally;
}
