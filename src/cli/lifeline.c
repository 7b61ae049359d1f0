#include "src/cli/lifeline.h"

#include "src/cli/console.h"
#include "src/cli/ending.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* One would do, but it may be frozen or dead itself. */
enum { WATCHERS = 3 };

enum { HOST_BYTES = 256, TAG = 0, RETRY_SECONDS = 5, PROBE_AFTER_SECONDS = 30 };

/* Each watcher lets the launcher, and the watchers before it, end the job first. */
enum { TURN_SECONDS = 2 };

enum { MEETING_MINUTES = 10 };

typedef struct {
    char host[HOST_BYTES];
    char port[8]; /* empty if the root could not listen */
} anchor;

static struct {
    anchor root;
    int rank;
    atomic_bool has_met;
} line;

/* Nothing is ever accepted or read: the kernel alone keeps the connections. */
static void listen_at(anchor *here, bool beyond_this_host)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_addr.s_addr =
                                      htonl(beyond_this_host ? INADDR_ANY : INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return;
    if (bind(listener, (struct sockaddr *)&address, size) == 0 &&
        listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)&address, &size) == 0)
        snprintf(here->port, sizeof here->port, "%d", ntohs(address.sin_port));
    else
        close(listener);
}

static void offer_anchor(const char *host, int watchers)
{
    bool is_remote[WATCHERS + 1] = {0}, any_is_remote = false;
    for (int rank = 1; rank <= watchers; rank++) {
        char theirs[HOST_BYTES];
        MPI_Recv(theirs, HOST_BYTES, MPI_CHAR, rank, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        is_remote[rank] = strcmp(theirs, host) != 0;
        any_is_remote |= is_remote[rank];
    }
    anchor here = {0};
    listen_at(&here, any_is_remote);
    for (int rank = 1; rank <= watchers; rank++) {
        snprintf(here.host, sizeof here.host, "%s", is_remote[rank] ? host : "127.0.0.1");
        MPI_Send(&here, sizeof here, MPI_BYTE, rank, TAG, MPI_COMM_WORLD);
    }
}

/* Returns 0 once a connection that was made has broken, or else why none could be made. */
static int await_break(const struct addrinfo *root)
{
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return errno;
    /* In case the network loses the news of the break. */
    setsockopt(connection, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(connection, IPPROTO_TCP, TCP_KEEPIDLE, &(int){PROBE_AFTER_SECONDS}, sizeof(int));
    int cause = connect(connection, root->ai_addr, root->ai_addrlen) == 0 ? 0 : errno;
    for (char none; cause == 0 && read(connection, &none, 1) < 0 && errno == EINTR;)
        continue;
    close(connection);
    return cause;
}

/* The network can break a connection too, and a firewall can refuse one. But when a port that took
 * one refuses the next, its owner is gone. */
static bool await_death(const struct addrinfo *root)
{
    if (await_break(root) != 0)
        return false;
    for (int cause; (cause = await_break(root)) != ECONNREFUSED;)
        sleep(cause == 0 ? 1 : RETRY_SECONDS);
    return true;
}

static void *watch_root(void *unused)
{
    (void)unused;
    struct addrinfo *root, wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(line.root.host, line.root.port, &wanted, &root) != 0)
        return NULL;
    bool died = await_death(root);
    freeaddrinfo(root);
    if (!died)
        return NULL;
    sleep((unsigned)line.rank * TURN_SECONDS);
    if (ending_is_under_way())
        return NULL;
    fputs("covey: rank 0 has died, perhaps for lack of memory, so the job ends. Run the same "
          "command again to finish it.\n",
          stderr);
    ending_abort(exit_status_of(COVEY_FAILED));
}

/* Counting naps leaves out the time for which the whole job is suspended. */
static void *watch_meeting(void *unused)
{
    (void)unused;
    for (int naps = 0; !line.has_met; naps++) {
        if (naps == MEETING_MINUTES * 60) {
            fprintf(stderr,
                    "covey: the ranks have not all started after %d minutes. One may have died: "
                    "see the launcher's messages.\n",
                    MEETING_MINUTES);
            _exit(exit_status_of(COVEY_FAILED));
        }
        sleep(1);
    }
    return NULL;
}

static void start_watching(void *(*watch)(void *))
{
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    pthread_t watcher;
    if (pthread_create(&watcher, NULL, watch, NULL) == 0)
        pthread_detach(watcher);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

void lifeline_begin_meeting(void)
{
    start_watching(watch_meeting);
}

void lifeline_end_meeting(void)
{
    line.has_met = true;
}

void lifeline_hold(void)
{
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &line.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size == 1 || line.rank > WATCHERS)
        return;
    char host[HOST_BYTES] = {0};
    gethostname(host, sizeof host - 1);
    if (line.rank == 0) {
        offer_anchor(host, size > WATCHERS ? WATCHERS : size - 1);
        return;
    }
    MPI_Sendrecv(host, HOST_BYTES, MPI_CHAR, 0, TAG, &line.root, sizeof line.root, MPI_BYTE, 0, TAG,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (*line.root.port)
        start_watching(watch_root);
}
