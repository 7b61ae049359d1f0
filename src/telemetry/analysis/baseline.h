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

/* A zeroed book is empty. */
typedef struct {
    buffer accounts; /* of account */
    uint32_t *slots; /* a hash table of their positions, plus one */
    size_t slot_count;
} pace_book;

/* Opens the account if need be. It may move in the next call. NULL if memory runs out. */
account *book_account(pace_book *book, account_key key);

/* Sets the paces of every account. False if memory runs out. */
bool book_set_baselines(pace_book *book, size_t ranks);

void book_release(pace_book *book);

#endif
