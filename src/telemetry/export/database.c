#include "src/telemetry/export/database.h"

#include "src/telemetry/export/rank_totals.h"
#include "src/telemetry/export/sql.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { APPLICATION_ID = 0x436f7679 /* "Covy" */, SCHEMA_VERSION = 1 };

/* Users delete runs too, and SQLite's shell does not cascade by default. Without AUTOINCREMENT, a
 * new run could then get the key of rows that were left behind. */
static const char schema[] =
    "CREATE TABLE runs (\n"
    "  run INTEGER PRIMARY KEY AUTOINCREMENT, run_id TEXT NOT NULL UNIQUE, slurm_job TEXT,\n"
    "  slurm_step TEXT, job TEXT, output TEXT, trace TEXT, started REAL, seconds REAL,\n"
    "  finished INTEGER, ranks INTEGER, balance_saving REAL, verdict TEXT, summary TEXT);\n"
    "CREATE INDEX runs_by_slurm_job ON runs (slurm_job, slurm_step);\n"
    "CREATE INDEX runs_by_start ON runs (started);\n"

    "CREATE TABLE ranks (\n"
    "  run INTEGER REFERENCES runs ON DELETE CASCADE, rank INTEGER, node TEXT, place TEXT,\n"
    "  threads INTEGER, cores INTEGER, peak_bytes INTEGER, busy_seconds REAL, wait_seconds REAL,\n"
    "  compute_factor REAL, transfer_factor REAL, passed_over INTEGER, lost INTEGER,\n"
    "  PRIMARY KEY (run, rank)) WITHOUT ROWID;\n"
    "CREATE INDEX ranks_by_node ON ranks (node);\n"

    "CREATE TABLE phases (\n"
    "  run INTEGER REFERENCES runs ON DELETE CASCADE, rank INTEGER, phase TEXT, spans INTEGER,\n"
    "  seconds REAL, cpu_seconds REAL, io_seconds REAL, bytes INTEGER,\n"
    "  PRIMARY KEY (run, rank, phase)) WITHOUT ROWID;\n"

    "CREATE TABLE counters (\n"
    "  run INTEGER REFERENCES runs ON DELETE CASCADE, rank INTEGER, counter TEXT, total INTEGER,\n"
    "  PRIMARY KEY (run, rank, counter)) WITHOUT ROWID;\n"

    "CREATE TABLE findings (\n"
    "  run INTEGER REFERENCES runs ON DELETE CASCADE, finding INTEGER, kind TEXT, location TEXT,\n"
    "  cause TEXT, factor REAL, from_seconds REAL, until_seconds REAL, cost_seconds REAL,\n"
    "  text TEXT, PRIMARY KEY (run, finding)) WITHOUT ROWID;\n"
    "CREATE INDEX findings_by_kind ON findings (kind, location);\n"

    "CREATE TABLE finding_ranks (\n"
    "  run INTEGER REFERENCES runs ON DELETE CASCADE, finding INTEGER, rank INTEGER,\n"
    "  PRIMARY KEY (run, finding, rank)) WITHOUT ROWID;\n";

static int64_t ask(sql_connection *db, const char *question)
{
    return sql_run(db, sql_prepare(db, question), NULL);
}

static void create_schema(sql_connection *db)
{
    char marks[96];
    snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d",
             APPLICATION_ID, SCHEMA_VERSION);
    sql_script(db, marks);
    sql_script(db, schema);
}

static void create_or_check_schema(sql_connection *db)
{
    int64_t application = ask(db, "PRAGMA application_id");
    int64_t version = ask(db, "PRAGMA user_version");
    bool is_empty = ask(db, "SELECT count(*) FROM sqlite_master") == 0;
    if (sql_failed(db))
        return;
    if (is_empty && application == 0 && version == 0)
        create_schema(db);
    else if (application != APPLICATION_ID)
        error_format(&db->failure, COVEY_BAD_INPUT,
                     "%s is another program's database, or is damaged. Pass another --database.",
                     db->path);
    else if (version > SCHEMA_VERSION)
        error_format(&db->failure, COVEY_BAD_INPUT,
                     "%s has version %lld, and this Covey knows up to %d. Use a newer Covey, or "
                     "pass another --database.",
                     db->path, (long long)version, SCHEMA_VERSION);
}

/* SQLite notices damage only in the pages that it happens to touch, and writing to a damaged tree
 * can overwrite rows that could still be rescued. */
static void check_structure(sql_connection *db)
{
    if (!ask(db, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)") && !sql_failed(db))
        error_format(&db->failure, COVEY_BAD_INPUT, "%s is damaged. " SQL_RESCUE_ADVICE, db->path);
}

/* Gives the run's key. */
static sql_value insert_run(sql_connection *db, const studied_run *studied, bool with_summary)
{
    const trace *run = studied->run;
    char *summary = with_summary ? json_dumps(run->summary, JSON_COMPACT) : strdup("{}");
    if (!summary && !sql_failed(db))
        db->failure.status = NO_MEMORY(&db->failure);
    sql_run(db, sql_prepare(db, "INSERT INTO runs VALUES (NULL, ?,?,?,?,?,?,?,?,?,?,?,?,?)"),
            (sql_value[]){sql_text(run->run_id), sql_text(run->slurm_job),
                          sql_text(run->slurm_step), sql_text(run->job), sql_text(run->output),
                          sql_text(run->path), sql_real(run->started), sql_real(run->seconds),
                          sql_count(run->state == TRACE_FINISHED),
                          sql_count((int64_t)run->rank_count),
                          sql_real(studied->found->balance_saving),
                          sql_text(studied->found->verdict), sql_text(summary)});
    free(summary);
    return sql_count(sqlite3_last_insert_rowid(db->handle));
}

/* A rank that never answered has zeros for its facts. */
static sql_value fact(int64_t value)
{
    return sql_count(value > 0 ? value : -1);
}

static void insert_ranks(sql_connection *db, sql_value key, const studied_run *studied)
{
    sqlite3_stmt *insert = sql_prepare(db, "INSERT INTO ranks VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)");
    for (size_t rank = 0; rank < studied->run->rank_count; rank++) {
        const rank_facts *facts = &studied->run->ranks[rank];
        const rank_verdict *verdict = &studied->found->ranks[rank];
        sql_run(db, insert,
                (sql_value[]){key, sql_count((int64_t)rank), sql_text(place_node(&facts->place)),
                              sql_text(facts->place.path), fact(facts->threads), fact(facts->cores),
                              fact(facts->peak_bytes), sql_real(verdict->busy_seconds),
                              sql_real(verdict->wait_seconds), sql_real(verdict->compute_factor),
                              sql_real(verdict->transfer_factor), sql_count(facts->passed_over),
                              sql_count(facts->lost)});
    }
}

static void insert_phases(sql_connection *db, sql_value key, const trace *run,
                          const rank_totals *totals)
{
    sqlite3_stmt *insert = sql_prepare(db, "INSERT INTO phases VALUES (?,?,?,?,?,?,?,?)");
    for (size_t rank = 0; rank < run->rank_count; rank++)
        for (job_phase phase = 0; phase < PHASE_COUNT; phase++) {
            const phase_totals *sum = &totals[rank].phases[phase];
            if (sum->spans > 0)
                sql_run(db, insert,
                        (sql_value[]){key, sql_count((int64_t)rank), sql_text(phase_name(phase)),
                                      sql_count(sum->spans), sql_real(sum->seconds),
                                      sql_real(sum->cpu_seconds), sql_real(sum->io_seconds),
                                      sql_count(sum->bytes)});
        }
}

static void insert_counters(sql_connection *db, sql_value key, const trace *run,
                            const rank_totals *totals)
{
    sqlite3_stmt *insert = sql_prepare(db, "INSERT OR IGNORE INTO counters VALUES (?,?,?,?)");
    for (size_t rank = 0; rank < run->rank_count; rank++)
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            if (run->counter_names[i])
                sql_run(db, insert,
                        (sql_value[]){key, sql_count((int64_t)rank),
                                      sql_text(run->counter_names[i]),
                                      sql_count(totals[rank].counts[i])});
}

static void insert_totals(sql_connection *db, sql_value key, const studied_run *studied)
{
    const trace *run = studied->run;
    arena memory = {0};
    rank_totals *totals;
    if (!sql_failed(db) &&
        rank_totals_sum(run, studied->threads, &memory, &totals, &db->failure) == COVEY_OK) {
        insert_phases(db, key, run, totals);
        insert_counters(db, key, run, totals);
    }
    arena_release(&memory);
}

static void insert_findings(sql_connection *db, sql_value key, const analysis *found)
{
    sqlite3_stmt *insert = sql_prepare(db, "INSERT INTO findings VALUES (?,?,?,?,?,?,?,?,?,?)");
    sqlite3_stmt *blame = sql_prepare(db, "INSERT INTO finding_ranks VALUES (?,?,?)");
    for (size_t i = 0; i < found->finding_count; i++) {
        const finding *each = &found->findings[i];
        sql_value number = sql_count((int64_t)i);
        sql_run(db, insert,
                (sql_value[]){key, number, sql_text(finding_kind_name(each->kind)),
                              sql_text(each->location), sql_text(each->cause),
                              sql_real(each->factor), sql_real(each->from), sql_real(each->until),
                              sql_real(each->cost_seconds), sql_text(each->text)});
        for (size_t j = 0; j < each->rank_count; j++)
            sql_run(db, blame, (sql_value[]){key, number, sql_count(each->ranks[j])});
    }
}

static void add_run(sql_connection *db, const studied_run *studied, bool with_summary)
{
    const sql_value id[] = {sql_text(studied->run->run_id)};
    if (studied->run->state != TRACE_FINISHED &&
        sql_run(db, sql_prepare(db, "SELECT finished FROM runs WHERE run_id = ?"), id))
        return;
    sql_run(db, sql_prepare(db, "DELETE FROM runs WHERE run_id = ?"), id);
    sql_value key = insert_run(db, studied, with_summary);
    insert_ranks(db, key, studied);
    insert_totals(db, key, studied);
    insert_findings(db, key, studied->found);
}

/* SQLite takes an empty file for a new database, and explains why if there can be none. */
static void create_if_absent(const char *path, const readership *allowed)
{
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return;
    permissions usual = permissions_of_new(path);
    permissions_grant(&usual, allowed, descriptor);
    close(descriptor);
}

covey_status database_add(const char *path, const studied_run *runs, size_t count,
                          const readership *allowed, covey_error *error)
{
    if (allowed->is_limited)
        create_if_absent(path, allowed);
    sql_connection db;
    sql_open(&db, path);
    bool with_summaries = readership_covers(allowed, path);
    /* Two transactions that began by reading could not both wait for the right to write. */
    sql_script(&db, "PRAGMA foreign_keys = ON; BEGIN IMMEDIATE");
    create_or_check_schema(&db);
    check_structure(&db);
    for (size_t i = 0; i < count && !sql_failed(&db); i++)
        add_run(&db, &runs[i], with_summaries);
    sql_script(&db, "COMMIT");
    return sql_close(&db, error);
}
