/* Every option, for the library and its front ends. A new one is a row here, and its field in
 * options.h. */
#include "coding/algebra/code.h"
#include "ensembles/metrics.h"
#include "ensembles/presets.h"
#include "predictor/inference/mode_cost.h"
#include "src/base/json.h"
#include "src/base/synonyms.h"
#include "src/base/text.h"
#include "src/job/option_row.h"
#include "src/table/store/prepared.h"

#include <stdio.h>
#include <string.h>

static const char *learner_name_at(size_t index)
{
    return learner_kind_at(index) ? learner_kind_at(index)->name : NULL;
}

static const char *loss_name_at(size_t index)
{
    const objective_kind *kind;
    for (size_t i = 0; (kind = objective_kind_at(i)); i++)
        if (kind->is_offered && index-- == 0)
            break;
    return kind ? kind->name : NULL;
}

static const char *metric_name_at(size_t index)
{
    return metric_at(index) ? metric_at(index)->name : NULL;
}

static const char *code_name_at(size_t index)
{
    return code_at(index) ? code_name(code_at(index)) : NULL;
}

static const char *mode_name_at(size_t index)
{
    return index < MODE_COUNT ? mode_kind_name((mode_kind)index) : NULL;
}

#define SETS(kind, field) .type = OPTION_##kind, .offset = offsetof(covey_options, field)
#define AGAIN .type = OPTION_AGAIN
#define HEADING(title, names) "", .help = (title), .jobs = " " names " "

/* In the order of the help. An option that a job has under two headings goes by the first. */
static const option_row rows[] = {
    {HEADING("Output", "train")},
    {"output", "MODEL.h5", "where the model goes", SETS(OUTPUT, output)},
    {"oof", "FILE", "write each row's prediction from the fits that held it out, in input order",
     SETS(PATH, oof)},
    {"raw-text", AGAIN},
    {HEADING("Updating", "train")},
    {"update", "MODEL.h5",
     "keep this model's members and settings, and add what DATA's new rows call for",
     SETS(PATH, update)},

    {HEADING("Output", "predict")},
    {"output", "FILE",
     "where the predictions go: HDF5 for .h5, Parquet for .parquet, else CSV; - for standard "
     "output",
     AGAIN},
    {"keep", "COL", "copy this column into the output, as text; repeatable", SETS(LIST, keep)},
    {"mode", NULL, "how the ranks share the work; auto by default", SETS(TEXT, mode),
     .choices = "auto", .name_at = mode_name_at},
    {"tolerate", "S", "slow ranks that --mode coded can do without (1, or 0 on one rank)", AGAIN},
    {"raw-text", NULL, "keep text exact, even where a spreadsheet would run it as a formula",
     SETS(SWITCH, raw_text)},

    {HEADING("Offloading", "predict")},
    {"server", "URL",
     "share the rows with this covey serve, such as grpc://HOST:8000 or https://HOST; repeatable",
     SETS(LIST, servers)},
    {"no-local", NULL, "leave all rows to the servers", SETS(SWITCH, no_local)},
    {"token-file", "FILE", "holds the servers' token", SETS(PATH, token_file)},
    {"tls-ca", "FILE", "trust these certificates, in place of the system's", SETS(PATH, tls_ca)},

    {HEADING("Listening", "serve")},
    {"host", "ADDRESS", "where to listen (127.0.0.1); any but loopback needs a token and TLS",
     SETS(TEXT, host)},
    {"port", "N", "for HTTP and gRPC alike (8000); 0 takes a free one", SETS(OPTIONAL_WHOLE, port),
     .range = {0, UINT16_MAX}},
    {"token-file", "FILE", "holds the bearer token that clients must show", AGAIN},
    {"tls-cert", "FILE", "the certificate and its chain, in PEM", SETS(PATH, tls_certificate)},
    {"tls-key", "FILE", "its private key, in PEM", SETS(PATH, tls_key)},
    {"no-token", NULL, "answer anyone who can reach the address, under any name",
     SETS(SWITCH, no_token)},
    {"no-tls", NULL, "let rows and the token cross the network in the clear", SETS(SWITCH, no_tls)},
    {HEADING("Limits", "serve")},
    {"threads", "N", "that predict; one for each core by default", AGAIN},
    {"max-body", "SIZE", "of a request (16M)", SETS(SIZE, max_body)},
    {"max-rows", "N", "in a request (100000)", SETS(WHOLE, max_rows), .range = {1, 1 << 22}},
    {"max-connections", "N", "that are open at once (4096)", SETS(WHOLE, max_connections),
     .range = {1, 1 << 20}},
    {"idle-timeout", "TIME", "after which a connection that does nothing is closed (60s)",
     SETS(TIME, idle_timeout)},

    {HEADING("Output", "explain")},
    {"output", "FILE",
     "where the values go: HDF5 for .h5, Parquet for .parquet, else CSV; - for standard output",
     AGAIN},
    {"keep", AGAIN},
    {"raw-text", AGAIN},
    {HEADING("Explaining", "explain")},
    {"class", "LABEL",
     "whose probability to explain; the second of two, or else each row's predicted one",
     SETS(TEXT, explained_class)},
    {"background", "DATA",
     "compare with up to 100 rows of this table, in place of the model's reference rows",
     SETS(PATH, background)},
    {"samples", "N",
     "the most predictions to spend on a row (2000, or with up to 10 features all that it takes)",
     SETS(WHOLE, samples), .range = {1, 1 << 24}},

    {HEADING("Distilling", "compact")},
    {"output", "SMALL.h5", "where the small model goes", AGAIN},
    {"size", "SIZE",
     "what its file should take, such as 500K; a tenth of the ensemble's by default",
     SETS(SIZE, size)},
    {"valid", "DATA", "score both models on this table, which the ensemble has not learned from",
     AGAIN},
    {"seed", AGAIN},
    {"threads", "N", "one for each core by default", AGAIN},

    {HEADING("Output", "eval")},
    {"output", "PAGE.html", "also write a page about the model, which needs no network", AGAIN},

    {HEADING("Output", "import")},
    {"output", "DATA.h5", "where the prepared table goes", AGAIN},
    {"shard-rows", AGAIN},

    {HEADING("Output", "export")},
    {"output", "MODEL.onnx", "where the ONNX model goes", AGAIN},

    {HEADING("Output", "report")},
    {"output", "REPORT.html", "write a page that needs no network", AGAIN},
    {"chrome", "FILE", "write the spans of one run as Chrome trace JSON, for Perfetto",
     SETS(PATH, chrome)},
    {"prometheus", "FILE", "write the runs' metrics as Prometheus text", AGAIN},
    {"database", "FILE", "add the runs to an SQLite database, which is created if need be",
     SETS(PATH, database)},
    {HEADING("Running", "report")},
    {"threads", "N", "threads that read a finished trace; by default up to one for each core",
     AGAIN},

    {HEADING("Recording", "profile")},
    {"output", "JOB.trace.h5", "where the trace goes, in a folder that all nodes share", AGAIN},
    {"counters", AGAIN},
    {"prometheus", AGAIN},

    {HEADING("Calibrating", "calibrate")},
    {"time-limit", "TIME", "how long to go on (3m)", AGAIN},
    {"history", "DIR", "where task times are kept; under XDG_STATE_HOME by default", AGAIN},
    {"target", "COL", "the column of DATA to predict", AGAIN},
    {"task", NULL, "inferred from the target by default", AGAIN},
    {"preset", NULL, "the members to time first on DATA", AGAIN},
    {"scratch", "DIR", "a folder for scratch files; the current one by default", AGAIN},
    {"seed", "N", "of the tables and members; another seed adds other fits (0)", AGAIN},

    {HEADING("Multiplying", "matmul")},
    {"output", "FILE.h5:/C", "where the product goes; it replaces the whole file", AGAIN},
    {"transpose-a", NULL, "use the transpose of A", SETS(SWITCH, transpose_a)},
    {"transpose-b", NULL, "use the transpose of B", SETS(SWITCH, transpose_b)},
    {"code", "NAME", "auto (the default), %s or scalapack", SETS(TEXT, code),
     .choices = "auto|scalapack", .name_at = code_name_at},
    {"tolerate", "S", "slow or frozen ranks not to wait for (1, or 0 on one rank)", AGAIN},
    {"split", "MxNxP",
     "cut A into M x P blocks and B into P x N; by default the best that fits the ranks",
     SETS(TEXT, split)},

    {HEADING("Choosing a code", "matmul")},
    {"workers", "LAW",
     "a rank's time over a healthy one's: uniform:A,B, slow:A,COUNT,B or exponential:SHIFT,RATE "
     "(exponential:1,10)",
     SETS(TEXT, workers)},
    {"transfer-rate", "SIZE",
     "bytes a second between a rank and the files, if not measured; with --predict, between ranks",
     SETS(SIZE, transfer_rate)},
    {"machine-time", "TIME", "the most time, summed over the ranks, such as 90m",
     SETS(TIME, machine_time)},

    {HEADING("The job", "plan")},
    {"predict", "MODEL.h5", "predict the table with this model", SETS(PATH, predict)},
    {"matmul", "MxNxK", "an M x K matrix times a K x N one", SETS(TEXT, matmul)},
    {"precision", NULL, "of the matrices (float64)", SETS(TEXT, precision),
     .choices = "float64|float32"},
    {"cores", "N", "that the ranks of a product share", SETS(WHOLE, cores), .range = {1, 1 << 30}},
    {"ranks", "N", "to plan for, each with one thread unless --threads says", SETS(WHOLE, ranks),
     .range = {1, 200000}},
    {"tolerate", "S",
     "slow ranks that a code, or a member with span=all, never waits for (1, or 0 on one rank)",
     AGAIN},
    {"output", "FILE", "not written; its ending tells the format of predictions (CSV)", AGAIN},

    {HEADING("Training", "train plan")},
    {"target", "COL", "the column to predict", SETS(TEXT, target)},
    {"task", NULL, "inferred from the table where that is clear", SETS(TEXT, task),
     .choices = "classify|regress"},
    {"loss", "NAME", "what a regression learns by: %s; tweedie:POWER sets its power (1.5)",
     SETS(TEXT, loss), .name_at = loss_name_at, .takes_parameter = true},
    {"quantiles", "LIST", "also predict these, such as 0.1,0.5,0.9", SETS(TEXT, quantiles)},
    {"metric", "NAME",
     "what the weights and the decision threshold optimise, in place of the loss: %s",
     SETS(TEXT, metric), .name_at = metric_name_at},
    {"monotone", "COL:+|COL:-", "predictions only rise, or only fall, with this column; repeatable",
     SETS(LIST, monotone)},
    {"text", "COL", "learn from this column's words, whatever it looks like; repeatable",
     SETS(LIST, text)},
    {"preset", NULL, "which members to train", SETS(TEXT, preset), .name_at = preset_name_at},
    {"member", "SPEC",
     "a member, in place of the preset; repeatable. KIND[:key=value,...], with LOW..HIGH or A|B "
     "for a value to search, of the kinds %s",
     SETS(MEMBER, members), .name_at = learner_name_at},
    {"stack", NULL, "try a second level on the members' outputs, as --preset best does",
     SETS(SWITCH, stack)},
    {"folds", "K", "fits of each member; 1 holds nothing out", SETS(WHOLE, folds),
     .range = {1, 100}},
    {"weight", "COL", "the column of row weights", SETS(TEXT, weight)},
    {"group", "COL", "rows with equal values here stay in one fold", SETS(TEXT, group)},
    {"time", "COL", "hold out the newest rows by this column, and then refit on all",
     SETS(TEXT, time)},
    {"valid", "DATA", "hold out this table, in place of folds", SETS(PATH, valid)},
    {"shard-rows", "N", "deal larger tables into shards (1048576)", SETS(WHOLE, shard_rows),
     .range = {1, SHARD_ROW_LIMIT}},
    {"tolerate", "S", "slow ranks that a member with span=all is ready for (1)",
     SETS(OPTIONAL_WHOLE, tolerate), .range = {0, 1000000}},
    {"seed", "N", "of all random choices (0)", SETS(WHOLE, seed), .range = {0, UINT64_MAX}},
    {"time-limit", "TIME", "train the members that fit in this time, such as 90s, 15m or 1:30:00",
     SETS(TIME, time_limit)},
    {"schedule", NULL, "the order of the tasks: longest predicted first by default",
     SETS(TEXT, schedule), .choices = "longest|fifo"},
    {"history", "DIR", "where the times of earlier fits are kept; under XDG_STATE_HOME by default",
     SETS(TEXT, history)},
    {"no-history", NULL, "neither read nor add to that history", SETS(SWITCH, no_history)},

    {HEADING("Reading tables", "train predict explain eval compact plan import info calibrate")},
    {"delimiter", "CHAR", "what separates fields; found from the file by default",
     SETS(TEXT, reading.delimiter)},
    {"decimal", "CHAR", "the decimal mark, such as ',', where the numbers don't show it",
     SETS(TEXT, reading.decimal)},
    {"thousands", "CHAR", "the thousands mark, such as '.', likewise",
     SETS(TEXT, reading.thousands)},
    {"encoding", "NAME", "the text's encoding, if it is not UTF-8, as iconv names it",
     SETS(TEXT, reading.encoding)},
    {"no-header", NULL, "the first row holds values, not names", SETS(SWITCH, reading.no_header)},
    {"na", "TEXT", "a spelling of a missing value, in place of the usual ones; repeatable",
     SETS(LIST, reading.na)},
    {"categorical", "COL", "read this column as categories; repeatable",
     SETS(LIST, reading.categorical)},
    {"ignore", "COL", "leave this column out; repeatable", SETS(LIST, reading.ignore)},

    {HEADING("Running", "train predict explain matmul plan")},
    {"threads", "N", "compute threads on each rank; its share of the cores by default",
     SETS(WHOLE, threads), .range = {1, 4096}},
    {"memory", "SIZE",
     "the most that a rank may hold, such as 4G; its share of the job's limit by default. In "
     "matmul, only the most that --code auto gives one share",
     SETS(SIZE, memory_limit)},
    {"scratch", "DIR", "a shared folder for scratch files; the output's by default",
     SETS(PATH, scratch)},
    {"take-over", NULL, "take the outputs from a frozen job that still holds them",
     SETS(SWITCH, take_over)},
    {"trace", "FILE", "where the telemetry goes; beside the output by default", SETS(PATH, trace)},
    {"no-trace", NULL, "write no telemetry", SETS(SWITCH, no_trace)},
    {"counters", "LIST",
     "what to count for the trace, such as cycles,instructions,PAPI_L2_DCM, or none",
     SETS(TEXT, counters)},
    {"prometheus", "FILE", "keep the job's metrics there, for node_exporter",
     SETS(PATH, prometheus)},

    {HEADING("Running", "import")},
    {"threads", "N", "threads that parse on each rank; its share of the cores by default", AGAIN},
    {"memory", "SIZE", "the most that a rank may hold, such as 512M", AGAIN},
    {"scratch", "DIR", "where rows wait between the passes; the output's folder by default", AGAIN},
    {"take-over", AGAIN},

    {HEADING("Choosing a code", "plan")},
    {"workers", AGAIN},
    {"transfer-rate", AGAIN},
    {"machine-time", AGAIN},
};

/* The row that defines the option. NULL if there is none. Other names are offered to `nearest`,
 * unless that is NULL. */
static const option_row *find_option(const char *name, suggestion *nearest)
{
    for (const option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->type != OPTION_AGAIN && strcmp(row->name, name) == 0)
            return row;
        if (nearest && !row->jobs)
            suggestion_offer(nearest, row->name);
    }
    return NULL;
}

/* Boosting first, since that is what other tools' names are mostly meant for. */
static covey_status refuse_option(const char *name, const suggestion *nearest, covey_error *error)
{
    const learner_kind *kind = learner_kind_named("gbt");
    for (size_t next = 0; kind; kind = learner_kind_at(next++))
        for (const setting *each = kind->settings; each < kind->settings + kind->setting_count;
             each++)
            if (is_synonym(name, each->name) || strcmp(name, each->name) == 0)
                return BAD_INPUT(error,
                                 "there is no option \"%s\". It is a setting of a member, as in "
                                 "--member %s:%s=VALUE.",
                                 name, kind->name, each->name);
    return BAD_INPUT(error, "there is no option \"%s\".%s", name, nearest->hint);
}

covey_status covey_options_set(covey_options *options, const char *name, const char *value,
                               covey_error *error)
{
    suggestion nearest = {.typed = name};
    const option_row *row = find_option(name, &nearest);
    if (!row)
        return refuse_option(name, &nearest, error);
    if (!value)
        return BAD_INPUT(error, "--%s needs a value", name);
    const char *copy = arena_printf(&options->memory, "%s", value);
    return copy ? option_set(row, copy, options, error) : NO_MEMORY(error);
}

covey_status covey_options_describe(const char *job, char **description, covey_error *error)
{
    if (!job || !description || strchr(job, ' '))
        return BAD_INPUT(error, "covey_options_describe needs a job, and a place for the text");
    json_t *described = json_object();
    int failures = 0;
    char word[32];
    snprintf(word, sizeof word, " %.29s ", job);
    const char *group = NULL; /* while the heading is one of the job's */
    for (const option_row *row = rows; row < rows + COUNT_OF(rows); row++) {
        if (row->jobs)
            group = strstr(row->jobs, word) ? row->help : NULL;
        else if (group && !json_object_get(described, row->name))
            failures += json_object_set_new(
                described, row->name, option_describe(find_option(row->name, NULL), row, group));
    }
    if (failures == 0 && json_object_size(described) > 0)
        return json_hand_over(described, description, error);
    json_decref(described);
    return failures ? NO_MEMORY(error) : BAD_INPUT(error, "there is no job \"%s\"", job);
}
