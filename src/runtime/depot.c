#include "src/runtime/depot.h"

#include "src/runtime/protocol.h"

#include <math.h>
#include <stdlib.h>

/* Requests to a frozen rank would pile up without end. */
enum { HOPELESS_REQUESTS = 32 };
static const double HOPELESS_SECONDS = 2;

static const double LONGEST_WAIT = 60;

/* A MESSAGE_FETCH. */
typedef struct {
    uint64_t number, stage;
    depot_key key;
    int32_t peer; /* the other rank */
    int32_t patient;
} request;

/* The trailer of a MESSAGE_ITEM. */
typedef struct {
    uint64_t number, found;
} answer_trailer;

typedef struct {
    depot_key key;
    buffer item;
} stored_item;

typedef struct {
    uint64_t number;
    int rank;
    fetch_state state;
    buffer item;
} open_fetch;

typedef struct {
    size_t answers;
    double since;
} debt;

struct depot {
    mailbox *mail;
    size_t ranks;
    void (*wake)(void *user);
    depot_lender *lend;
    void *sleeper, *lender;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t answered;
    uint64_t stage, requests_made;
    double last_look;        /* for answers, by the main thread */
    bool in_stage, has_news; /* for the requests that wait */
    buffer items, fetches;
    buffer to_send, waiting, to_refuse; /* of request */
    debt *debts;                        /* by rank */
};

depot *depot_create(mailbox *mail, size_t ranks)
{
    depot *self = calloc(1, sizeof *self);
    debt *debts = calloc(ranks, sizeof *debts);
    if (!self || !debts) {
        free(self);
        free(debts);
        return NULL;
    }
    *self = (depot){.mail = mail, .ranks = ranks, .debts = debts};
    pthread_mutex_init(&self->lock, NULL);
    clock_condition_init(&self->answered);
    return self;
}

/* The last entry takes its place. */
static void remove_entry(buffer *list, void *entry, size_t size)
{
    list->size -= size;
    memmove(entry, list->data + list->size, size);
}

static void unlock_and_wake(depot *self)
{
    pthread_mutex_unlock(&self->lock);
    if (self->wake)
        self->wake(self->sleeper);
}

static const buffer *find_item(const depot *self, depot_key key)
{
    const stored_item *items = BUFFER_ITEMS(&self->items, stored_item);
    for (size_t i = BUFFER_COUNT(&self->items, stored_item); i-- > 0;)
        if (items[i].key.series == key.series && items[i].key.index == key.index)
            return &items[i].item;
    return NULL;
}

covey_status depot_put(depot *self, depot_key key, buffer *item, covey_error *error)
{
    pthread_mutex_lock(&self->lock);
    bool is_new = !find_item(self, key);
    stored_item *stored =
        is_new && !item->failed ? buffer_extend(&self->items, 1, sizeof *stored) : NULL;
    if (stored)
        *stored = (stored_item){key, buffer_take(item)};
    self->has_news = true;
    unlock_and_wake(self);
    buffer_release(item);
    return is_new && !stored ? NO_MEMORY(error) : COVEY_OK;
}

static void drop_items(depot *self, uint64_t first, uint64_t last)
{
    stored_item *items = BUFFER_ITEMS(&self->items, stored_item);
    for (size_t i = BUFFER_COUNT(&self->items, stored_item); i-- > 0;) {
        if (items[i].key.series < first || items[i].key.series > last)
            continue;
        buffer_release(&items[i].item);
        remove_entry(&self->items, &items[i], sizeof *items);
    }
}

void depot_discard(depot *self, uint64_t first, uint64_t end)
{
    if (first >= end)
        return;
    pthread_mutex_lock(&self->lock);
    drop_items(self, first, end - 1);
    request *waiting = BUFFER_ITEMS(&self->waiting, request);
    for (size_t i = BUFFER_COUNT(&self->waiting, request); i-- > 0;) {
        uint64_t series = waiting[i].key.series;
        if (waiting[i].stage != self->stage || series < first || series >= end)
            continue;
        buffer_put(&self->to_refuse, &waiting[i], 1, sizeof *waiting);
        remove_entry(&self->waiting, &waiting[i], sizeof *waiting);
    }
    pthread_mutex_unlock(&self->lock);
}

void depot_lend_from(depot *self, depot_lender *lend, void *user)
{
    self->lend = lend;
    self->lender = user;
}

/* A pause of this rank's own is not the other's silence. */
static double silence_of(const depot *self, int rank)
{
    return self->debts[rank].answers > 0 ? fmax(self->last_look - self->debts[rank].since, 0) : 0;
}

double depot_silence(depot *self, int rank)
{
    pthread_mutex_lock(&self->lock);
    double seconds = silence_of(self, rank);
    pthread_mutex_unlock(&self->lock);
    return seconds;
}

size_t depot_backlog(depot *self, int rank)
{
    pthread_mutex_lock(&self->lock);
    size_t answers = self->debts[rank].answers;
    const open_fetch *open = BUFFER_ITEMS(&self->fetches, open_fetch);
    for (size_t i = 0; i < BUFFER_COUNT(&self->fetches, open_fetch); i++)
        answers -= open[i].rank == rank && open[i].state == FETCH_AWAITED;
    pthread_mutex_unlock(&self->lock);
    return answers;
}

static void start_fetch(depot *self, const depot_fetch *fetch, open_fetch *opened)
{
    const buffer *own = fetch->rank == self->mail->rank ? find_item(self, fetch->key) : NULL;
    debt *owed = &self->debts[fetch->rank];
    *opened = (open_fetch){.number = fetch->number, .rank = fetch->rank, .state = FETCH_AWAITED};
    if (own) {
        buffer_put(&opened->item, own->data, own->size, 1);
        opened->state = FETCH_ARRIVED;
    } else if (!self->in_stage || (owed->answers >= HOPELESS_REQUESTS &&
                                   silence_of(self, fetch->rank) > HOPELESS_SECONDS)) {
        opened->state = FETCH_REFUSED;
    } else {
        request asked = {fetch->number, self->stage, fetch->key, fetch->rank, fetch->patient};
        buffer_put(&self->to_send, &asked, 1, sizeof asked);
        if (owed->answers++ == 0)
            owed->since = clock_now();
    }
}

covey_status depot_ask(depot *self, depot_fetch *fetch, covey_error *error)
{
    pthread_mutex_lock(&self->lock);
    open_fetch *opened = buffer_extend(&self->fetches, 1, sizeof *opened);
    if (opened) {
        fetch->number = ++self->requests_made;
        fetch->state = FETCH_AWAITED;
        start_fetch(self, fetch, opened);
    }
    bool failed = !opened || opened->item.failed;
    unlock_and_wake(self);
    return failed ? NO_MEMORY(error) : COVEY_OK;
}

static open_fetch *find_fetch(const depot *self, uint64_t number)
{
    open_fetch *fetches = BUFFER_ITEMS(&self->fetches, open_fetch);
    for (size_t i = 0; i < BUFFER_COUNT(&self->fetches, open_fetch); i++)
        if (fetches[i].number == number)
            return &fetches[i];
    return NULL;
}

static depot_fetch *close_one_answered(depot *self, depot_fetch *fetches, size_t count,
                                       bool *awaits)
{
    *awaits = false;
    for (depot_fetch *fetch = fetches; fetch < fetches + count; fetch++) {
        open_fetch *opened = fetch->state == FETCH_AWAITED ? find_fetch(self, fetch->number) : NULL;
        *awaits |= opened != NULL;
        if (!opened || opened->state == FETCH_AWAITED)
            continue;
        fetch->state = opened->state;
        fetch->item = opened->item;
        remove_entry(&self->fetches, opened, sizeof *opened);
        return fetch;
    }
    return NULL;
}

depot_fetch *depot_await(depot *self, depot_fetch *fetches, size_t count, double seconds,
                         const task_control *control)
{
    double deadline = clock_now() + seconds;
    depot_fetch *answered;
    bool awaits;
    pthread_mutex_lock(&self->lock);
    while (!(answered = close_one_answered(self, fetches, count, &awaits)) && awaits &&
           clock_now() < deadline && control_check(control, NULL) == COVEY_OK) {
        struct timespec until = clock_timespec(fmin(deadline, clock_now() + LONGEST_WAIT));
        pthread_cond_timedwait(&self->answered, &self->lock, &until);
    }
    pthread_mutex_unlock(&self->lock);
    return answered;
}

void depot_withdraw(depot *self, depot_fetch *fetches, size_t count)
{
    pthread_mutex_lock(&self->lock);
    for (depot_fetch *fetch = fetches; fetch < fetches + count; fetch++) {
        open_fetch *opened = fetch->state == FETCH_AWAITED ? find_fetch(self, fetch->number) : NULL;
        if (opened) {
            fetch->item = opened->item;
            remove_entry(&self->fetches, opened, sizeof *opened);
        }
        fetch->state = FETCH_UNASKED;
        buffer_release(&fetch->item);
    }
    pthread_mutex_unlock(&self->lock);
}

void depot_rouse(depot *self)
{
    pthread_mutex_lock(&self->lock);
    pthread_cond_broadcast(&self->answered);
    pthread_mutex_unlock(&self->lock);
}

void depot_close(depot *self)
{
    pthread_mutex_lock(&self->lock);
    self->in_stage = false;
    self->has_news = true;
    open_fetch *open = BUFFER_ITEMS(&self->fetches, open_fetch);
    for (size_t i = 0; i < BUFFER_COUNT(&self->fetches, open_fetch); i++)
        if (open[i].state == FETCH_AWAITED)
            open[i].state = FETCH_REFUSED;
    pthread_cond_broadcast(&self->answered);
    pthread_mutex_unlock(&self->lock);
}

static void take_answer(depot *self, message *received)
{
    answer_trailer answer;
    message_strip(&received->body, &answer, sizeof answer);
    debt *owed = &self->debts[received->peer];
    *owed = (debt){owed->answers - 1, clock_now()};
    open_fetch *opened = find_fetch(self, answer.number);
    if (!opened)
        return;
    opened->state = answer.found ? FETCH_ARRIVED : FETCH_REFUSED;
    opened->item = buffer_take(&received->body);
    pthread_cond_broadcast(&self->answered);
}

void depot_hear(depot *self, message *received)
{
    pthread_mutex_lock(&self->lock);
    if (received->kind == MESSAGE_ITEM) {
        take_answer(self, received);
    } else {
        request asked;
        message_strip(&received->body, &asked, sizeof asked);
        asked.peer = received->peer;
        buffer_put(&self->waiting, &asked, 1, sizeof asked);
        self->has_news = true;
    }
    pthread_mutex_unlock(&self->lock);
}

static void send_answer(depot *self, const request *asked, buffer *item)
{
    answer_trailer answer = {asked->number, item != NULL};
    message_send(self->mail, asked->peer, MESSAGE_ITEM, item, &answer, sizeof answer);
}

/* With room for the trailer and the padding, which would otherwise cost a second copy. */
static bool copy_item(depot *self, depot_key key, buffer *copy)
{
    pthread_mutex_lock(&self->lock);
    const buffer *item = find_item(self, key);
    if (item && buffer_extend(copy, item->size + 2 * sizeof(answer_trailer), 1)) {
        copy->size = 0;
        buffer_put(copy, item->data, item->size, 1);
    }
    pthread_mutex_unlock(&self->lock);
    return item || (self->lend && self->lend(self->lender, key, copy));
}

/* False if the request must wait. */
static bool try_to_answer(depot *self, const request *asked)
{
    if (asked->stage > self->stage)
        return false;
    bool is_current = asked->stage == self->stage && self->in_stage;
    buffer copy = {0};
    bool found = is_current && copy_item(self, asked->key, &copy);
    bool waits = !found && is_current && asked->patient;
    if (!waits)
        send_answer(self, asked, found ? &copy : NULL);
    buffer_release(&copy);
    return !waits;
}

/* Without the lock, which a lender's own may come before. */
static void answer_or_keep(depot *self, const buffer *requests)
{
    for (size_t i = 0; i < BUFFER_COUNT(requests, request); i++) {
        const request *asked = &BUFFER_ITEMS(requests, request)[i];
        if (try_to_answer(self, asked))
            continue;
        pthread_mutex_lock(&self->lock);
        buffer_put(&self->waiting, asked, 1, sizeof *asked);
        pthread_mutex_unlock(&self->lock);
    }
}

void depot_serve(depot *self)
{
    pthread_mutex_lock(&self->lock);
    buffer to_send = buffer_take(&self->to_send), to_refuse = buffer_take(&self->to_refuse);
    buffer to_answer = self->has_news || self->lend ? buffer_take(&self->waiting) : (buffer){0};
    self->has_news = false;
    self->last_look = clock_now();
    pthread_mutex_unlock(&self->lock);

    if (to_send.failed || to_refuse.failed || to_answer.failed)
        (void)NO_MEMORY(&self->mail->failure);
    const request *asked = BUFFER_ITEMS(&to_send, request);
    for (size_t i = 0; i < BUFFER_COUNT(&to_send, request); i++)
        message_send(self->mail, asked[i].peer, MESSAGE_FETCH, NULL, &asked[i], sizeof *asked);
    for (size_t i = 0; i < BUFFER_COUNT(&to_refuse, request); i++)
        send_answer(self, &BUFFER_ITEMS(&to_refuse, request)[i], NULL);
    answer_or_keep(self, &to_answer);
    buffer_release(&to_send);
    buffer_release(&to_refuse);
    buffer_release(&to_answer);
}

void depot_enter_stage(depot *self, uint64_t stage, void (*wake)(void *user), void *user)
{
    self->stage = stage;
    self->in_stage = self->has_news = true;
    self->wake = wake;
    self->sleeper = user;
}

void depot_leave_stage(depot *self)
{
    drop_items(self, 0, UINT64_MAX);
    buffer_release(&self->items);
    buffer_release(&self->fetches);
    depot_lend_from(self, NULL, NULL);
    self->wake = NULL;
    self->in_stage = false;
    self->has_news = true;
}

bool depot_settle(depot *self, double seconds)
{
    bool is_settled = true;
    depot_close(self);
    depot_serve(self);
    pthread_mutex_lock(&self->lock);
    for (size_t rank = 0; is_settled && rank < self->ranks; rank++)
        is_settled = self->debts[rank].answers == 0 || silence_of(self, (int)rank) > seconds;
    pthread_mutex_unlock(&self->lock);
    return is_settled;
}

void depot_free(depot *self)
{
    if (!self)
        return;
    buffer_release(&self->to_send);
    buffer_release(&self->waiting);
    buffer_release(&self->to_refuse);
    pthread_cond_destroy(&self->answered);
    pthread_mutex_destroy(&self->lock);
    free(self->debts);
    free(self);
}
