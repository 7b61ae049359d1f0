/* The covey command: finds the subcommand and runs it. */
#include "src/cli/arguments.h"
#include "src/cli/console.h"
#include "src/cli/input_faults.h"
#include "src/cli/session.h"

#include <hdf5.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const command *const commands[] = {
    &train_command,   &predict_command,   &explain_command, &eval_command,    &serve_command,
    &compact_command, &matmul_command,    &plan_command,    &import_command,  &info_command,
    &export_command,  &calibrate_command, &report_command,  &profile_command,
};

enum { COMMAND_COUNT = sizeof commands / sizeof commands[0] };

static void print_overview(FILE *out)
{
    fputs("Usage: covey COMMAND [ARGUMENT...]\n"
          "Trains and runs ensembles on tables, and multiplies matrices, over MPI ranks.\n\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->purpose);
    fputs("\ncovey COMMAND --help shows a command's options and examples, and covey --version\n"
          "the version. See also man covey.\n",
          out);
}

static covey_status find_command(const char *name, const command **chosen, covey_error *error)
{
    const char *names[COMMAND_COUNT + 2] = {[COMMAND_COUNT] = "--help", "--version"};
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        *chosen = commands[i];
        names[i] = commands[i]->name;
        if (strcmp(names[i], name) == 0)
            return COVEY_OK;
    }
    const char *meant = covey_nearest_name(name, names, COMMAND_COUNT + 2);
    if (meant)
        return usage_error(error, "there is no command \"%s\". Did you mean %s?", name, meant);
    return usage_error(error, "there is no command \"%s\". See covey --help.", name);
}

static int run_locally(const command *chosen, invocation *call, covey_status parsed,
                       covey_error *error)
{
    char *result = NULL;
    input_faults_catch(call);
    covey_status status = parsed == COVEY_OK ? arguments_open_table(chosen, call, error) : parsed;
    if (status == COVEY_OK)
        status = chosen->run(call, &result, error);
    int exit_status = console_conclude(chosen, call, status, result, error);
    covey_free(result);
    return exit_status;
}

static int run_command(int count, const char **words)
{
    const command *chosen;
    covey_error error;
    if (find_command(words[0], &chosen, &error) != COVEY_OK)
        return console_conclude(NULL, NULL, error.status, NULL, &error);

    /* A write beyond `ulimit -f` then fails as on a full disk. A program would inherit that. */
    if (!chosen->wraps_program)
        signal(SIGXFSZ, SIG_IGN);
    arguments parsed;
    invocation call = {0};
    covey_status status = arguments_parse(&parsed, chosen, count, words, &call, &error);
    if (status == COVEY_OK)
        console_listen(&call);
    int exit_status;
    if (call.help)
        exit_status = arguments_print_help(&parsed);
    else if (chosen->distributed)
        exit_status = session_run(chosen, &call, status, &error);
    else
        exit_status = run_locally(chosen, &call, status, &error);
    arguments_release(&parsed, &call);
    return exit_status;
}

int main(int argc, const char **argv)
{
    console_reserve_streams();
    /* We close every file ourselves. After damaged metadata, HDF5's own clean-up would bury our
     * message under a complaint about its leaks. */
    H5dont_atexit();
    if (argc < 2) {
        print_overview(stderr);
        return exit_status_of(COVEY_BAD_INPUT);
    }
    bool wants_help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
                      strcmp(argv[1], "help") == 0;
    if (wants_help && argc > 2 && argv[2][0] != '-')
        return run_command(2, (const char *[]){argv[2], "--help", NULL});
    if (wants_help)
        print_overview(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        printf("covey %s\n", covey_version());
    else if (strcmp(argv[1], "--choices") != 0 || argc != 4 ||
             !arguments_print_choices(argv[2], argv[3]))
        return run_command(argc - 1, argv + 1);
    return console_flush();
}
