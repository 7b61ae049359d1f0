#include "src/cli/input_faults.h"

#include "src/cli/console.h"
#include "src/cli/ending.h"
#include "src/cli/status_file.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* For the root to hear of a worker's trouble, and to remove the job's files. */
enum { ROOT_HEAD_START_SECONDS = 5 };

/* The thread that faulted may hold a lock that ending the job needs. */
enum { LAST_RESORT_SECONDS = 30 };

static const invocation *running;
static struct stat first_operand; /* as the job began; it is the table that training maps */
static struct sigaction earlier_bus, earlier_segv;

/* Inputs alone are mapped shared and read-only. The result lies in `line`. */
static const char *input_mapped_at(uintptr_t address, char *line, int size)
{
    FILE *mappings = fopen("/proc/self/maps", "re");
    if (!mappings)
        return NULL;
    const char *path = NULL;
    while (!path && fgets(line, size, mappings)) {
        char *rest;
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        line[strcspn(line, "\n")] = '\0';
        if (address >= start && address < end && strncmp(rest, " r--s", strlen(" r--s")) == 0)
            path = strchr(rest, '/');
    }
    fclose(mappings);
    return path;
}

static _Noreturn void end_job(void)
{
    int exit_status = exit_status_of(COVEY_FAILED);
    if (!running->context)
        _exit(exit_status);
    if (running->is_root) {
        covey_context_abandon(running->context);
        status_file_write(running, exit_status);
    } else {
        covey_context_stop(running->context);
        for (unsigned left = ROOT_HEAD_START_SECONDS; left > 0;)
            left = sleep(left);
    }
    ending_abort(exit_status);
}

static const char *overwritten_operand(void)
{
    struct stat now;
    bool is_overwritten = S_ISREG(first_operand.st_mode) && stat(running->operands[0], &now) == 0 &&
                          now.st_ino == first_operand.st_ino &&
                          memcmp(&now.st_ctim, &first_operand.st_ctim, sizeof now.st_ctim) != 0;
    return is_overwritten ? running->operands[0] : NULL;
}

static void hear_fault(int number, siginfo_t *fault, void *unused)
{
    (void)unused;
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    char line[PATH_MAX + 128];
    bool is_bus = number == SIGBUS, was_sent = fault->si_code <= 0;
    const char *path = NULL;
    if (!was_sent)
        path = is_bus ? input_mapped_at((uintptr_t)fault->si_addr, line, sizeof line)
                      : overwritten_operand();
    if (!path) {
        sigaction(number, is_bus ? &earlier_bus : &earlier_segv, NULL);
        if (was_sent) /* a real fault comes again by itself */
            raise(number);
        return;
    }
    while (atomic_flag_test_and_set(&is_ending))
        pause();
    alarm(LAST_RESORT_SECONDS);
    fprintf(stderr, "covey: %s %s. Run it again, when nothing is writing to that file.\n", path,
            is_bus ? "was cut short during the job, or its file system failed"
                   : "changed during the job, which then crashed");
    end_job();
}

void input_faults_catch(const invocation *call)
{
    running = call;
    if (call->operand_count > 0)
        stat(call->operands[0], &first_operand);
    struct sigaction action = {.sa_sigaction = hear_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &earlier_bus);
    sigaction(SIGSEGV, &action, &earlier_segv);
}
