#include "src/cli/console.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_INPUT = 2, EXIT_RESUMABLE = 75 };
enum { BAR_WIDTH = 30 };

static const double BAR_INTERVAL = 0.1, LOG_INTERVAL = 10;
static const double LARGEST_IN_FULL = 1e15;

static struct {
    bool quiet, on_terminal, bar_showing;
    double start, last_shown;
} console;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void erase_bar(void)
{
    if (console.bar_showing)
        fputs("\r\033[K", stderr);
    console.bar_showing = false;
}

static void show_progress(const char *stage, double fraction)
{
    double now = seconds_now();
    if (now - console.last_shown < (console.on_terminal ? BAR_INTERVAL : LOG_INTERVAL))
        return;
    console.last_shown = now;
    if (!console.on_terminal) {
        fprintf(stderr, "covey: %s, %.0f%% after %.0f s\n", stage, 100 * fraction,
                now - console.start);
        return;
    }
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < fraction * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r%s [%s] %3.0f%%  %.0f s\033[K", stage, bar, 100 * fraction,
            now - console.start);
    console.bar_showing = true;
}

static void hear(void *user, covey_event event, const char *text, double fraction)
{
    (void)user;
    if (event == COVEY_EVENT_PROGRESS && !console.quiet) {
        show_progress(text, fraction);
    } else if (event == COVEY_EVENT_WARNING || (event == COVEY_EVENT_NOTE && !console.quiet)) {
        erase_bar();
        fprintf(stderr, "covey: %s%s\n", event == COVEY_EVENT_WARNING ? "warning: " : "", text);
    }
}

void console_reserve_streams(void)
{
    /* open() gives the lowest free descriptor. Writing to it fails, as it would have when closed.
     */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

void console_listen(const invocation *call)
{
    console.quiet = call->quiet;
    console.on_terminal = isatty(STDERR_FILENO);
    console.start = console.last_shown = seconds_now();
    covey_options_set_listener(call->options, hear, NULL);
}

static void print_result(const command *chosen, const invocation *call, const char *result)
{
    json_t *parsed = call->json ? NULL : json_loads(result, 0, NULL);
    if (parsed)
        chosen->show(call, parsed);
    else
        puts(result);
    json_decref(parsed);
}

int console_flush(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_DONE;
    fprintf(stderr, "covey: cannot write to standard output: %s\n", strerror(errno));
    return EXIT_FAILED;
}

int exit_status_of(covey_status status)
{
    switch (status) {
    case COVEY_OK:
        return EXIT_DONE;
    case COVEY_BAD_INPUT:
        return EXIT_BAD_INPUT;
    case COVEY_STOPPED:
        return EXIT_RESUMABLE;
    default:
        return EXIT_FAILED;
    }
}

int console_conclude(const command *chosen, const invocation *call, covey_status status,
                     const char *result, const covey_error *error)
{
    erase_bar();
    if (status == COVEY_OK) {
        print_result(chosen, call, result);
        return console_flush();
    }
    fprintf(stderr, "covey: %s\n", error->message);
    return exit_status_of(status);
}

static int columns_of(const char *text)
{
    int columns = 0;
    for (; *text; text++)
        columns += ((unsigned char)*text & 0xc0) != 0x80; /* UTF-8 continues with 10xxxxxx */
    return columns;
}

void print_text(const char *text, int width)
{
    for (const char *at = text; *at; at++)
        putchar((unsigned char)*at < ' ' || *at == '\177' ? '?' : *at);
    for (int column = columns_of(text); column < width; column++)
        putchar(' ');
}

int widest_text(const json_t *rows, const char *key, const char *heading)
{
    int widest = columns_of(heading);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        int columns = columns_of(text_at(json_array_get(rows, i), key));
        widest = columns > widest ? columns : widest;
    }
    return widest;
}

void print_number(const json_t *value, int width, int digits)
{
    double number = json_number_value(value);
    if (!json_is_number(value))
        printf("%*s", width, "-");
    else if (fabs(number) >= pow(10, digits - 1) && fabs(number) < LARGEST_IN_FULL)
        printf("%*.0f", width, number);
    else
        printf("%*.*g", width, digits, number);
}

void print_date(const json_t *seconds, int width)
{
    char text[32] = "-";
    struct tm parts;
    double number = json_number_value(seconds);
    if (json_is_number(seconds) && fabs(number) < LARGEST_IN_FULL &&
        gmtime_r(&(time_t){(time_t)floor(number)}, &parts))
        strftime(text, sizeof text, parts.tm_hour || parts.tm_min ? "%F %R" : "%F", &parts);
    printf("%*s", width, text);
}
