#include "src/base/parquet_link.h"

#include "src/base/companion.h"
#include "src/base/io_clock.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static covey_status find_helper(const char *subject, char path[PATH_MAX], covey_error *error)
{
    if (companion_find("covey-parquet", path))
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s: this Covey was built without Parquet. Install libparquet, from "
                     "conda-forge or Spack, and build again with ./configure "
                     "--with-parquet=PREFIX; or use CSV or HDF5.",
                     subject);
}

covey_status parquet_check_available(const char *subject, covey_error *error)
{
    char path[PATH_MAX];
    return find_helper(subject, path, error);
}

/* Signals to the whole job are for the job to act on. The helper ends when the socket closes. */
static int spawn(parquet_link *link, char *path, int socket, const file *target)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, target ? target->descriptor : STDERR_FILENO,
                                     STDOUT_FILENO);
    int cause =
        posix_spawn(&link->helper, path, &actions, &attributes, (char *[]){path, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

covey_status parquet_link_open(parquet_link *link, const char *subject, const file *target,
                               covey_error *error)
{
    link->subject = subject;
    if (link->helper)
        return COVEY_OK;
    char path[PATH_MAX];
    int ends[2];
    TRY(find_helper(subject, path, error));
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, COVEY_FAILED, "cannot start %s: %s", path, strerror(errno));
    int cause = spawn(link, path, ends[1], target);
    close(ends[1]);
    link->socket = ends[0];
    if (cause == 0)
        return COVEY_OK;
    close(ends[0]);
    link->helper = 0;
    return FAIL(error, COVEY_FAILED, "cannot start %s: %s", path, strerror(cause));
}

static bool transfer(const parquet_link *link, bool sends, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        char *rest = (char *)bytes + done;
        ssize_t count = sends ? send(link->socket, rest, size - done, MSG_NOSIGNAL)
                              : recv(link->socket, rest, size - done, MSG_WAITALL);
        if (count > 0)
            done += (size_t)count;
        else if (count == 0 || errno != EINTR)
            return false;
    }
    return true;
}

static bool exchange(parquet_link *link, parquet_header *header, const buffer *body)
{
    link->received.size = 0;
    return transfer(link, true, header, sizeof *header) &&
           transfer(link, true, body->data, body->size) &&
           transfer(link, false, header, sizeof *header) &&
           buffer_extend(&link->received, header->body_bytes, 1) &&
           transfer(link, false, link->received.data, link->received.size);
}

covey_status parquet_link_ask(parquet_link *link, parquet_message request, buffer *body,
                              cursor *answer, covey_error *error)
{
    buffer sent = body ? buffer_take(body) : (buffer){0};
    parquet_header header = {request, sent.size};
    io_clock_start();
    bool has_room = !sent.failed, is_answered = has_room && exchange(link, &header, &sent);
    io_clock_stop();
    buffer_release(&sent);
    if (!has_room || link->received.failed)
        return NO_MEMORY(error);
    cursor received = cursor_over(&link->received);
    if (answer)
        *answer = received;
    if (is_answered && header.message == PARQUET_DONE)
        return COVEY_OK;
    const char *cause = is_answered ? cursor_string(&received) : "covey-parquet ended early";
    if (request >= PARQUET_CREATE)
        return FAIL(error, COVEY_FAILED, "cannot write %s: %s", link->subject, cause);
    return BAD_INPUT(error, "cannot read %s, which may be damaged or cut short: %s", link->subject,
                     cause);
}

void parquet_link_close(parquet_link *link)
{
    if (link->helper) {
        kill(link->helper, SIGKILL);
        close(link->socket);
        while (waitpid(link->helper, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    buffer_release(&link->received);
    *link = (parquet_link){0};
}

/* The first page header, or the footer of a file with no rows, follows the mark. */
bool parquet_is_file(const char *path)
{
    char head[sizeof "PAR1\x15"] = "";
    file opened = {0};
    if (stamp_of_path(path).is_file && file_open(&opened, path, NULL) == COVEY_OK)
        file_read(&opened, 0, head, sizeof head - 1, NULL);
    file_release(&opened);
    return strcmp(head, "PAR1\x15") == 0;
}
