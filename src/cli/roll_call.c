#include "src/cli/roll_call.h"

#include "src/cli/launcher.h"
#include "src/cli/watchdog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A start that takes no longer than this touches no file. */
enum { LATE_NAPS = 4 };

/* For ranks that all answer and yet don't meet, or that can't hold a roll call. */
enum { LAST_RESORT_NAPS = 30 * PATIENCE_NAPS };

/* The file of a rank, whose name is its number. */
typedef struct {
    int count; /* of its answers; negative once it has met the others */
    char node[NODE_BYTES];
} answer;

/* Whom a rank waits for, and what it last saw. */
typedef struct {
    int rank;
    answer heard;
    struct timespec last_arrival;
    int silent_naps, idle_naps;
} vigil;

static struct {
    char folder[PATH_MAX], closed[PATH_MAX]; /* empty where no roll call can be held */
    int rank, size;
    atomic_bool has_met;
} roll;

/* NFS shows what other nodes have changed only to those who open it anew. */
static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int open_answer(int folder, int rank, int flags)
{
    char name[16];
    snprintf(name, sizeof name, "%d", rank);
    return openat(folder, name, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

static bool write_answer(int folder, int count)
{
    answer own = {.count = count};
    launcher_own_node(own.node);
    int file = open_answer(folder, roll.rank, O_WRONLY | O_CREAT);
    if (file < 0)
        return false;
    bool written = write(file, &own, sizeof own) == sizeof own;
    return close(file) == 0 && written;
}

static answer read_answer(int folder, int rank)
{
    answer theirs = {0};
    int file = open_answer(folder, rank, O_RDONLY);
    if (file < 0)
        return theirs;
    if (read(file, &theirs, sizeof theirs) != sizeof theirs)
        theirs = (answer){0};
    close(file);
    theirs.node[NODE_BYTES - 1] = '\0';
    return theirs;
}

static void remove_folder(const char *path)
{
    int folder = open_folder(path);
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (!entry->d_name[strspn(entry->d_name, "0123456789")])
            unlinkat(folder, entry->d_name, 0);
    closedir(entries);
    rmdir(path);
}

/* True for just one rank. The others then stand down. */
static bool close_roll(void)
{
    int folder = open_folder(roll.folder);
    if (folder < 0)
        return false;
    close(folder);
    remove_folder(roll.closed);
    bool closed = rename(roll.folder, roll.closed) == 0;
    remove_folder(roll.closed);
    return closed;
}

static int rank_before(int rank)
{
    return (rank + roll.size - 1) % roll.size;
}

/* The folder's time is that of the latest arrival. */
static void look_around(int folder, vigil *watch)
{
    answer heard;
    while ((heard = read_answer(folder, watch->rank)).count < 0 && watch->rank != roll.rank)
        *watch = (vigil){.rank = rank_before(watch->rank)};
    struct stat about = {0};
    fstat(folder, &about);
    if (memcmp(&about.st_mtim, &watch->last_arrival, sizeof about.st_mtim) != 0)
        watch->idle_naps = watch->silent_naps = 0;
    watch->last_arrival = about.st_mtim;
    watch->silent_naps = heard.count == watch->heard.count ? watch->silent_naps + 1 : 0;
    watch->heard = heard;
}

static _Noreturn void blame(vigil *watch)
{
    if (!*watch->heard.node)
        launcher_node_of(watch->rank, watch->heard.node);
    char did[96];
    snprintf(did, sizeof did, "has not answered for %g s (COVEY_PATIENCE) during start-up",
             watchdog_patience());
    watchdog_end_job(watch->rank, watch->heard.node, did);
}

static _Noreturn void give_up(void)
{
    char cause[160];
    snprintf(cause, sizeof cause,
             "the ranks have not all met after %g s (%d times COVEY_PATIENCE), and none can be "
             "named as the cause",
             watchdog_patience() * LAST_RESORT_NAPS / PATIENCE_NAPS,
             LAST_RESORT_NAPS / PATIENCE_NAPS);
    watchdog_end_job(-1, "", cause);
}

/* Returns once this rank has met the others, or another has closed the roll. */
static void answer_and_listen(void)
{
    vigil watch = {.rank = rank_before(roll.rank)};
    for (int answers = 0; !roll.has_met; watchdog_nap(1)) {
        if (answers == 0)
            mkdir(roll.folder, S_IRWXU);
        int folder = open_folder(roll.folder);
        if (folder < 0 && answers > 0 && errno == ENOENT)
            return;
        if (folder >= 0 && write_answer(folder, answers + 1)) {
            if (answers++ == 0) /* a killed job may have left this rank's file */
                futimens(folder, NULL);
            look_around(folder, &watch);
        }
        if (folder >= 0)
            close(folder);
        if (watch.silent_naps > PATIENCE_NAPS && close_roll())
            blame(&watch);
        /* Without a roll to close, rank 0 speaks first. */
        bool speaks_late = answers == 0 && roll.rank > 0;
        if (++watch.idle_naps > LAST_RESORT_NAPS + speaks_late * PATIENCE_NAPS &&
            (answers == 0 || close_roll()))
            give_up();
    }
}

static void sign_out(void)
{
    int folder = open_folder(roll.folder);
    if (folder < 0)
        return;
    write_answer(folder, -1);
    close(folder);
}

/* A rank that freezes in the last collective call may hold up only some of the others, which must
 * not then blame those that got through. If the root did, the job goes on without them. */
static void *watch_start(void *unused)
{
    (void)unused;
    watchdog_nap(LATE_NAPS);
    answer_and_listen();
    watchdog_nap(roll.rank == 0 ? 2 * LATE_NAPS : LATE_NAPS / 2);
    if (roll.rank == 0)
        close_roll();
    else
        sign_out();
    return NULL;
}

static bool name_folder(const invocation *call)
{
    bool has_output = call->output && strcmp(call->output, "-") != 0;
    const char *stem = has_output ? call->output : call->scratch ? call->scratch : ".";
    const char *dataset = has_output ? strstr(stem, ":/") : NULL;
    int length = (int)(dataset ? (size_t)(dataset - stem) : strlen(stem));
    snprintf(roll.folder, PATH_MAX, "%.*s%s.roll-call", length, stem, has_output ? "" : "/covey");
    return snprintf(roll.closed, PATH_MAX, "%s.closed", roll.folder) < PATH_MAX;
}

void roll_call_begin(const invocation *call)
{
    if (!launcher_rank_and_size(&roll.rank, &roll.size) || !name_folder(call)) {
        *roll.folder = '\0';
        roll.size = 1;
    }
    if (watchdog_patience() > 0)
        watchdog_start(watch_start);
}

void roll_call_end(void)
{
    roll.has_met = true;
}

void roll_call_clear(void)
{
    close_roll();
}
