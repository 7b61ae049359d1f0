#include "coding/product/shelf.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

typedef struct entry {
    shelved item;
    LIST_ENTRY(entry) link;
    uint64_t ticket;
    size_t users; /* the shelf is one, while it lists the entry */
} entry;

struct shelf {
    pthread_mutex_t lock;
    LIST_HEAD(, entry) entries;
};

shelf *shelf_create(void)
{
    shelf *self = malloc(sizeof *self);
    if (self)
        *self = (shelf){PTHREAD_MUTEX_INITIALIZER, {NULL}};
    return self;
}

covey_status shelf_put(shelf *self, uint64_t ticket, buffer *bytes, size_t row_bytes,
                       covey_error *error)
{
    entry *held = bytes->failed ? NULL : malloc(sizeof *held);
    if (!held) {
        buffer_release(bytes);
        return NO_MEMORY(error);
    }
    *held = (entry){.item = {buffer_take(bytes), row_bytes}, .ticket = ticket, .users = 1};
    pthread_mutex_lock(&self->lock);
    LIST_INSERT_HEAD(&self->entries, held, link);
    pthread_mutex_unlock(&self->lock);
    return COVEY_OK;
}

static entry *find(const shelf *self, uint64_t ticket)
{
    entry *held = LIST_FIRST(&self->entries);
    while (held && held->ticket != ticket)
        held = LIST_NEXT(held, link);
    return held;
}

const shelved *shelf_borrow(shelf *self, uint64_t ticket)
{
    pthread_mutex_lock(&self->lock);
    entry *held = find(self, ticket);
    if (held)
        held->users++;
    pthread_mutex_unlock(&self->lock);
    return held ? &held->item : NULL;
}

static void destroy(entry *held)
{
    buffer_release(&held->item.bytes);
    free(held);
}

void shelf_return(shelf *self, const shelved *item)
{
    entry *held = (entry *)item;
    pthread_mutex_lock(&self->lock);
    bool unused = held && --held->users == 0;
    pthread_mutex_unlock(&self->lock);
    if (unused)
        destroy(held);
}

void shelf_discard(shelf *self, uint64_t ticket)
{
    pthread_mutex_lock(&self->lock);
    entry *held = find(self, ticket);
    if (held)
        LIST_REMOVE(held, link);
    pthread_mutex_unlock(&self->lock);
    shelf_return(self, held ? &held->item : NULL);
}

void shelf_free(shelf *self)
{
    if (!self)
        return;
    for (entry *held = LIST_FIRST(&self->entries), *next; held; held = next) {
        next = LIST_NEXT(held, link);
        destroy(held);
    }
    pthread_mutex_destroy(&self->lock);
    free(self);
}
