/* Fuzzes what users type, what Slurm tells, and single cells. The input is "NAME=VALUE", and every
 * quick parser gets the value, whatever the name. */
#include "coding/algebra/split.h"
#include "coding/planner/workers.h"
#include "ensembles/spec.h"
#include "src/base/quantity.h"
#include "src/base/text.h"
#include "src/job/results/csv_field.h"
#include "src/table/parse/dates.h"
#include "src/table/parse/numerals.h"
#include "src/table/parse/units.h"
#include "src/telemetry/counter_choice.h"
#include "src/telemetry/counters.h"
#include "src/telemetry/place.h"
#include "tests/fuzz/harness.h"

#include <covey/covey.h>
#include <stdlib.h>
#include <string.h>

/* Replaces the library's, which starts PAPI: that is slow, and leaks each time. */
bool papi_events_suggest(suggestion *best)
{
    suggestion_offer(best, "PAPI_TOT_CYC");
    return true;
}

static void try_option(const char *name, const char *value)
{
    covey_error error = {0};
    covey_options *options;
    REQUIRE(covey_options_create(&options, NULL) == COVEY_OK);
    accepted(covey_options_set(options, name, value, &error), &error);
    covey_options_free(options);
}

/* With too few ranks, the plan is refused after its shape is read and before any measuring. */
static void try_product_shape(const char *text)
{
    covey_error error = {0};
    covey_options *options;
    char *plan;
    REQUIRE(covey_options_create(&options, NULL) == COVEY_OK);
    covey_options_set(options, "matmul", text, NULL);
    covey_options_set(options, "ranks", "1", NULL);
    covey_options_set(options, "tolerate", "1", NULL);
    REQUIRE(!accepted(covey_plan(NULL, options, &plan, &error), &error));
    covey_options_free(options);
}

/* Models, journals and histories keep a member as its text, which must mean the same later. */
static void try_member(const char *text)
{
    covey_error error = {0};
    member_spec spec, again;
    if (!accepted(spec_parse(text, &spec, &error), &error))
        return;
    REQUIRE(spec_parse(spec.text, &again, &error) == COVEY_OK);
    REQUIRE(again.kind == spec.kind && again.span == spec.span);
    REQUIRE(memcmp(again.settings, spec.settings, spec.kind->settings_size) == 0);
}

static void try_quantities(const char *text)
{
    double amount;
    REQUIRE(!quantity_to_bytes(text, &amount) || (amount > 0 && isfinite(amount)));
    REQUIRE(!quantity_to_seconds(text, &amount) || (amount > 0 && isfinite(amount)));
}

static void try_coding(const char *text)
{
    covey_error error = {0};
    worker_times times;
    if (accepted(workers_parse(text, &times, &error), &error))
        REQUIRE(times.least > 0 && times.spread >= 0 && isfinite(times.least + times.spread));
    code_split split;
    if (accepted(code_split_parse(text, &split, &error), &error))
        for (size_t i = 0; code_at(i); i++)
            accepted(code_check_split(code_at(i), split, 12, 2, &error), &error);
    covey_matrix *named;
    if (accepted(covey_matrix_open(text, &named, &error), &error))
        covey_matrix_free(named);
}

static void try_place(const char *address, const char *pattern)
{
    rank_place found = place_at(address, pattern);
    REQUIRE(memchr(found.path, 0, sizeof found.path));
    REQUIRE(text_is_utf8(found.path) || !text_is_utf8(address));
    REQUIRE(!strchr(place_node(&found), '/'));
}

static void try_number(const char *text)
{
    double value, again;
    if (!text_to_number(text, &value))
        return;
    REQUIRE(value == strtod(text, NULL));
    REQUIRE(text_to_number(text_from_number(value).text, &again) && again == value);
    REQUIRE(text_to_number(text_from_number_in_full(value).text, &again) && again == value);
}

static void try_cell(const char *text, arena *memory)
{
    static const notation spellings[] = {
        {.decimal = '.', .thousands = ','},
        {.decimal = ',', .thousands = '.'},
        {.decimal = ',', .thousands = ' '},
        {.decimal = '.', .thousands = '\''},
    };
    double value;
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        REQUIRE(!notation_read_number(&spellings[i], text, &value) || !isnan(value));
    notation_remedy(text);
    unit_suspected(text);
    number_read(text, &spellings[0], &(number_style){0}, &value);
    date_is_suggested(text);
    for (date_order known = ORDER_UNKNOWN; known <= ORDER_MONTH_FIRST; known++) {
        date_style style = {.order = known};
        REQUIRE(date_read(text, &style, &value) != DATE_READ || isfinite(value));
        REQUIRE(known == ORDER_UNKNOWN || style.order == known);
    }
    const char *field = csv_field(text, false, memory);
    field += *field == '"';
    REQUIRE((*field != '=' && *field != '@') || !field[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    arena memory = {0};
    cursor in = {.next = data, .left = size};
    const char *name = take_text(&in, "=", &memory);
    const char *value = arena_printf(&memory, "%.*s", (int)in.left, (const char *)in.next);
    covey_error error = {0};
    try_option(name, value);
    if (strcmp(name, "matmul") == 0)
        try_product_shape(value);
    try_member(value);
    try_quantities(value);
    try_coding(value);
    accepted(counters_choose(value, &(counter_choice){0}, &error), &error);
    try_place(value, name);
    try_place(value, NULL);
    try_number(value);
    try_cell(value, &memory);
    arena_release(&memory);
    return 0;
}
