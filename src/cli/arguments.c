#include "src/cli/arguments.h"

#include "src/cli/console.h"

#include <assert.h>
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

static const char *value_of(const arguments *parsed, const char *name)
{
    for (size_t row = 0; row < parsed->row_count; row++)
        if (parsed->values[row] && strcmp(parsed->rows[row].longName, name) == 0)
            return parsed->values[row];
    return NULL;
}

/* NULL for a job that the library doesn't know, and without memory. */
static json_t *options_of(const char *job)
{
    char *text = NULL;
    json_t *known =
        covey_options_describe(job, &text, NULL) == COVEY_OK ? json_loads(text, 0, NULL) : NULL;
    covey_free(text);
    return known;
}

/* A switch has an empty placeholder. */
static void add_flag(arguments *parsed, const char *name, char letter, const char *placeholder,
                     const char *help)
{
    size_t row = parsed->row_count++;
    assert(parsed->row_count < FLAG_LIMIT);
    const char *value = *placeholder ? placeholder : NULL;
    unsigned sort = value ? POPT_ARG_STRING : POPT_ARG_NONE;
    parsed->rows[row] = (struct poptOption){name, letter, sort, NULL, (int)row + 1, help, value};
}

static void start_group(arguments *parsed, const char *name)
{
    assert(parsed->group_count < FLAG_GROUP_LIMIT);
    char *title = parsed->titles[parsed->group_count];
    snprintf(title, sizeof *parsed->titles, "%s:", name);
    parsed->groups[parsed->group_count++] =
        (struct poptOption){.argInfo = POPT_ARG_INCLUDE_TABLE,
                            .arg = &parsed->rows[++parsed->row_count],
                            .descrip = title};
}

/* The library's options, and the flags that belong to the command alone. */
static void build_tables(arguments *parsed)
{
    const char *group = "";
    for (void *at = json_object_iter(parsed->known), *next; at; at = next) {
        const char *name = json_object_iter_key(at);
        const json_t *option = json_object_iter_value(at);
        if (strcmp(group, text_at(option, "group")) != 0)
            start_group(parsed, group = text_at(option, "group"));
        add_flag(parsed, name, strcmp(name, "output") == 0 ? 'o' : '\0',
                 text_at(option, "placeholder"), text_at(option, "help"));
        next = json_object_iter_next(parsed->known, at);
        bool ends_group = strcmp(group, text_at(json_object_iter_value(next), "group")) != 0;
        if (ends_group && strcmp(group, "Running") == 0)
            add_flag(parsed, "status-file", 0, "FILE",
                     "write the exit status there too, for job scripts");
    }
    start_group(parsed, "Reporting");
    if (!parsed->chosen->wraps_program)
        add_flag(parsed, "json", 0, "", "print the result as one JSON object");
    add_flag(parsed, "quiet", 'q', "", "show no progress and no notes");
    add_flag(parsed, "help", 'h', "", "show this help");
}

/* A later setting overrules an earlier one. But whoever names two columns or tables wants both. */
static bool takes_one_name(const char *name)
{
    return strcmp(name, "target") == 0 || strcmp(name, "weight") == 0 ||
           strcmp(name, "group") == 0 || strcmp(name, "valid") == 0 || strcmp(name, "time") == 0 ||
           strcmp(name, "update") == 0;
}

static covey_status apply_flag(arguments *parsed, size_t row, invocation *call, covey_error *error)
{
    const char *name = parsed->rows[row].longName;
    char *value = parsed->rows[row].argDescrip ? poptGetOptArg(parsed->parser) : strdup("true");
    char *earlier = parsed->values[row];
    covey_status status = COVEY_OK;
    if (earlier && value && takes_one_name(name) && strcmp(earlier, value) != 0)
        status =
            usage_error(error, "--%s is given twice, and takes only one value. Drop one.", name);
    else if (json_object_get(parsed->known, name)) /* otherwise it is the command's own */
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

static covey_status refuse_flag(const arguments *parsed, const invocation *call, int code,
                                covey_error *error)
{
    const char *typed = poptBadOption(parsed->parser, POPT_BADOPTION_NOALIAS);
    const char *names[FLAG_LIMIT];
    size_t count = 0;
    for (size_t row = 0; row < FLAG_LIMIT; row++)
        if (parsed->rows[row].longName)
            names[count++] = parsed->rows[row].longName;
    char name[64];
    const char *bare = typed + strspn(typed, "-");
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    /* The library knows the names that belong in a member's settings. */
    if (code == POPT_ERROR_BADOPT && json_object_get(parsed->known, "member") &&
        covey_options_set(call->options, name, NULL, error) != COVEY_OK &&
        strstr(error->message, " --member "))
        return COVEY_BAD_INPUT;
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
        covey_status status = code < 0 ? refuse_flag(parsed, call, code, report)
                                       : apply_flag(parsed, (size_t)code - 1, call, report);
        first = first == COVEY_OK ? status : first;
    }
    call->output = value_of(parsed, "output");
    call->status_file = value_of(parsed, "status-file");
    call->scratch = value_of(parsed, "scratch");
    call->json = value_of(parsed, "json") != NULL;
    call->quiet = value_of(parsed, "quiet") != NULL;
    call->help = value_of(parsed, "help") != NULL;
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
    *parsed = (arguments){.chosen = chosen, .known = options_of(chosen->name)};
    build_tables(parsed);
    unsigned order = chosen->wraps_program ? POPT_CONTEXT_POSIXMEHARDER : 0;
    parsed->parser = poptGetContext("covey", count - 1, words + 1, parsed->groups,
                                    POPT_CONTEXT_KEEP_FIRST | POPT_CONTEXT_NO_EXEC | order);
    if (!parsed->known) {
        *error = (covey_error){COVEY_NO_MEMORY, "out of memory"};
        return error->status;
    }
    covey_status status = covey_options_create(&call->options, error);
    if (status == COVEY_OK)
        status = read_flags(parsed, call, error);
    return status == COVEY_OK ? read_operands(parsed, call, error) : status;
}

covey_status arguments_open_table(const command *chosen, invocation *call, covey_error *error)
{
    size_t which = chosen->table_operand;
    bool is_given = which > 0 && which <= call->operand_count;
    return is_given ? covey_table_open(call->operands[which - 1], &call->table, error) : COVEY_OK;
}

int arguments_print_help(const arguments *parsed)
{
    const command *chosen = parsed->chosen;
    char usage[1024];
    snprintf(usage, sizeof usage, "covey %s %s%s\n%s.", chosen->name, chosen->operands,
             chosen->wraps_program ? "" : " [OPTION...]", chosen->purpose);
    poptSetOtherOptionHelp(parsed->parser, usage);
    poptPrintHelp(parsed->parser, stdout, 0);
    printf("\nExamples:\n%s", chosen->examples);
    return console_flush();
}

void arguments_release(arguments *parsed, invocation *call)
{
    covey_table_free(call->table);
    covey_options_free(call->options);
    poptFreeContext(parsed->parser);
    json_decref(parsed->known);
    for (size_t row = 0; row < FLAG_LIMIT; row++)
        free(parsed->values[row]);
}

bool arguments_print_choices(const char *job, const char *option)
{
    json_t *known = options_of(job);
    const json_t *choices =
        json_object_get(json_object_get(known, option + strspn(option, "-")), "choices");
    for (size_t i = 0; i < json_array_size(choices); i++)
        puts(json_string_value(json_array_get(choices, i)));
    bool is_known = choices != NULL;
    json_decref(known);
    return is_known;
}
