#include "src/telemetry/recorder.h"

#include "src/base/archive.h"
#include "src/base/arena.h"
#include "src/base/json.h"
#include "src/base/sizes.h"

#include <string.h>

static const archive_format trace_format = {"trace", 1};

typedef struct {
    const char *name;
    item_type type;
    size_t offset;
} span_field;

static const span_field fields[] = {
    {"rank", ITEM_U32, offsetof(span, rank)},
    {"thread", ITEM_U32, offsetof(span, thread)},
    {"phase", ITEM_U32, offsetof(span, phase)},
    {"ending", ITEM_U32, offsetof(span, ending)},
    {"task", ITEM_I64, offsetof(span, task)},
    {"start", ITEM_F64, offsetof(span, start)},
    {"end", ITEM_F64, offsetof(span, end)},
    {"steps", ITEM_I64, offsetof(span, steps)},
    {"bytes", ITEM_I64, offsetof(span, bytes)},
    {"shard_hits", ITEM_I64, offsetof(span, traffic.hits)},
    {"shard_misses", ITEM_I64, offsetof(span, traffic.misses)},
    {"shard_bytes_read", ITEM_I64, offsetof(span, traffic.bytes_read)},
};

void recorder_begin(recorder *record, size_t ranks, double origin)
{
    record->origin = origin;
    rank_facts *facts = buffer_extend(&record->ranks, ranks, sizeof *facts);
    if (facts)
        memset(facts, 0, ranks * sizeof *facts);
}

void recorder_rank(recorder *record, size_t rank, const rank_facts *facts)
{
    if (rank < BUFFER_COUNT(&record->ranks, rank_facts))
        BUFFER_ITEMS(&record->ranks, rank_facts)[rank] = *facts;
}

void recorder_add(recorder *record, const span *timed)
{
    span shifted = *timed;
    shifted.start -= record->origin;
    shifted.end -= record->origin;
    buffer_put(&record->spans, &shifted, 1, sizeof shifted);
}

shard_traffic recorder_traffic(const recorder *record)
{
    shard_traffic total = {0};
    for (size_t i = 0; i < BUFFER_COUNT(&record->spans, span); i++)
        traffic_add(&total, BUFFER_ITEMS(&record->spans, span)[i].traffic);
    return total;
}

static archive_array gather_column(const recorder *record, span_field field, arena *memory)
{
    size_t count = BUFFER_COUNT(&record->spans, span);
    size_t size = field.type == ITEM_U32 ? sizeof(uint32_t) : sizeof(uint64_t);
    uint8_t *column = arena_alloc(memory, count, size);
    for (size_t i = 0; column && i < count; i++)
        memcpy(column + i * size, record->spans.data + i * sizeof(span) + field.offset, size);
    return (archive_array){.name = arena_printf(memory, "spans/%s", field.name),
                           .type = field.type,
                           .shape = {count},
                           .data = column};
}

static json_t *trace_manifest(const char *job, json_t *summary)
{
    json_t *phases = json_array();
    for (size_t i = 0; i < PHASE_COUNT; i++)
        json_push(&phases, json_string(phase_name((job_phase)i)));
    return json_pack("{ss ss so sO}", "job", job, "version", covey_version(), "phases", phases,
                     "summary", summary);
}

covey_status recorder_write(const recorder *record, const char *job, json_t *summary,
                            const file *target, covey_error *error)
{
    arena memory = {0};
    archive_array arrays[COUNT_OF(fields) + COUNTER_COUNT + 1];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        arrays[count++] = gather_column(record, fields[i], &memory);
    for (size_t i = 0; i < COUNTER_COUNT && *record->counters.names[i]; i++) {
        span_field field = {record->counters.names[i], ITEM_I64,
                            offsetof(span, counts) + i * sizeof(int64_t)};
        arrays[count++] = gather_column(record, field, &memory);
    }
    size_t ranks = BUFFER_COUNT(&record->ranks, rank_facts);
    rank_place *places = ARENA_ARRAY(&memory, rank_place, ranks);
    for (size_t i = 0; places && i < ranks; i++)
        places[i] = BUFFER_ITEMS(&record->ranks, rank_facts)[i].place;
    arrays[count++] = (archive_array){.name = "ranks/place",
                                      .type = ITEM_TEXT,
                                      .text_size = sizeof(rank_place),
                                      .shape = {ranks},
                                      .data = places};
    json_t *manifest = trace_manifest(job, summary);
    bool whole = manifest && !memory.failed && !record->spans.failed && !record->ranks.failed;
    covey_status status = whole
                              ? archive_write(target, &trace_format, manifest, arrays, count, error)
                              : NO_MEMORY(error);
    json_decref(manifest);
    arena_release(&memory);
    return status;
}

void recorder_release(recorder *record)
{
    buffer_release(&record->spans);
    buffer_release(&record->ranks);
}
