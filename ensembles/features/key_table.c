#include "ensembles/features/key_table.h"

#include <math.h>
#include <string.h>

enum { KEY_LIMIT = 1 << 26 };

key_index key_index_make(size_t capacity, arena *memory)
{
    unsigned bits = 1;
    while ((size_t)1 << bits < 2 * capacity + 1)
        bits++;
    return (key_index){.keys = ARENA_ARRAY(memory, uint64_t, capacity),
                       .capacity = (uint32_t)capacity,
                       .slots = ARENA_ARRAY(memory, uint32_t, (size_t)1 << bits),
                       .shift = 64 - bits};
}

void key_index_clear(key_index *index)
{
    memset(index->slots, 0, ((UINT64_MAX >> index->shift) + 1) * sizeof *index->slots);
    index->count = 0;
}

void key_table_write(const key_table *table, buffer *out)
{
    size_t count = table->index.count;
    buffer_put_sized(out, table->index.keys, count * sizeof(uint64_t));
    buffer_put_sized(out, table->values, (count + 1) * table->width * sizeof(float));
}

bool key_table_read(cursor *in, size_t width, arena *memory, key_table *table)
{
    cursor keys = cursor_sized(in), values = cursor_sized(in);
    size_t count = keys.left / sizeof(uint64_t);
    if (in->failed || count > KEY_LIMIT || values.left != (count + 1) * width * sizeof(float))
        return false;
    *table = (key_table){key_index_make(count, memory), width, (const void *)values.next};
    for (size_t i = 0; !memory->failed && i < count; i++)
        key_index_add(&table->index, cursor_u64(&keys));
    for (size_t i = 0; i < (count + 1) * width; i++)
        if (isinf(table->values[i]))
            return false;
    return table->index.count == count && cursor_finished(&keys) && !memory->failed;
}
