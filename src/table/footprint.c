#include "src/table/footprint.h"

#include "src/base/memory_limit.h"
#include "src/table/collector.h"

enum { SAMPLE_CELLS = 1 << 22, FEWEST_SAMPLED_ROWS = 512, MOST_SAMPLED_ROWS = 1 << 16 };

/* A column's interpreter, edges and guide, and its part of the manifest. */
enum { COLUMN_BYTES = 6 << 10 };

/* The head of a CSV file, or the blocks that shards are written from. */
enum { BUFFER_BYTES = 24 << 20 };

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
