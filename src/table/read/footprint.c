#include "src/table/read/footprint.h"

#include "src/base/memory_limit.h"
#include "src/table/chunk.h"

#include <string.h>

enum { SAMPLE_CELLS = 1 << 22, FEWEST_SAMPLED_ROWS = 512, MOST_SAMPLED_ROWS = 1 << 16 };

/* A column's interpreter, edges and guide, and its part of the manifest. */
enum { COLUMN_BYTES = 6 << 10 };

/* The head of a CSV file, or the blocks that shards are written from. */
enum { BUFFER_BYTES = 24 << 20 };

/* A level is held in a lexicon, in the schema, and in the manifest as a value and as text. */
enum { LEVEL_BYTES = 112, COPIES_OF_LEVEL_TEXT = 4 };

size_t sample_rows_for(size_t width)
{
    return size_clamp(SAMPLE_CELLS / width, FEWEST_SAMPLED_ROWS, MOST_SAMPLED_ROWS);
}

/* A chunk is held twice: as it was read, and as it is parked. */
size_t preparation_bytes(size_t width)
{
    size_t rows = sample_rows_for(width) + 2 * chunk_rows_for(width);
    return PROCESS_BYTES + BUFFER_BYTES + width * (rows * sizeof(double) + COLUMN_BYTES);
}

covey_status preparation_check_memory(const char *source, size_t width, size_t limit,
                                      covey_error *error)
{
    size_t needed = preparation_bytes(width);
    if (limit == 0 || needed <= limit)
        return COVEY_OK;
    return BAD_INPUT(error, "%s: preparing its %zu columns takes %s, and --memory is %s. Raise it.",
                     source, width, memory_text((double)needed).text,
                     memory_text((double)limit).text);
}

size_t schema_level_bytes(const schema *columns)
{
    size_t bytes = 0;
    for (const column *each = columns->columns; each < columns->columns + columns->count; each++)
        for (size_t i = 0; i < each->level_count; i++)
            bytes += LEVEL_BYTES + (strlen(each->levels[i]) + 1) * COPIES_OF_LEVEL_TEXT;
    return bytes;
}

static size_t bytes_of(const level_set *levels)
{
    return levels->spellings.count * LEVEL_BYTES +
           levels->spellings.texts.size * COPIES_OF_LEVEL_TEXT;
}

covey_status preparation_check_levels(const char *source, const interpreter *readers, size_t width,
                                      size_t limit, covey_error *error)
{
    size_t needed = preparation_bytes(width);
    const interpreter *largest = readers;
    for (size_t c = 0; limit > 0 && c < width; c++) {
        needed += bytes_of(&readers[c].levels);
        if (bytes_of(&readers[c].levels) > bytes_of(&largest->levels))
            largest = &readers[c];
    }
    if (limit == 0 || needed <= limit)
        return COVEY_OK;
    return BAD_INPUT(error,
                     "%s: with the levels of its categories so far, preparing it takes %s, and "
                     "--memory is %s. Raise it, or pass --ignore: column \"%s\" has the most.",
                     source, memory_text((double)needed).text, memory_text((double)limit).text,
                     excerpt_of(largest->name).text);
}
