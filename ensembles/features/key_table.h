/* A row of floats for each of some 64-bit keys: what every generator of features learns. */
#ifndef COVEY_ENSEMBLES_FEATURES_KEY_TABLE_H
#define COVEY_ENSEMBLES_FEATURES_KEY_TABLE_H

#include "src/base/arena.h"
#include "src/base/buffer.h"

/* Numbers keys from 0, in the order in which they came. */
typedef struct {
    uint64_t *keys;
    uint32_t count, capacity;
    uint32_t *slots; /* one more than a key's number; 0 where empty */
    unsigned shift;
} key_index;

/* Check memory->failed. */
key_index key_index_make(size_t capacity, arena *memory);

void key_index_clear(key_index *index);

static inline uint32_t *key_index_slot(const key_index *index, uint64_t key)
{
    size_t mask = UINT64_MAX >> index->shift;
    size_t place = ((key ^ key >> 29) * 0x9e3779b97f4a7c15U) >> index->shift;
    while (index->slots[place] && index->keys[index->slots[place] - 1] != key)
        place = (place + 1) & mask;
    return &index->slots[place];
}

/* `count` for a key that it lacks. */
static inline uint32_t key_index_find(const key_index *index, uint64_t key)
{
    uint32_t slot = *key_index_slot(index, key);
    return slot ? slot - 1 : index->count;
}

/* The same, but a new key is added while there is room. */
static inline uint32_t key_index_add(key_index *index, uint64_t key)
{
    uint32_t *slot = key_index_slot(index, key);
    if (!*slot && index->count < index->capacity) {
        index->keys[index->count] = key;
        *slot = ++index->count;
    }
    return *slot ? *slot - 1 : index->count;
}

typedef struct {
    key_index index;
    size_t width;
    const float *values; /* a row for each key, and then one for all others */
} key_table;

static inline const float *key_table_row(const key_table *table, uint64_t key)
{
    return table->values + table->width * key_index_find(&table->index, key);
}

void key_table_write(const key_table *table, buffer *out);

/* Borrows the values. False if the bytes are damaged, or `memory` has failed. */
bool key_table_read(cursor *in, size_t width, arena *memory, key_table *table);

#endif
