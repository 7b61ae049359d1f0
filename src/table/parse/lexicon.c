#include "src/table/parse/lexicon.h"

#include "src/base/random.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOT_COUNT = 16 };

/* Open addressing, at most half full. */
struct lexicon_slot {
    size_t start; /* one more than the offset of the text; 0 in a free slot */
    uint32_t hash, value;
};

static uint32_t hash_of(const char *text)
{
    uint64_t hash = 0;
    for (; *text; text++)
        hash = hash * 131 + (unsigned char)*text;
    return (uint32_t)random_next(&(random_stream){hash});
}

static uint64_t initial_of(const char *text)
{
    unsigned byte = (unsigned char)*text;
    return UINT64_C(1) << (byte < 'A' ? byte % 32 : 32 + byte % 32);
}

static const char *text_of(const lexicon *words, const struct lexicon_slot *slot)
{
    return (const char *)words->texts.data + slot->start - 1;
}

/* The slot that holds `text`, or else the free one where it belongs. */
static struct lexicon_slot *slot_for(const lexicon *words, const char *text, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct lexicon_slot *slot = &words->slots[i & (words->slot_count - 1)];
        if (!slot->start || (slot->hash == hash && strcmp(text_of(words, slot), text) == 0))
            return slot;
    }
}

bool lexicon_find(const lexicon *words, const char *text, uint32_t *value)
{
    if (!(words->initials & initial_of(text)))
        return false;
    const struct lexicon_slot *slot = slot_for(words, text, hash_of(text));
    *value = slot->value;
    return slot->start != 0;
}

static bool grow(lexicon *words)
{
    struct lexicon_slot *old = words->slots;
    size_t old_count = words->slot_count, count = old_count ? 2 * old_count : FIRST_SLOT_COUNT;
    struct lexicon_slot *slots = calloc(count, sizeof *slots);
    if (!slots)
        return false;
    words->slots = slots;
    words->slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].start)
            *slot_for(words, text_of(words, &old[i]), old[i].hash) = old[i];
    free(old);
    return true;
}

covey_status lexicon_add(lexicon *words, const char *text, uint32_t value, covey_error *error)
{
    if (2 * words->count >= words->slot_count && !grow(words))
        return NO_MEMORY(error);
    uint32_t hash = hash_of(text);
    struct lexicon_slot *slot = slot_for(words, text, hash);
    if (slot->start)
        return COVEY_OK;
    size_t offset = words->texts.size;
    buffer_put(&words->texts, text, strlen(text) + 1, 1);
    TRY(buffer_status(&words->texts, error));
    *slot = (struct lexicon_slot){offset + 1, hash, value};
    words->count++;
    words->initials |= initial_of(text);
    return COVEY_OK;
}

void lexicon_release(lexicon *words)
{
    buffer_release(&words->texts);
    free(words->slots);
    *words = (lexicon){0};
}
