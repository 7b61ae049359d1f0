#include "src/telemetry/tracefile/columns.h"

#include <string.h>

/* A change to either table needs a new version of the live log. */
static const trace_column span_columns[] = {
    [COLUMN_RANK] = {"rank", offsetof(span, rank), ITEM_U32, 0},
    {"thread", offsetof(span, thread), ITEM_U32, 0},
    [COLUMN_PHASE] = {"phase", offsetof(span, phase), ITEM_U8, 0},
    {"ending", offsetof(span, ending), ITEM_U8, 0},
    {"start", offsetof(span, start), ITEM_F64, 0},
    {"end", offsetof(span, end), ITEM_F64, 0},
    {"iteration", offsetof(span, iteration), ITEM_I64, FIELDS_WORK},
    {"threads", offsetof(span, threads), ITEM_U32, FIELDS_WORK},
    {"work", offsetof(span, work), ITEM_F64, FIELDS_WORK},
    {"family", offsetof(span, family), ITEM_U32, FIELDS_WORK},
    {"cpu_seconds", offsetof(span, cpu_seconds), ITEM_F32, FIELDS_DELAYS},
    {"runnable_seconds", offsetof(span, runnable_seconds), ITEM_F32, FIELDS_DELAYS},
    {"io_seconds", offsetof(span, io_seconds), ITEM_F32, FIELDS_DELAYS},
    {"wait_seconds", offsetof(span, wait_seconds), ITEM_F32, FIELDS_DELAYS},
    {"transfer_seconds", offsetof(span, transfer_seconds), ITEM_F32, FIELDS_DELAYS},
    {"bytes", offsetof(span, bytes), ITEM_I64, FIELDS_DELAYS},
    {"task", offsetof(span, task), ITEM_I64, FIELDS_TASK},
    {"steps", offsetof(span, steps), ITEM_I64, FIELDS_WORK},
    {"is_backup", offsetof(span, is_backup), ITEM_U8, FIELDS_TASK},
    {"task_seconds", offsetof(span, task_seconds), ITEM_F32, FIELDS_TASK},
    {"predicted_seconds", offsetof(span, predicted_seconds), ITEM_F32, FIELDS_TASK},
    {"shard_hits", offsetof(span, traffic.hits), ITEM_I64, FIELDS_COUNTERS},
    {"shard_misses", offsetof(span, traffic.misses), ITEM_I64, FIELDS_COUNTERS},
    {"shard_bytes_read", offsetof(span, traffic.bytes_read), ITEM_I64, FIELDS_COUNTERS},
};

static const trace_column rank_columns[] = {
    {"threads", offsetof(rank_facts, threads), ITEM_U32, 0},
    {"cores", offsetof(rank_facts, cores), ITEM_U32, 0},
    {"threads_per_core", offsetof(rank_facts, threads_per_core), ITEM_F64, 0},
    {"clock_error", offsetof(rank_facts, clock_error), ITEM_F64, 0},
    {"peak_bytes", offsetof(rank_facts, peak_bytes), ITEM_I64, 0},
    {"passed_over", offsetof(rank_facts, passed_over), ITEM_U8, 0},
    {"lost", offsetof(rank_facts, lost), ITEM_U8, 0},
};

_Static_assert(COUNT_OF(span_columns) == NAMED_COLUMNS, "NAMED_COLUMNS counts the table");
_Static_assert(COUNT_OF(rank_columns) == RANK_COLUMNS, "RANK_COLUMNS counts the table");

trace_column span_column(size_t index)
{
    if (index < NAMED_COLUMNS)
        return span_columns[index];
    size_t offset = offsetof(span, counts) + (index - NAMED_COLUMNS) * sizeof(int64_t);
    return (trace_column){NULL, offset, ITEM_I64, FIELDS_COUNTERS};
}

trace_column rank_column(size_t index)
{
    return rank_columns[index];
}

const char *span_column_path(const trace *run, size_t index, arena *memory)
{
    const char *name = index < NAMED_COLUMNS ? span_columns[index].name
                                             : run->counter_names[index - NAMED_COLUMNS];
    return name ? arena_printf(memory, "spans/%s", name) : NULL;
}

typedef struct {
    const uint8_t *from;
    uint8_t *to;
    size_t from_step, to_step, count;
} strided_copy;

/* Numbers are little-endian, so an unsigned one changes its width by losing or gaining zeros at
 * its end. Inlined with constant sizes, this is a load and a store for each item. */
static inline void copy_bits(strided_copy copy, size_t from_size, size_t to_size)
{
    for (size_t i = 0; i < copy.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, copy.from + i * copy.from_step, from_size);
        memcpy(copy.to + i * copy.to_step, &bits, to_size);
    }
}

static void narrow_reals(strided_copy copy)
{
    for (size_t i = 0; i < copy.count; i++) {
        double wide;
        memcpy(&wide, copy.from + i * copy.from_step, sizeof wide);
        float narrow = (float)wide;
        memcpy(copy.to + i * copy.to_step, &narrow, sizeof narrow);
    }
}

static void widen_reals(strided_copy copy)
{
    for (size_t i = 0; i < copy.count; i++) {
        float narrow;
        memcpy(&narrow, copy.from + i * copy.from_step, sizeof narrow);
        double wide = narrow;
        memcpy(copy.to + i * copy.to_step, &wide, sizeof wide);
    }
}

void column_pack(trace_column column, const void *rows, size_t stride, size_t count, void *items)
{
    strided_copy copy = {(const uint8_t *)rows + column.offset, items, stride, column_width(column),
                         count};
    if (column.stored == ITEM_F32)
        narrow_reals(copy);
    else if (column.stored == ITEM_U8)
        copy_bits(copy, 1, 1);
    else if (column.stored == ITEM_U32)
        copy_bits(copy, 4, 4);
    else
        copy_bits(copy, 8, 8);
}

void column_unpack(trace_column column, const void *items, size_t count, void *rows, size_t stride)
{
    strided_copy copy = {items, (uint8_t *)rows + column.offset, column_width(column), stride,
                         count};
    if (column.stored == ITEM_F32)
        widen_reals(copy);
    else if (column.stored == ITEM_U8)
        copy_bits(copy, 1, 4);
    else if (column.stored == ITEM_U32)
        copy_bits(copy, 4, 4);
    else
        copy_bits(copy, 8, 8);
}

static inline void keep_items(uint8_t *items, const uint16_t *kept, size_t count, size_t size)
{
    for (size_t i = 0; i < count; i++)
        memmove(items + i * size, items + kept[i] * size, size);
}

void column_keep(trace_column column, void *items, const uint16_t *kept, size_t count)
{
    if (column_width(column) == 1)
        keep_items(items, kept, count, 1);
    else if (column_width(column) == 4)
        keep_items(items, kept, count, 4);
    else
        keep_items(items, kept, count, 8);
}

static const char *span_fault(const trace *run, const span *timed)
{
    if (timed->rank >= run->rank_count)
        return "a rank that the job did not have";
    if (timed->phase >= PHASE_COUNT || timed->ending > SPAN_CONTINUES)
        return "an unknown phase or ending";
    bool in_order = 0 <= timed->start && timed->start <= timed->end && timed->end <= run->seconds;
    return in_order ? NULL : "times outside the job's";
}

covey_status spans_check(const trace *run, const span *spans, size_t count, covey_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *fault = span_fault(run, &spans[i]);
        if (fault)
            return BAD_INPUT(error, "%s is damaged: a span has %s", run->path, fault);
    }
    return COVEY_OK;
}
