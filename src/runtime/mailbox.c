#include "src/runtime/mailbox.h"

#include "src/base/clock.h"
#include "src/base/sizes.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Bodies travel as 8-byte words, so an int counts up to 16 GiB. The tag tells the padding. */
enum { WORD = 8 };

/* Letters this far apart are sent synchronously, to learn how many the peer has read. */
enum { RECEIPT_SPACING = UNREAD_LETTERS / 2 };

static const double SHORTEST_PAUSE = 20e-6, PAUSE_PER_IDLE_SECOND = 1.0 / 16;
static const double START_UP_PAUSE = 1e-3;

struct correspondent {
    uint64_t matched, delivered;     /* of its letters */
    uint64_t posted, launched, read; /* of ours to it */
    size_t unsent;
    bool is_rationed;
};

typedef struct {
    letter content;
    MPI_Request request; /* MPI_REQUEST_NULL while held, and once complete */
    uint64_t sequence;
    int tag; /* of an outgoing one */
} transfer;

covey_status mpi_status(int code, const char *name, covey_error *error)
{
    if (code == MPI_SUCCESS)
        return COVEY_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return FAIL(error, COVEY_FAILED, "%s failed: %s", name, text);
}

static double pause_after(double idle_seconds, double longest)
{
    return fmin(fmax(idle_seconds * PAUSE_PER_IDLE_SECOND, SHORTEST_PAUSE), longest);
}

covey_status mpi_wait(MPI_Request *request, covey_error *error)
{
    for (double start = clock_now();;) {
        int done = 0;
        TRY(mpi_status(MPI_Test(request, &done, MPI_STATUS_IGNORE), "MPI_Test", error));
        if (done)
            return COVEY_OK;
        clock_sleep(pause_after(clock_now() - start, START_UP_PAUSE));
    }
}

covey_status mailbox_open(mailbox *post, MPI_Comm communicator, covey_error *error)
{
    int size;
    *post = (mailbox){.communicator = communicator, .last_activity = clock_now()};
    MPI_Comm_rank(communicator, &post->rank);
    MPI_Comm_size(communicator, &size);
    post->peers = calloc((size_t)size, sizeof *post->peers);
    return post->peers ? COVEY_OK : NO_MEMORY(error);
}

void mailbox_ration(mailbox *post, int peer)
{
    post->peers[peer].is_rationed = true;
}

static bool succeeded(mailbox *post, int code, const char *name)
{
    return mpi_status(code, name, &post->failure) == COVEY_OK;
}

/* Takes the content, on failure too. */
static transfer *enlist(mailbox *post, buffer *list, letter content)
{
    transfer *entry = content.body.failed ? NULL : buffer_extend(list, 1, sizeof *entry);
    if (!entry) {
        buffer_release(&content.body);
        (void)NO_MEMORY(&post->failure);
        return NULL;
    }
    *entry = (transfer){.content = content, .request = MPI_REQUEST_NULL};
    struct correspondent *peer = &post->peers[content.peer];
    entry->sequence = list == &post->incoming ? peer->matched++ : peer->posted++;
    mailbox_stay_alert(post);
    return entry;
}

static void delist(buffer *list, size_t index)
{
    transfer *entries = BUFFER_ITEMS(list, transfer);
    list->size -= sizeof *entries;
    memmove(entries + index, entries + index + 1, list->size - index * sizeof *entries);
}

static bool is_complete(mailbox *post, transfer *entry)
{
    int done = entry->request == MPI_REQUEST_NULL;
    if (!done)
        succeeded(post, MPI_Test(&entry->request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return done;
}

static bool is_held(const mailbox *post, const transfer *entry)
{
    return entry->sequence >= post->peers[entry->content.peer].launched;
}

static bool is_due(const mailbox *post, const transfer *entry)
{
    const struct correspondent *peer = &post->peers[entry->content.peer];
    return entry->sequence == peer->launched &&
           (!peer->is_rationed || peer->launched < peer->read + UNREAD_LETTERS);
}

static bool asks_receipt(const mailbox *post, const transfer *entry)
{
    return post->peers[entry->content.peer].is_rationed &&
           (entry->sequence + 1) % RECEIPT_SPACING == 0;
}

static void launch(mailbox *post, transfer *entry)
{
    const letter *content = &entry->content;
    int words = (int)(content->body.size / WORD);
    post->peers[content->peer].launched++;
    int code = (asks_receipt(post, entry) ? MPI_Issend : MPI_Isend)(
        content->body.data, words, MPI_UINT64_T, content->peer, entry->tag, post->communicator,
        &entry->request);
    succeeded(post, code, "sending a letter");
}

static void retire(mailbox *post, transfer *entry)
{
    struct correspondent *peer = &post->peers[entry->content.peer];
    peer->unsent--;
    if (asks_receipt(post, entry) && entry->sequence >= peer->read)
        peer->read = entry->sequence + 1;
    buffer_release(&entry->content.body);
}

static void advance_outgoing(mailbox *post)
{
    transfer *entries = BUFFER_ITEMS(&post->outgoing, transfer);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&post->outgoing, transfer); i++) {
        if (is_due(post, &entries[i]))
            launch(post, &entries[i]);
        if (!is_held(post, &entries[i]) && is_complete(post, &entries[i]))
            retire(post, &entries[i]);
        else
            entries[kept++] = entries[i];
    }
    post->outgoing.size = kept * sizeof *entries;
}

static void send_away(mailbox *post, letter content)
{
    static const uint8_t zeros[WORD] = {0};
    size_t words = divide_up(content.body.size, WORD), padding = words * WORD - content.body.size;
    if (words > INT_MAX) {
        buffer_release(&content.body);
        error_format(&post->failure, COVEY_FAILED, "a message between ranks exceeds 16 GiB");
        return;
    }
    buffer_put(&content.body, zeros, padding, 1);
    transfer *entry = enlist(post, &post->outgoing, content);
    if (!entry)
        return;
    entry->tag = content.kind * WORD + (int)padding;
    post->peers[content.peer].unsent++;
    if (is_due(post, entry))
        launch(post, entry);
    else
        advance_outgoing(post); /* a receipt may be waiting */
}

void mailbox_send(mailbox *post, int peer, int kind, buffer *body)
{
    letter content = {peer, kind, body ? buffer_take(body) : (buffer){0}};
    if (peer == post->rank)
        enlist(post, &post->incoming, content);
    else
        send_away(post, content);
}

void mailbox_flush(mailbox *post)
{
    transfer *entries = BUFFER_ITEMS(&post->outgoing, transfer);
    for (size_t i = 0; i < BUFFER_COUNT(&post->outgoing, transfer); i++)
        if (is_held(post, &entries[i]))
            launch(post, &entries[i]);
}

static bool begin_one_receive(mailbox *post)
{
    int found = 0, words = 0;
    MPI_Message message;
    MPI_Status envelope;
    int code =
        MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, post->communicator, &found, &message, &envelope);
    if (!succeeded(post, code, "MPI_Improbe") || !found)
        return false;
    MPI_Get_count(&envelope, MPI_UINT64_T, &words);
    letter content = {.peer = envelope.MPI_SOURCE, .kind = envelope.MPI_TAG / WORD};
    if (buffer_extend(&content.body, (size_t)words, WORD))
        content.body.size -= (size_t)(envelope.MPI_TAG % WORD);
    transfer *entry = enlist(post, &post->incoming, content);
    return entry &&
           succeeded(post,
                     MPI_Imrecv(content.body.data, words, MPI_UINT64_T, &message, &entry->request),
                     "MPI_Imrecv");
}

static bool deliver(mailbox *post, letter *received)
{
    transfer *entries = BUFFER_ITEMS(&post->incoming, transfer);
    for (size_t i = 0; i < BUFFER_COUNT(&post->incoming, transfer); i++) {
        struct correspondent *sender = &post->peers[entries[i].content.peer];
        if (entries[i].sequence == sender->delivered && is_complete(post, &entries[i])) {
            sender->delivered++;
            *received = entries[i].content;
            delist(&post->incoming, i);
            return true;
        }
    }
    return false;
}

bool mailbox_receive(mailbox *post, letter *received)
{
    if (post->failure.status != COVEY_OK)
        return false;
    if (deliver(post, received))
        return true;
    advance_outgoing(post);
    /* A probe that finds nothing makes progress only afterwards, so it takes two to be sure. */
    for (int misses = 0; misses < 2;)
        misses += !begin_one_receive(post);
    return post->failure.status == COVEY_OK && deliver(post, received);
}

size_t mailbox_unsent(mailbox *post, int peer)
{
    if (post->peers[peer].unsent > 0)
        advance_outgoing(post);
    return post->peers[peer].unsent;
}

double mailbox_pause(const mailbox *post, double longest)
{
    return pause_after(clock_now() - post->last_activity, longest);
}

void mailbox_stay_alert(mailbox *post)
{
    post->last_activity = clock_now();
}

static void abandon(mailbox *post, buffer *list)
{
    transfer *entries = BUFFER_ITEMS(list, transfer);
    for (size_t i = 0; i < BUFFER_COUNT(list, transfer); i++) {
        if (is_complete(post, &entries[i]))
            buffer_release(&entries[i].content.body);
        else
            MPI_Request_free(&entries[i].request);
    }
    buffer_release(list);
}

void mailbox_close(mailbox *post)
{
    abandon(post, &post->outgoing);
    abandon(post, &post->incoming);
    free(post->peers);
    post->peers = NULL;
}
