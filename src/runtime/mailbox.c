#include "src/runtime/mailbox.h"

#include "src/base/clock.h"
#include "src/base/sizes.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Bodies travel as 8-byte words, so an int counts up to 16 GiB. The tag tells the padding. */
enum { WORD = 8 };

/* Messages this far apart are sent synchronously, to learn how many the peer has read. */
enum { RECEIPT_SPACING = UNREAD_MESSAGES / 2 };

static const double SHORTEST_PAUSE = 20e-6, PAUSE_PER_IDLE_SECOND = 1.0 / 16;
static const double START_UP_PAUSE = 1e-3;

struct correspondent {
    uint64_t matched, delivered;     /* of its messages */
    uint64_t posted, launched, read; /* of ours to it */
    uint64_t asked;                  /* what `read` will be once all receipts are in */
    size_t unsent;
    bool is_rationed;
};

typedef struct {
    message content;
    MPI_Request request; /* MPI_REQUEST_NULL while held, and once complete */
    uint64_t sequence;
    int tag; /* of an outgoing one, as are the next two */
    bool is_parting, asks_receipt;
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

covey_status mailbox_open(mailbox *mail, MPI_Comm communicator, covey_error *error)
{
    int size = 1;
    *mail = (mailbox){.communicator = communicator, .last_activity = clock_now()};
    if (communicator != MPI_COMM_NULL) {
        MPI_Comm_rank(communicator, &mail->rank);
        MPI_Comm_size(communicator, &size);
    }
    mail->peers = calloc((size_t)size, sizeof *mail->peers);
    return mail->peers ? COVEY_OK : NO_MEMORY(error);
}

void mailbox_ration(mailbox *mail, int peer)
{
    mail->peers[peer].is_rationed = true;
}

static bool succeeded(mailbox *mail, int code, const char *name)
{
    return mpi_status(code, name, &mail->failure) == COVEY_OK;
}

/* Takes the content, on failure too. */
static transfer *enlist(mailbox *mail, buffer *list, message content)
{
    transfer *entry = content.body.failed ? NULL : buffer_extend(list, 1, sizeof *entry);
    if (!entry) {
        buffer_release(&content.body);
        (void)NO_MEMORY(&mail->failure);
        return NULL;
    }
    *entry = (transfer){.content = content, .request = MPI_REQUEST_NULL};
    struct correspondent *peer = &mail->peers[content.peer];
    entry->sequence = list == &mail->incoming ? peer->matched++ : peer->posted++;
    mailbox_stay_alert(mail);
    return entry;
}

static void delist(buffer *list, size_t index)
{
    transfer *entries = BUFFER_ITEMS(list, transfer);
    list->size -= sizeof *entries;
    memmove(entries + index, entries + index + 1, list->size - index * sizeof *entries);
}

static bool is_complete(mailbox *mail, transfer *entry)
{
    int done = entry->request == MPI_REQUEST_NULL;
    if (!done)
        succeeded(mail, MPI_Test(&entry->request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return done;
}

static bool is_held(const mailbox *mail, const transfer *entry)
{
    return entry->sequence >= mail->peers[entry->content.peer].launched;
}

/* A message is held only for a receipt that is on its way. After partings, none may be. */
static bool is_due(const mailbox *mail, const transfer *entry)
{
    const struct correspondent *peer = &mail->peers[entry->content.peer];
    return entry->sequence == peer->launched &&
           (peer->asked == peer->read || peer->launched < peer->read + UNREAD_MESSAGES);
}

static void launch(mailbox *mail, transfer *entry)
{
    const message *content = &entry->content;
    int words = (int)(content->body.size / WORD);
    struct correspondent *peer = &mail->peers[content->peer];
    peer->launched++;
    entry->asks_receipt =
        peer->is_rationed && !entry->is_parting && peer->launched >= peer->asked + RECEIPT_SPACING;
    if (entry->asks_receipt)
        peer->asked = peer->launched;
    int code = entry->asks_receipt
                   ? MPI_Issend(content->body.data, words, MPI_UINT64_T, content->peer, entry->tag,
                                mail->communicator, &entry->request)
                   : MPI_Isend(content->body.data, words, MPI_UINT64_T, content->peer, entry->tag,
                               mail->communicator, &entry->request);
    succeeded(mail, code, "sending a message");
}

static void retire(mailbox *mail, transfer *entry)
{
    struct correspondent *peer = &mail->peers[entry->content.peer];
    peer->unsent--;
    if (entry->asks_receipt && entry->sequence >= peer->read)
        peer->read = entry->sequence + 1;
    buffer_release(&entry->content.body);
}

static void advance_outgoing(mailbox *mail)
{
    transfer *entries = BUFFER_ITEMS(&mail->outgoing, transfer);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&mail->outgoing, transfer); i++) {
        if (is_due(mail, &entries[i]))
            launch(mail, &entries[i]);
        if (!is_held(mail, &entries[i]) && is_complete(mail, &entries[i]))
            retire(mail, &entries[i]);
        else
            entries[kept++] = entries[i];
    }
    mail->outgoing.size = kept * sizeof *entries;
}

static void send_away(mailbox *mail, message content, bool is_parting)
{
    static const uint8_t zeros[WORD] = {0};
    size_t words = divide_up(content.body.size, WORD), padding = words * WORD - content.body.size;
    if (words > INT_MAX) {
        buffer_release(&content.body);
        error_format(&mail->failure, COVEY_FAILED, "a message between ranks exceeds 16 GiB");
        return;
    }
    buffer_put(&content.body, zeros, padding, 1);
    transfer *entry = enlist(mail, &mail->outgoing, content);
    if (!entry)
        return;
    entry->tag = content.kind * WORD + (int)padding;
    entry->is_parting = is_parting;
    mail->peers[content.peer].unsent++;
    if (is_due(mail, entry))
        launch(mail, entry);
    else
        advance_outgoing(mail); /* a receipt may be waiting */
}

void mailbox_send(mailbox *mail, int peer, int kind, buffer *body)
{
    message content = {peer, kind, body ? buffer_take(body) : (buffer){0}};
    if (peer == mail->rank)
        enlist(mail, &mail->incoming, content);
    else
        send_away(mail, content, false);
}

void mailbox_send_parting(mailbox *mail, int peer, int kind)
{
    send_away(mail, (message){.peer = peer, .kind = kind}, true);
}

void mailbox_flush(mailbox *mail)
{
    transfer *entries = BUFFER_ITEMS(&mail->outgoing, transfer);
    for (size_t i = 0; i < BUFFER_COUNT(&mail->outgoing, transfer); i++)
        if (is_held(mail, &entries[i]))
            launch(mail, &entries[i]);
}

static bool begin_one_receive(mailbox *mail)
{
    int found = 0, words = 0;
    MPI_Message matched;
    MPI_Status envelope;
    int code =
        MPI_Improbe(MPI_ANY_SOURCE, MPI_ANY_TAG, mail->communicator, &found, &matched, &envelope);
    if (!succeeded(mail, code, "MPI_Improbe") || !found)
        return false;
    MPI_Get_count(&envelope, MPI_UINT64_T, &words);
    message content = {.peer = envelope.MPI_SOURCE, .kind = envelope.MPI_TAG / WORD};
    if (buffer_extend(&content.body, (size_t)words, WORD))
        content.body.size -= (size_t)(envelope.MPI_TAG % WORD);
    transfer *entry = enlist(mail, &mail->incoming, content);
    return entry &&
           succeeded(mail,
                     MPI_Imrecv(content.body.data, words, MPI_UINT64_T, &matched, &entry->request),
                     "MPI_Imrecv");
}

static bool deliver(mailbox *mail, message *received)
{
    transfer *entries = BUFFER_ITEMS(&mail->incoming, transfer);
    for (size_t i = 0; i < BUFFER_COUNT(&mail->incoming, transfer); i++) {
        struct correspondent *sender = &mail->peers[entries[i].content.peer];
        if (entries[i].sequence == sender->delivered && is_complete(mail, &entries[i])) {
            sender->delivered++;
            *received = entries[i].content;
            delist(&mail->incoming, i);
            return true;
        }
    }
    return false;
}

bool mailbox_receive(mailbox *mail, message *received)
{
    if (mail->failure.status != COVEY_OK)
        return false;
    if (deliver(mail, received))
        return true;
    advance_outgoing(mail);
    /* A probe that finds nothing makes progress only afterwards, so it takes two to be sure. */
    for (int misses = 0; misses < 2 && mail->communicator != MPI_COMM_NULL;)
        misses += !begin_one_receive(mail);
    return mail->failure.status == COVEY_OK && deliver(mail, received);
}

size_t mailbox_unsent(mailbox *mail, int peer)
{
    if (mail->peers[peer].unsent > 0)
        advance_outgoing(mail);
    return mail->peers[peer].unsent;
}

double mailbox_pause(const mailbox *mail, double longest)
{
    return pause_after(clock_now() - mail->last_activity, longest);
}

void mailbox_stay_alert(mailbox *mail)
{
    mail->last_activity = clock_now();
}

static void abandon(mailbox *mail, buffer *list)
{
    transfer *entries = BUFFER_ITEMS(list, transfer);
    for (size_t i = 0; i < BUFFER_COUNT(list, transfer); i++) {
        if (is_complete(mail, &entries[i]))
            buffer_release(&entries[i].content.body);
        else
            MPI_Request_free(&entries[i].request);
    }
    buffer_release(list);
}

void mailbox_close(mailbox *mail)
{
    abandon(mail, &mail->outgoing);
    abandon(mail, &mail->incoming);
    free(mail->peers);
    mail->peers = NULL;
}
