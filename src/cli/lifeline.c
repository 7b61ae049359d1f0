#include "src/cli/lifeline.h"

#include "src/cli/ending.h"
#include "src/cli/launcher.h"
#include "src/cli/roll_call.h"
#include "src/cli/watchdog.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* One would do, but it may be frozen or dead itself. */
enum { WATCHERS = 3 };

enum { TAG = 0, LONGEST_PAUSE_MILLISECONDS = 1000 };

/* Each watcher lets the launcher, and the watchers before it, end the job first. */
enum { HEAD_START_SECONDS = 1, TURN_SECONDS = 2 };

typedef struct {
    char host[NODE_BYTES], node[NODE_BYTES];
    char port[8]; /* empty if the root could not listen */
} anchor;

typedef enum { ANSWERED, REFUSED, SILENT } reply;

static struct {
    int listener; /* the root's; the rest is a watcher's */
    anchor root;
    int turn;
    bool has_connected;
} line;

/* However a launcher deals out the ranks, one of these is likely to outlive the root's node. */
static int choose_watchers(int size, int ranks[WATCHERS])
{
    const int wanted[WATCHERS] = {1, size / 2, size - 1};
    int count = 0;
    for (int i = 0; i < WATCHERS && size > 1; i++)
        if (count == 0 || wanted[i] > ranks[count - 1])
            ranks[count++] = wanted[i];
    return count;
}

static void *answer_watchers(void *unused)
{
    (void)unused;
    for (;;) {
        int connection = accept4(line.listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0)
            close(connection);
        else
            watchdog_nap(1);
    }
    return NULL;
}

static void listen_at(anchor *here, bool beyond_this_host)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_addr.s_addr =
                                      htonl(beyond_this_host ? INADDR_ANY : INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    line.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (line.listener < 0)
        return;
    if (bind(line.listener, (struct sockaddr *)&address, size) == 0 &&
        listen(line.listener, SOMAXCONN) == 0 &&
        getsockname(line.listener, (struct sockaddr *)&address, &size) == 0 &&
        watchdog_start(answer_watchers))
        snprintf(here->port, sizeof here->port, "%d", ntohs(address.sin_port));
    else
        close(line.listener);
}

static void offer_anchor(const char *host, const int *watchers, int count)
{
    bool is_remote[WATCHERS] = {0}, any_is_remote = false;
    for (int i = 0; i < count; i++) {
        char theirs[NODE_BYTES];
        MPI_Recv(theirs, NODE_BYTES, MPI_CHAR, watchers[i], TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        is_remote[i] = strcmp(theirs, host) != 0;
        any_is_remote |= is_remote[i];
    }
    anchor here = {0};
    launcher_own_node(here.node);
    listen_at(&here, any_is_remote);
    for (int i = 0; i < count; i++) {
        snprintf(here.host, sizeof here.host, "%s", is_remote[i] ? host : "127.0.0.1");
        MPI_Send(&here, sizeof here, MPI_BYTE, watchers[i], TAG, MPI_COMM_WORLD);
    }
}

/* The kernel of a frozen process still takes the connection, but only the process closes it. Adds
 * the time that it waits to `naps`. */
static reply await_close(int connection, int *naps)
{
    struct pollfd news = {.fd = connection, .events = POLLIN};
    while (*naps < PATIENCE_NAPS && poll(&news, 1, watchdog_nap_milliseconds()) <= 0)
        ++*naps;
    char none;
    ssize_t count = read(connection, &none, 1);
    if (count < 0 && errno == ECONNREFUSED)
        return REFUSED;
    struct sockaddr_in peer;
    line.has_connected |= count == 0 || (count < 0 && errno == ECONNRESET) ||
                          getpeername(connection, &peer, &(socklen_t){sizeof peer}) == 0;
    return count == 0 ? ANSWERED : SILENT;
}

static reply call_root(const struct addrinfo *root, int *naps)
{
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0)
        return ANSWERED; /* this rank's trouble is not the root's */
    reply heard = SILENT;
    if (connect(connection, root->ai_addr, root->ai_addrlen) == 0 || errno == EINPROGRESS)
        heard = await_close(connection, naps);
    else if (errno == ECONNREFUSED)
        heard = REFUSED;
    else if (errno != EHOSTUNREACH && errno != ETIMEDOUT)
        heard = ANSWERED; /* nor is that of its own network */
    close(connection);
    return heard;
}

/* The network can break or lose a connection, so a call that fails is made again. */
static reply call_patiently(const struct addrinfo *root)
{
    reply heard;
    for (int naps = 0; (heard = call_root(root, &naps)) == SILENT && naps < PATIENCE_NAPS; naps++)
        watchdog_nap(1);
    return heard;
}

static reply await_trouble(const struct addrinfo *root)
{
    int nap = watchdog_nap_milliseconds();
    for (;;) {
        reply heard = call_patiently(root);
        if (heard == REFUSED || (heard == SILENT && watchdog_patience() > 0))
            return heard;
        poll(NULL, 0, nap < LONGEST_PAUSE_MILLISECONDS ? nap : LONGEST_PAUSE_MILLISECONDS);
    }
}

static void *watch_root(void *unused)
{
    (void)unused;
    struct addrinfo *root, wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(line.root.host, line.root.port, &wanted, &root) != 0)
        return NULL;
    reply heard;
    do { /* a firewall that is being reloaded refuses for a moment */
        heard = await_trouble(root);
        sleep((unsigned)(HEAD_START_SECONDS + line.turn * TURN_SECONDS));
    } while (heard == REFUSED && call_root(root, &(int){0}) == ANSWERED);
    freeaddrinfo(root);
    if (!line.has_connected || ending_is_under_way()) /* one may also refuse or drop every call */
        return NULL;
    roll_call_clear();
    char silence[96];
    snprintf(silence, sizeof silence, "has not answered for %g s (COVEY_PATIENCE)",
             watchdog_patience());
    watchdog_end_job(0, line.root.node,
                     heard == REFUSED ? "has died, perhaps for lack of memory" : silence);
}

void lifeline_hold(void)
{
    int rank, size, watchers[WATCHERS];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int count = choose_watchers(size, watchers);
    char host[NODE_BYTES] = {0};
    gethostname(host, sizeof host - 1);
    if (rank == 0 && count > 0)
        offer_anchor(host, watchers, count);
    for (int turn = 0; turn < count; turn++) {
        if (rank != watchers[turn])
            continue;
        line.turn = turn;
        MPI_Sendrecv(host, NODE_BYTES, MPI_CHAR, 0, TAG, &line.root, sizeof line.root, MPI_BYTE, 0,
                     TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (*line.root.port)
            watchdog_start(watch_root);
    }
}
