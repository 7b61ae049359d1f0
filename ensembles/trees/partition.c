#include "ensembles/trees/partition.h"

#include "src/base/sizes.h"

#include <string.h>

enum { PART_LIMIT = 64, LEAST_PART_ROWS = 1 << 15 };

typedef struct {
    const split_choice *choice;
    const uint8_t *bins;
    uint32_t *rows, *spare;
    size_t count, part_rows;
    size_t *left_counts;
} partition_job;

/* Each row is written to both sides and only one of them advances, so there is no branch to
 * mispredict. The left side stays in place, and the right side goes to the spare rows. */
static void sift_part(void *context, size_t part, size_t member)
{
    (void)member;
    const partition_job *job = context;
    size_t first = part * job->part_rows;
    size_t count = size_min(job->part_rows, job->count - first);
    uint32_t *rows = job->rows + first;
    uint32_t *spare = job->spare + first;
    const uint8_t *bins = job->bins;
    const split_choice choice = *job->choice;
    size_t right_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        bool goes_right = rule_goes_right(choice.rule, &choice.right_bins, bins[row]);
        rows[i - right_count] = spare[right_count] = row;
        right_count += goes_right;
    }
    job->left_counts[part] = count - right_count;
}

size_t partition_rows(const split_choice *choice, const uint8_t *bins, uint32_t *rows, size_t count,
                      uint32_t *spare, team *crew)
{
    size_t parts = size_clamp(count / LEAST_PART_ROWS, 1, size_min(team_size(crew), PART_LIMIT));
    size_t left_counts[PART_LIMIT];
    partition_job job = {choice, bins, rows, spare, count, divide_up(count, parts), left_counts};
    team_run(crew, parts, sift_part, &job);

    size_t placed = left_counts[0];
    for (size_t part = 1; part < parts; part++) {
        memmove(rows + placed, rows + part * job.part_rows, left_counts[part] * sizeof *rows);
        placed += left_counts[part];
    }
    size_t left_count = placed;
    for (size_t part = 0; part < parts; part++) {
        size_t first = part * job.part_rows;
        size_t right_count = size_min(job.part_rows, count - first) - left_counts[part];
        memcpy(rows + placed, spare + first, right_count * sizeof *rows);
        placed += right_count;
    }
    return left_count;
}
