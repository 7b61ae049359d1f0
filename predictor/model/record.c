#include "predictor/model/record.h"

#include "src/base/archive.h"
#include "src/base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A line is the checksum of its rest, the spec, and then the numbers, with spaces between. */
enum { CHECKSUM_DIGITS = 8, LINE_LIMIT = 1024 };

enum {
    FIELD_VERSION,
    FIELD_SECONDS,
    FIELD_SPEED,
    FIELD_ROUNDS,
    FIELD_SHARD_ROWS,
    FIELD_CHOSEN_ROWS,
    FIELD_HELD_OUT_ROWS,
    FIELD_MOST_ROUNDS,
    FIELD_MAY_STOP,
    FIELD_ROUND_SECONDS,
    FIELD_FIXED_SECONDS,
    FIELD_TRAITS,
    FIELD_COUNT = FIELD_TRAITS + TRAIT_COUNT
};

/* No sane field is larger, and this fits an int. */
static const double FIELD_LIMIT = INT32_MAX;

/* Five significant digits, which keep lines short and read back as the same number. */
static double shortened(double value)
{
    if (!(value > 1e-15))
        return 0;
    double scale = pow(10, fmax(4 - floor(log10(value)), 0));
    return round(value * scale) / scale;
}

fit_record record_make(const fit_case *fit, double speed, double rounds, double seconds)
{
    const member_spec *spec = fit->spec;
    fit_shape shape = fit->shape;
    shape.leaves_per_row = fit->traits->values[TRAIT_LANDMARK_LEAVES];
    fit_record record = {.version = spec->kind->version,
                         .traits = *fit->traits,
                         .shard_rows = (double)fit->shape.shard_rows,
                         .chosen_rows = (double)fit->shape.chosen_rows,
                         .held_out_rows = (double)fit->shape.held_out_rows,
                         .cost = spec->kind->cost(spec->settings, &shape),
                         .speed = speed,
                         .rounds = rounds,
                         .seconds = seconds};
    memcpy(record.spec, spec->text, sizeof record.spec);
    for (size_t t = 0; t < TRAIT_COUNT; t++)
        record.traits.values[t] = (float)shortened(record.traits.values[t]);
    return record;
}

static void spell_checksum(const void *bytes, size_t size, char digits[CHECKSUM_DIGITS + 1])
{
    snprintf(digits, CHECKSUM_DIGITS + 1, "%08x", (unsigned)archive_checksum(0, bytes, size));
}

void record_write(const fit_record *record, buffer *text)
{
    double fields[FIELD_COUNT] = {
        [FIELD_VERSION] = record->version,
        [FIELD_SECONDS] = record->seconds,
        [FIELD_SPEED] = record->speed,
        [FIELD_ROUNDS] = record->rounds,
        [FIELD_SHARD_ROWS] = record->shard_rows,
        [FIELD_CHOSEN_ROWS] = record->chosen_rows,
        [FIELD_HELD_OUT_ROWS] = record->held_out_rows,
        [FIELD_MOST_ROUNDS] = record->cost.rounds,
        [FIELD_MAY_STOP] = record->cost.may_stop_early,
        [FIELD_ROUND_SECONDS] = record->cost.round_seconds,
        [FIELD_FIXED_SECONDS] = record->cost.fixed_seconds,
    };
    for (size_t t = 0; t < TRAIT_COUNT; t++)
        fields[FIELD_TRAITS + t] = record->traits.values[t];

    size_t rest = text->size + CHECKSUM_DIGITS;
    buffer_append(text, "00000000 ");
    buffer_append(text, record->spec);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        buffer_append(text, " ");
        buffer_append(text, text_from_number(shortened(fields[i])).text);
    }
    if (text->failed)
        return;
    char digits[CHECKSUM_DIGITS + 1];
    spell_checksum(text->data + rest, text->size - rest, digits);
    memcpy(text->data + rest - CHECKSUM_DIGITS, digits, CHECKSUM_DIGITS);
    buffer_append(text, "\n");
}

static bool read_fields(char *words, char spec[SPEC_TEXT_LIMIT], double fields[FIELD_COUNT])
{
    char *rest;
    const char *word = strtok_r(words, " ", &rest);
    if (!word || strlen(word) >= SPEC_TEXT_LIMIT)
        return false;
    memcpy(spec, word, strlen(word) + 1);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        word = strtok_r(NULL, " ", &rest);
        if (!word && i == FIELD_TRAITS + TRAIT_PILOT_ROUNDS)
            word = "0";
        if (!word || !text_to_number(word, &fields[i]) || fields[i] < 0 || fields[i] > FIELD_LIMIT)
            return false;
    }
    return true;
}

bool record_read(const char *line, size_t length, fit_record *record)
{
    if (length <= CHECKSUM_DIGITS || length >= LINE_LIMIT)
        return false;
    char digits[CHECKSUM_DIGITS + 1], words[LINE_LIMIT] = "";
    memcpy(words, line + CHECKSUM_DIGITS, length - CHECKSUM_DIGITS);
    spell_checksum(words, length - CHECKSUM_DIGITS, digits);

    double fields[FIELD_COUNT];
    *record = (fit_record){0};
    if (memcmp(digits, line, CHECKSUM_DIGITS) != 0 || !read_fields(words, record->spec, fields))
        return false;
    record->version = (int)fields[FIELD_VERSION];
    record->seconds = fields[FIELD_SECONDS];
    record->speed = fields[FIELD_SPEED];
    record->rounds = fields[FIELD_ROUNDS];
    record->shard_rows = fields[FIELD_SHARD_ROWS];
    record->chosen_rows = fields[FIELD_CHOSEN_ROWS];
    record->held_out_rows = fields[FIELD_HELD_OUT_ROWS];
    record->cost = (fit_cost){.rounds = fields[FIELD_MOST_ROUNDS],
                              .may_stop_early = fields[FIELD_MAY_STOP] > 0,
                              .round_seconds = fields[FIELD_ROUND_SECONDS],
                              .fixed_seconds = fields[FIELD_FIXED_SECONDS]};
    for (size_t t = 0; t < TRAIT_COUNT; t++)
        record->traits.values[t] = (float)fields[FIELD_TRAITS + t];
    return true;
}
