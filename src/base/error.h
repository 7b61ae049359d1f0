/* Reporting failures to the caller, and notes to the user. */
#ifndef COVEY_BASE_ERROR_H
#define COVEY_BASE_ERROR_H

#include <covey/core.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Fills `error`, if there is one, and has the value `status`. */
#define FAIL(error, status, ...) (error_format(error, status, __VA_ARGS__), (status))
#define BAD_INPUT(error, ...) FAIL(error, COVEY_BAD_INPUT, __VA_ARGS__)
#define NO_MEMORY(error) FAIL(error, COVEY_NO_MEMORY, "out of memory")

/* Passes a failure on. Only for functions that have nothing of their own to release. */
#define TRY(call)                      \
    do {                               \
        covey_status outcome = (call); \
        if (outcome != COVEY_OK)       \
            return outcome;            \
    } while (0)

/* Control characters become spaces, so that users' text can't break the line or drive a terminal.
 * The arguments may include error->message. */
void error_format(covey_error *error, covey_status status, const char *format, ...) PRINTF_LIKE(3);

/* Passes on the first of `outcomes` that is a failure, such as those of several threads. */
covey_status first_failure(const covey_error *outcomes, size_t count, covey_error *error);

typedef struct {
    covey_listener function; /* NULL when nobody listens */
    void *user;
} listener;

void listener_note(const listener *audience, const char *format, ...) PRINTF_LIKE(2);
void listener_warn(const listener *audience, const char *format, ...) PRINTF_LIKE(2);
void listener_progress(const listener *audience, const char *stage, double fraction);

#endif
