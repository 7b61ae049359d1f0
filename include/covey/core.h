/* Statuses, errors and options: what every other part of the interface uses. Needs no MPI. */
#ifndef COVEY_CORE_H
#define COVEY_CORE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define COVEY_API __attribute__((visibility("default")))
#else
#define COVEY_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add statuses: treat any that you don't know as COVEY_FAILED. */
typedef enum covey_status {
    COVEY_OK = 0,
    COVEY_FAILED = 1,    /* the system let us down: a full disk, an MPI error */
    COVEY_BAD_INPUT = 2, /* an argument, an option or the content of a file is wrong */
    COVEY_NO_MEMORY = 3,
    COVEY_STOPPED = 4 /* stopped on request, before the end */
} covey_status;

/* Owned by the caller and filled only on failure. Every `error` argument may be NULL.
 * The size of this struct never changes. */
typedef struct covey_error {
    covey_status status;
    char message[1020]; /* the place, the cause and the way out, on one line */
} covey_error;

/* The version of the library in use, as "MAJOR.MINOR.PATCH". */
COVEY_API const char *covey_version(void);

/* Frees text that the library handed over. Accepts NULL. */
COVEY_API void covey_free(char *text);

/* For programs that take names from users: the one of `names` that `typed` was most likely meant to
 * be, or NULL if none is close. */
COVEY_API const char *covey_nearest_name(const char *typed, const char *const *names, size_t count);

/* Settings by name. The names and values are those of the command's long options, without the
 * dashes: "target", "folds", "member". A call reads the ones that concern it, keeps no reference,
 * and takes NULL for the defaults. */
typedef struct covey_options covey_options;

COVEY_API covey_status covey_options_create(covey_options **options, covey_error *error);

/* Copies `value`. Options that can be repeated, such as "member", add to their list; the others are
 * replaced. Switches take "true" or "false". */
COVEY_API covey_status covey_options_set(covey_options *options, const char *name,
                                         const char *value, covey_error *error);

/* Describes the options that `job` takes, which is named as its subcommand is: "train", "predict".
 * The caller frees `*description` with covey_free(). It is a JSON object with an entry under each
 * option's name, in the order of the help:
 *
 *   "type"         "switch", "text", "path", "whole", "size", "time", or "list" if it is repeatable
 *   "choices"      the values that it takes, or [] for any; of "member", the kinds that begin one
 *   "group", "placeholder", "help"    its heading, its value's name and its sentence in the help
 *
 * Later releases may add keys and types. Every option can be set as text. */
COVEY_API covey_status covey_options_describe(const char *job, char **description,
                                              covey_error *error);

/* Later releases may add kinds: ignore any that you don't know. */
typedef enum covey_event {
    COVEY_EVENT_NOTE = 0,    /* a decision that the user should see */
    COVEY_EVENT_WARNING = 1, /* trouble that the job carries on through */
    COVEY_EVENT_PROGRESS = 2 /* `text` names the stage, and `fraction` runs from 0 to 1 */
} covey_event;

/* Called on the thread that called the library, and in collective calls on the root rank only.
 * `text` is borrowed for the call. */
typedef void (*covey_listener)(void *user, covey_event event, const char *text, double fraction);

COVEY_API void covey_options_set_listener(covey_options *options, covey_listener listener,
                                          void *user);

/* Takes the next `rows` rows of a result, of `width` numbers each, on the thread that called the
 * library. They are borrowed for the call. */
typedef void (*covey_receiver)(void *user, const double *numbers, size_t rows, size_t width);

/* Has covey_train() give the root its out-of-fold predictions, in input order and as
 * covey_model_predict() lays them out. A row that was never held out is NaN, and nothing comes if
 * none was. */
COVEY_API void covey_options_set_oof_receiver(covey_options *options, covey_receiver receive,
                                              void *user);

/* Makes calls that read a table with these options and without a context end with COVEY_STOPPED,
 * now and from now on. Safe from any thread and from a signal handler. */
COVEY_API void covey_options_stop(covey_options *options);

/* Accepts NULL. */
COVEY_API void covey_options_free(covey_options *options);

#ifdef __cplusplus
}
#endif
#endif
