#include "src/cli/arguments.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

covey_status usage_error(covey_error *error, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    return error->status = COVEY_BAD_INPUT;
}

/* FLAG_LIMIT for a flag that the command doesn't have. */
static size_t row_of(const arguments *parsed, const char *name)
{
    size_t row = 0;
    while (row < FLAG_LIMIT && !(parsed->flags[row] && strcmp(parsed->flags[row]->name, name) == 0))
        row++;
    return row;
}

static const char *value_of(const arguments *parsed, const char *name)
{
    size_t row = row_of(parsed, name);
    return row < FLAG_LIMIT ? parsed->values[row] : NULL;
}

/* A flag that two groups have goes by the first one's description. */
static void build_tables(arguments *parsed)
{
    int row = 0;
    for (size_t i = 0; i < FLAG_GROUP_LIMIT && parsed->chosen->groups[i]; i++, row++) {
        const flag_group *group = parsed->chosen->groups[i];
        parsed->groups[i] = (struct poptOption){
            .argInfo = POPT_ARG_INCLUDE_TABLE, .arg = &parsed->rows[row], .descrip = group->title};
        for (const flag *each = group->flags; each->name; each++) {
            if (row_of(parsed, each->name) < FLAG_LIMIT)
                continue;
            parsed->flags[row] = each;
            parsed->rows[row] =
                (struct poptOption){.longName = each->name,
                                    .shortName = each->letter,
                                    .argInfo = each->value ? POPT_ARG_STRING : POPT_ARG_NONE,
                                    .val = row + 1,
                                    .descrip = each->help,
                                    .argDescrip = each->value};
            row++;
        }
    }
}

/* A later setting overrules an earlier one. But whoever names two columns or tables wants both. */
static bool takes_one_name(const char *name)
{
    return strcmp(name, "target") == 0 || strcmp(name, "weight") == 0 ||
           strcmp(name, "group") == 0 || strcmp(name, "valid") == 0;
}

static covey_status apply_flag(arguments *parsed, size_t row, invocation *call, covey_error *error)
{
    const char *name = parsed->flags[row]->name;
    char *value = parsed->flags[row]->value ? poptGetOptArg(parsed->parser) : strdup("true");
    char *earlier = parsed->values[row];
    covey_status status = COVEY_OK;
    if (earlier && value && takes_one_name(name) && strcmp(earlier, value) != 0)
        status =
            usage_error(error, "--%s is given twice, and takes only one value. Drop one.", name);
    else if (strcmp(name, "json") == 0)
        call->json = true;
    else if (strcmp(name, "quiet") == 0)
        call->quiet = true;
    else if (strcmp(name, "help") == 0)
        call->help = true;
    else if (strcmp(name, "status-file") != 0)
        status = covey_options_set(call->options, name, value, error);
    free(earlier);
    parsed->values[row] = value;
    return status;
}

static covey_status check_combination(const arguments *parsed, covey_error *error)
{
    static const char *const cannot_apply_with[][2] = {
        {"trace", "no-trace"},       {"counters", "no-trace"},
        {"history", "no-history"},   {"target", "predict"},
        {"member", "matmul"},        {"member", "predict"},
        {"preset", "matmul"},        {"preset", "predict"},
        {"precision", "target"},     {"precision", "predict"},
        {"workers", "target"},       {"workers", "predict"},
        {"machine-time", "target"},  {"machine-time", "predict"},
        {"transfer-rate", "target"}, {NULL},
    };
    for (const char *const(*pair)[2] = cannot_apply_with; **pair; pair++)
        if (value_of(parsed, (*pair)[0]) && value_of(parsed, (*pair)[1]))
            return usage_error(error, "--%s can't apply together with --%s. Drop one of them.",
                               (*pair)[0], (*pair)[1]);
    return COVEY_OK;
}

static covey_status refuse_flag(const arguments *parsed, int code, covey_error *error)
{
    const char *typed = poptBadOption(parsed->parser, POPT_BADOPTION_NOALIAS);
    const char *names[FLAG_LIMIT];
    size_t count = 0;
    for (size_t row = 0; row < FLAG_LIMIT; row++)
        if (parsed->flags[row])
            names[count++] = parsed->flags[row]->name;
    char name[64];
    const char *bare = typed + strspn(typed, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    const char *meant = code == POPT_ERROR_BADOPT ? covey_nearest_name(name, names, count) : NULL;
    if (meant)
        return usage_error(error, "%s: %s. Did you mean --%s?", typed, poptStrerror(code), meant);
    return usage_error(error, "%s: %s. See covey %s --help.", typed, poptStrerror(code),
                       parsed->chosen->name);
}

/* Reads on past a bad value, since --help and --status-file still count then. */
static covey_status read_flags(arguments *parsed, invocation *call, covey_error *error)
{
    covey_status first = COVEY_OK;
    covey_error later;
    for (int code; (code = poptGetNextOpt(parsed->parser)) != -1;) {
        covey_error *report = first == COVEY_OK ? error : &later;
        covey_status status = code < 0 ? refuse_flag(parsed, code, report)
                                       : apply_flag(parsed, (size_t)code - 1, call, report);
        first = first == COVEY_OK ? status : first;
    }
    call->output = value_of(parsed, "output");
    call->status_file = value_of(parsed, "status-file");
    return first == COVEY_OK ? check_combination(parsed, error) : first;
}

static covey_status read_operands(const arguments *parsed, invocation *call, covey_error *error)
{
    const command *chosen = parsed->chosen;
    static const char *none[] = {NULL};
    const char **operands = poptGetArgs(parsed->parser);
    call->operands = operands ? operands : none;
    while (call->operands[call->operand_count])
        call->operand_count++;
    if (call->operand_count > chosen->most_operands)
        return usage_error(error, "\"%s\" is one argument too many. Usage: covey %s %s",
                           call->operands[chosen->most_operands], chosen->name, chosen->operands);
    if (call->operand_count < chosen->fewest_operands)
        return usage_error(error, "an argument is missing. Usage: covey %s %s", chosen->name,
                           chosen->operands);
    if (chosen->needs_output && !call->output)
        return usage_error(error, "the output is missing. Usage: covey %s %s", chosen->name,
                           chosen->operands);
    return COVEY_OK;
}

covey_status arguments_parse(arguments *parsed, const command *chosen, int count,
                             const char **words, invocation *call, covey_error *error)
{
    *parsed = (arguments){.chosen = chosen};
    build_tables(parsed);
    parsed->parser = poptGetContext("covey", count - 1, words + 1, parsed->groups,
                                    POPT_CONTEXT_KEEP_FIRST | POPT_CONTEXT_NO_EXEC);
    covey_status status = covey_options_create(&call->options, error);
    if (status == COVEY_OK)
        status = read_flags(parsed, call, error);
    return status == COVEY_OK ? read_operands(parsed, call, error) : status;
}

void arguments_print_help(const arguments *parsed)
{
    const command *chosen = parsed->chosen;
    char usage[1024];
    snprintf(usage, sizeof usage, "covey %s %s [OPTION...]\n%s.", chosen->name, chosen->operands,
             chosen->purpose);
    poptSetOtherOptionHelp(parsed->parser, usage);
    poptPrintHelp(parsed->parser, stdout, 0);
    printf("\nExamples:\n%s", chosen->examples);
}

void arguments_release(arguments *parsed, invocation *call)
{
    covey_options_free(call->options);
    poptFreeContext(parsed->parser);
    for (size_t row = 0; row < FLAG_LIMIT; row++)
        free(parsed->values[row]);
}
