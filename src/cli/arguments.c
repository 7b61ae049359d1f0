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

static bool is_listed(const arguments *parsed, const char *name)
{
    for (size_t row = 0; row < FLAG_LIMIT; row++)
        if (parsed->flags[row] && strcmp(parsed->flags[row]->name, name) == 0)
            return true;
    return false;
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
            if (is_listed(parsed, each->name))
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

/* Takes `value`. */
static covey_status apply_flag(arguments *parsed, const char *name, char *value, invocation *call,
                               covey_error *error)
{
    char **kept = strcmp(name, "output") == 0        ? &parsed->output
                  : strcmp(name, "status-file") == 0 ? &parsed->status_file
                                                     : NULL;
    covey_status status = COVEY_OK;
    if (strcmp(name, "json") == 0)
        call->json = true;
    else if (strcmp(name, "quiet") == 0)
        call->quiet = true;
    else if (strcmp(name, "help") == 0)
        call->help = true;
    else if (kept != &parsed->status_file)
        status = covey_options_set(call->options, name, value ? value : "true", error);
    free(kept ? *kept : value);
    if (kept)
        *kept = value;
    return status;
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
                                       : apply_flag(parsed, parsed->flags[code - 1]->name,
                                                    poptGetOptArg(parsed->parser), call, report);
        first = first == COVEY_OK ? status : first;
    }
    call->output = parsed->output;
    call->status_file = parsed->status_file;
    return first;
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
    free(parsed->output);
    free(parsed->status_file);
}
