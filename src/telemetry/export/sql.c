#include "src/telemetry/export/sql.h"

/* The jobs of an array may all end together, and each then waits its turn. */
enum { LONGEST_WAIT_MILLISECONDS = 10 * 60 * 1000 };

static covey_status status_of(int code)
{
    switch (code) {
    case SQLITE_NOMEM:
        return COVEY_NO_MEMORY;
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
    case SQLITE_NOTADB:
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
        return COVEY_BAD_INPUT;
    default:
        return COVEY_FAILED;
    }
}

static const char *advice_for(int code)
{
    switch (code) {
    case SQLITE_BUSY:
        return "Close the program that holds it, and try again.";
    case SQLITE_NOTADB:
        return "It is another kind of file, or its start is damaged. Pass another --database.";
    case SQLITE_CORRUPT:
        return "It is damaged. " SQL_RESCUE_ADVICE;
    case SQLITE_ERROR: /* our statements are fixed, so the tables are not the ones we made */
    case SQLITE_CONSTRAINT:
        return "It is damaged, or its tables were altered. Pass another --database.";
    default:
        return "Pass another --database.";
    }
}

static void check(sql_connection *db, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE || sql_failed(db))
        return;
    error_format(&db->failure, status_of(code), "cannot add to %s: %s. %s", db->path,
                 sqlite3_errmsg(db->handle), advice_for(code));
}

void sql_open(sql_connection *db, const char *path)
{
    *db = (sql_connection){.path = path};
    /* To SQLite, ":memory:" and "file:runs" would not be names of files. */
    char *name = sqlite3_mprintf("%s%s", *path == '/' ? "" : "./", path);
    check(db, name ? sqlite3_open(name, &db->handle) : SQLITE_NOMEM);
    sqlite3_free(name);
    if (!sql_failed(db))
        check(db, sqlite3_busy_timeout(db->handle, LONGEST_WAIT_MILLISECONDS));
}

void sql_script(sql_connection *db, const char *script)
{
    if (!sql_failed(db))
        check(db, sqlite3_exec(db->handle, script, NULL, NULL, NULL));
}

sqlite3_stmt *sql_prepare(sql_connection *db, const char *text)
{
    sqlite3_stmt *statement = NULL;
    if (!sql_failed(db))
        check(db, sqlite3_prepare_v2(db->handle, text, -1, &statement, NULL));
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int parameter, const sql_value *value)
{
    switch (value->type) {
    case SQL_INTEGER:
        return sqlite3_bind_int64(statement, parameter, value->integer);
    case SQL_REAL:
        return sqlite3_bind_double(statement, parameter, value->real);
    case SQL_TEXT:
        return sqlite3_bind_text(statement, parameter, value->text, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, parameter);
    }
}

int64_t sql_run(sql_connection *db, sqlite3_stmt *statement, const sql_value *values)
{
    for (int i = 0; values && !sql_failed(db) && i < sqlite3_bind_parameter_count(statement); i++)
        check(db, bind_value(statement, i + 1, &values[i]));
    if (sql_failed(db))
        return 0;
    int code = sqlite3_step(statement);
    check(db, code);
    int64_t result = code == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement); /* which would still point at the borrowed texts */
    return result;
}

covey_status sql_close(sql_connection *db, covey_error *error)
{
    for (sqlite3_stmt *left; db->handle && (left = sqlite3_next_stmt(db->handle, NULL));)
        sqlite3_finalize(left);
    sqlite3_close(db->handle);
    if (error && sql_failed(db))
        *error = db->failure;
    return db->failure.status;
}
