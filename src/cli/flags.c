/* The flags that several subcommands share. */
#include "src/cli/command.h"

const flag_group reading_flags = {
    "Reading tables:",
    (const flag[]){
        {"delimiter", 0, "CHAR", "what separates fields; found from the file by default"},
        {"decimal", 0, "CHAR", "the decimal mark, such as ',', where the numbers don't show it"},
        {"thousands", 0, "CHAR", "the thousands mark, such as '.', likewise"},
        {"encoding", 0, "NAME", "the text's encoding, if it is not UTF-8, as iconv names it"},
        {"no-header", 0, NULL, "the first row holds values, not names"},
        {"na", 0, "TEXT", "a spelling of a missing value, in place of the usual ones; repeatable"},
        {"categorical", 0, "COL", "read this column as categories; repeatable"},
        {"ignore", 0, "COL", "leave this column out; repeatable"},
        {0},
    },
};

const flag_group training_flags = {
    "Training:",
    (const flag[]){
        {"target", 0, "COL", "the column to predict"},
        {"task", 0, "classify|regress", "inferred from the table where that is clear"},
        {"preset", 0, "fast|default|best", "which members to train"},
        {"member", 0, "SPEC",
         "a member, in place of the preset; repeatable. KIND[:key=value,...], of the kinds tree, "
         "forest, extra, gbt, mlp and linear"},
        {"stack", 0, NULL, "try a second level on the members' outputs, as --preset best does"},
        {"folds", 0, "K", "fits of each member; 1 holds nothing out"},
        {"weight", 0, "COL", "the column of row weights"},
        {"group", 0, "COL", "rows with equal values here stay in one fold"},
        {"valid", 0, "DATA", "hold out this table, in place of folds"},
        {"shard-rows", 0, "N", "deal larger tables into shards (1048576)"},
        {"tolerate", 0, "S", "slow ranks that a member with span=all never waits for (1)"},
        {"seed", 0, "N", "of all random choices (0)"},
        {"time-limit", 0, "TIME",
         "train the members that fit in this time, such as 90s, 15m or 1:30:00"},
        {"schedule", 0, "longest|fifo",
         "the order of the tasks: longest predicted first by default"},
        {"history", 0, "DIR",
         "where the times of earlier fits are kept; under XDG_STATE_HOME by default"},
        {"no-history", 0, NULL, "neither read nor add to that history"},
        {0},
    },
};

const flag_group job_flags = {
    "Running:",
    (const flag[]){
        {"threads", 0, "N", "compute threads on each rank; its share of the cores by default"},
        {"memory", 0, "SIZE",
         "the most that a rank may hold, such as 4G; its share of the job's limit by default. "
         "In matmul, only the most that --code auto gives one share"},
        {"scratch", 0, "DIR", "a shared folder for scratch files; the output's by default"},
        {"trace", 0, "FILE", "where the telemetry goes; beside the output by default"},
        {"no-trace", 0, NULL, "write no telemetry"},
        {"counters", 0, "LIST",
         "what to count for the trace, such as cycles,instructions,PAPI_L2_DCM, or none"},
        {"prometheus", 0, "FILE", "keep the job's metrics there, for node_exporter"},
        {"status-file", 0, "FILE", "write the exit status there too, for job scripts"},
        {0},
    },
};

const flag_group reporting_flags = {
    "Reporting:",
    (const flag[]){
        {"json", 0, NULL, "print the result as one JSON object"},
        {"quiet", 'q', NULL, "show no progress and no notes"},
        {"help", 'h', NULL, "show this help"},
        {0},
    },
};
