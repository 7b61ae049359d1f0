/* How long a healthy thread takes for a unit of each kind of work. */
#ifndef COVEY_TELEMETRY_BASELINE_H
#define COVEY_TELEMETRY_BASELINE_H

#include "src/base/buffer.h"
#include "src/telemetry/span.h"

/* One thread's work of one kind. Only accounts of equal phase, family and threads are compared. */
typedef struct {
    uint32_t rank, thread, phase, family, threads;
} account_key;

typedef struct {
    account_key key;

    /* Seconds for a unit of work at the baseline, or 0 if there is nothing to compare with. */
    float pace, own_pace;
    double work, seconds;
    double own_seconds; /* without the waits for a core */
} account;

/* The position of an account, plus one, or 0 for none. */
typedef uint32_t bookmark;

/* A zeroed book is empty. */
typedef struct {
    buffer accounts; /* of account */
    bookmark *slots; /* a hash table */
    size_t slot_count;
} pace_book;

static inline bool keys_are_equal(account_key a, account_key b)
{
    return a.rank == b.rank && a.thread == b.thread && a.phase == b.phase && a.family == b.family &&
           a.threads == b.threads;
}

/* Opens the account if need be. 0 if memory runs out. */
bookmark book_find(pace_book *book, account_key key);

/* Likewise, but NULL. A rank mostly goes on with one kind of work, so its `latest` saves most
 * searches. The account may move in the next call. */
static inline account *book_account(pace_book *book, account_key key, bookmark *latest)
{
    if (!*latest || !keys_are_equal(BUFFER_ITEMS(&book->accounts, account)[*latest - 1].key, key))
        *latest = book_find(book, key);
    return *latest ? &BUFFER_ITEMS(&book->accounts, account)[*latest - 1] : NULL;
}

/* For qsort() of accounts or their keys: by kind of work, and then by rank and thread. */
int compare_account_keys(const void *a, const void *b);

/* Sets the paces of every account, as if the books were one. False if memory runs out. */
bool books_set_baselines(pace_book *const *books, size_t book_count, size_t ranks);

void book_release(pace_book *book);

#endif
