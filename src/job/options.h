/* The content of covey_options. Each field is the option of its name, and zero when not given. */
#ifndef COVEY_JOB_OPTIONS_H
#define COVEY_JOB_OPTIONS_H

#include "src/table/read/source.h"

/* A whole number for which zero is a value like any other. */
typedef struct {
    bool given;
    uint64_t value;
} optional_whole;

struct covey_options {
    arena memory;
    read_options reading;
    atomic_bool is_stopped; /* what `reading.stop` asks, outside a job */
    const char *output, *scratch, *trace;
    bool no_trace, raw_text, take_over;
    uint64_t threads;

    const char *target, *task, *weight, *group, *valid, *preset, *update;
    const char *loss, *metric, *quantiles, *time;
    text_list members, text, monotone;
    uint64_t folds, shard_rows, seed;
    bool stack;

    const char *oof;
    covey_receiver oof_receiver;
    void *oof_user;

    const char *mode, *predict, *background;
    const char *explained_class; /* "class" */
    uint64_t samples;
    text_list keep;

    double size; /* in bytes */

    text_list servers;
    bool no_local;
    const char *token_file, *tls_ca;

    const char *host, *tls_certificate /* "tls-cert" */, *tls_key;
    optional_whole port;
    bool no_token, no_tls;
    uint64_t max_rows, max_connections;
    double max_body, idle_timeout; /* bytes; seconds */

    const char *counters, *prometheus, *chrome, *database;

    const char *history, *schedule;
    bool no_history;
    double time_limit; /* seconds */

    optional_whole tolerate;
    const char *code, *split;
    bool transpose_a, transpose_b;

    const char *matmul, *precision, *workers;
    uint64_t ranks;
    double memory_limit;                /* "memory", in bytes */
    double machine_time, transfer_rate; /* seconds; bytes a second */
    size_t cores;
};

/* These take NULL for the defaults. */
const covey_options *options_or_defaults(const covey_options *options);
const read_options *options_reading(const covey_options *options);

/* The stragglers to tolerate among `ranks` ranks: 1 unless the options say, or there is one rank.
 */
covey_status options_tolerance(const covey_options *options, int ranks, size_t *tolerance,
                               covey_error *error);

#endif
