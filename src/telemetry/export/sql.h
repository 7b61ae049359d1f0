/* A connection to SQLite that remembers its first failure and then does nothing, so that a caller
 * checks once, at the end. */
#ifndef COVEY_TELEMETRY_EXPORT_SQL_H
#define COVEY_TELEMETRY_EXPORT_SQL_H

#include "src/base/error.h"

#include <sqlite3.h>
#include <stdbool.h>

#define SQL_RESCUE_ADVICE \
    "Pass another --database, or rescue its rows with the .recover command of sqlite3."

typedef struct {
    sqlite3 *handle;
    const char *path; /* borrowed */
    covey_error failure;
} sql_connection;

/* A parameter. It is NULL if it is zeroed. */
typedef struct {
    enum { SQL_NULL, SQL_INTEGER, SQL_REAL, SQL_TEXT } type;
    union {
        int64_t integer;
        double real;
        const char *text; /* borrowed */
    };
} sql_value;

/* What is not known becomes NULL: a negative count, NaN, and an empty text. */
static inline sql_value sql_count(int64_t count)
{
    return (sql_value){.type = count < 0 ? SQL_NULL : SQL_INTEGER, .integer = count};
}

static inline sql_value sql_real(double real)
{
    return (sql_value){.type = SQL_REAL, .real = real}; /* SQLite binds NaN as NULL */
}

static inline sql_value sql_text(const char *text)
{
    return (sql_value){.type = text && *text ? SQL_TEXT : SQL_NULL, .text = text};
}

/* Creates the file if there is none. Call sql_close() afterwards, on failure too. */
void sql_open(sql_connection *db, const char *path);

static inline bool sql_failed(const sql_connection *db)
{
    return db->failure.status != COVEY_OK;
}

/* Runs statements that have no parameters. */
void sql_script(sql_connection *db, const char *script);

/* The statement lasts until sql_close(). */
sqlite3_stmt *sql_prepare(sql_connection *db, const char *text);

/* Runs a statement with a value for each parameter. Gives the first integer of its result, or 0. */
int64_t sql_run(sql_connection *db, sqlite3_stmt *statement, const sql_value *values);

/* Rolls back what was not committed, and gives the first failure. */
covey_status sql_close(sql_connection *db, covey_error *error);

#endif
