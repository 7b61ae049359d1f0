#include "src/telemetry/place.h"

#include "src/base/random.h"
#include "src/base/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A switch's name never depends on what follows it, so all its nodes spell it alike. */
enum { SWITCH_NAME_LIMIT = 31, SWITCHES_LIMIT = 96, HASH_SUFFIX = 9 };

static uint32_t hash_of(const char *name, size_t length)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = random_derive(hash, (uint8_t)name[i]);
    return (uint32_t)hash;
}

/* Writes at most `limit` bytes and a zero. A name that doesn't fit, or that holds the separator,
 * keeps its beginning and ends in a hash of the whole. */
static size_t spell(char *to, const char *name, size_t length, size_t limit)
{
    size_t plain = size_min(strcspn(name, "/"), length);
    if (plain == length && length <= limit)
        return (size_t)snprintf(to, limit + 1, "%.*s", (int)length, name);
    size_t kept = size_min(plain, limit - HASH_SUFFIX);
    while (kept > 0 && (name[kept] & 0xc0) == 0x80) /* within a UTF-8 character */
        kept--;
    return (size_t)snprintf(to, limit + 1, "%.*s~%08" PRIx32, (int)kept, name,
                            hash_of(name, length));
}

static size_t count_dots(const char *text)
{
    size_t dots = 0;
    for (; *text; text++)
        dots += *text == '.';
    return dots;
}

rank_place place_at(const char *address, const char *pattern)
{
    rank_place place = {0};
    size_t used = 0,
           levels = size_min(count_dots(pattern ? pattern : address), count_dots(address));
    for (size_t level = 0; level < levels; level++) {
        size_t length = strcspn(address, ".");
        if (length > 0 && used + SWITCH_NAME_LIMIT < SWITCHES_LIMIT) {
            used += spell(place.path + used, address, length, SWITCH_NAME_LIMIT);
            place.path[used++] = '/';
        }
        address += length + 1;
    }
    spell(place.path + used, address, strlen(address), sizeof place.path - 1 - used);
    return place;
}

rank_place place_of_this_process(void)
{
    const char *address = getenv("SLURM_TOPOLOGY_ADDR"), *node = getenv("SLURMD_NODENAME");
    if (address && *address)
        return place_at(address, getenv("SLURM_TOPOLOGY_ADDR_PATTERN"));
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return place_at(node && *node ? node : host, "node");
}

const char *place_node(const rank_place *place)
{
    const char *slash = strrchr(place->path, '/');
    return slash ? slash + 1 : place->path;
}
