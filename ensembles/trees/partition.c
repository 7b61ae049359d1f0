#include "ensembles/trees/partition.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <pthread.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { PART_LIMIT = 64, LEAST_PART_ROWS = 1 << 15 };

typedef struct {
    const split_choice *choice;
    const uint8_t *bins;
    uint32_t *rows, *spare;
    size_t count, part_rows;
    size_t *left_counts;
} partition_job;

/* Carries on from row `done`. Each row is written to both sides and only one of them advances, so
 * there is no branch to mispredict. */
static size_t sift_rest(const split_choice *choice, const uint8_t *bins, uint32_t *rows,
                        size_t done, size_t count, uint32_t *spare, size_t right_count)
{
    uint32_t rule = choice->rule;
    for (size_t i = done; i < count; i++) {
        uint32_t row = rows[i];
        bool goes_right = rule_goes_right(rule, &choice->right_bins, bins[row]);
        rows[i - right_count] = spare[right_count] = row;
        right_count += goes_right;
    }
    return right_count;
}

size_t sift_rows_plain(const split_choice *choice, const uint8_t *bins, uint32_t *rows,
                       size_t count, uint32_t *spare)
{
    return sift_rest(choice, bins, rows, 0, count, spare, 0);
}

#ifdef __x86_64__
enum { LANES = 8, LANE_MASKS = 1 << LANES, ROWS_AHEAD = 1024, BINS_AHEAD = 256 };
enum { SPARSE_GAP = 8, SPARSE_AHEAD = 64 };

/* For each mask, the numbers of the lanes that are set in it. */
static uint8_t packing_orders[LANE_MASKS][LANES];
static pthread_once_t packing_orders_made = PTHREAD_ONCE_INIT;

static void make_packing_orders(void)
{
    for (size_t mask = 0; mask < LANE_MASKS; mask++)
        for (size_t lane = 0, packed = 0; lane < LANES; lane++)
            if (mask >> lane & 1)
                packing_orders[mask][packed++] = (uint8_t)lane;
}

__attribute__((target("avx2"))) static void store_packed(__m256i rows, unsigned mask, uint32_t *to)
{
    __m256i order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)packing_orders[mask]));
    _mm256_storeu_si256((void *)to, _mm256_permutevar8x32_epi32(rows, order));
}

/* Plain loads beat the gather instruction, which microcode has made slow on many CPUs. */
__attribute__((target("avx2"))) static __m256i fetch_bins(const uint8_t *bins, const uint32_t *rows)
{
    __m128i fetched = _mm_cvtsi32_si128(bins[rows[0]]);
    fetched = _mm_insert_epi8(fetched, bins[rows[1]], 1);
    fetched = _mm_insert_epi8(fetched, bins[rows[2]], 2);
    fetched = _mm_insert_epi8(fetched, bins[rows[3]], 3);
    fetched = _mm_insert_epi8(fetched, bins[rows[4]], 4);
    fetched = _mm_insert_epi8(fetched, bins[rows[5]], 5);
    fetched = _mm_insert_epi8(fetched, bins[rows[6]], 6);
    fetched = _mm_insert_epi8(fetched, bins[rows[7]], 7);
    return _mm256_cvtepu8_epi32(fetched);
}

/* A set fits one register. A lane picks its word from it, and shifts its bit into the sign. */
__attribute__((target("avx2,popcnt"))) static size_t sift_rows_avx2(const split_choice *choice,
                                                                    const uint8_t *bins,
                                                                    uint32_t *rows, size_t count,
                                                                    uint32_t *spare)
{
    pthread_once(&packing_orders_made, make_packing_orders);
    bin_set right_bins =
        choice->rule == FIRST_SET_RULE ? choice->right_bins : threshold_right_bins(choice->rule);
    __m256i set = _mm256_loadu_si256((const void *)&right_bins);
    size_t right_count = 0;
    size_t i = 0;

    /* The rows of a vector are then seldom in one cache line of bins. */
    bool is_sparse = rows[count - 1] - rows[0] > SPARSE_GAP * count;
    for (size_t early = 0; is_sparse && early < size_min(SPARSE_AHEAD, count); early++)
        __builtin_prefetch(&bins[rows[early]]);
    for (; i + LANES <= count; i += LANES) {
        /* The processor's own prefetching stops at each page. */
        __builtin_prefetch(&rows[size_min(i + ROWS_AHEAD, count - 1)]);
        if (!is_sparse)
            __builtin_prefetch(&bins[rows[size_min(i + BINS_AHEAD, count - 1)]]);
        else if (i + SPARSE_AHEAD + LANES <= count)
            for (size_t lane = 0; lane < LANES; lane++)
                __builtin_prefetch(&bins[rows[i + SPARSE_AHEAD + lane]]);
        __m256i row = _mm256_loadu_si256((const void *)&rows[i]);
        __m256i bin = fetch_bins(bins, &rows[i]);
        __m256i word = _mm256_permutevar8x32_epi32(set, _mm256_srli_epi32(bin, 5));
        __m256i sign = _mm256_sllv_epi32(word, _mm256_andnot_si256(bin, _mm256_set1_epi32(31)));
        unsigned right = (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(sign));
        store_packed(row, right ^ (LANE_MASKS - 1), &rows[i - right_count]);
        store_packed(row, right, &spare[right_count]);
        right_count += (size_t)__builtin_popcount(right);
    }
    _mm256_zeroupper();
    return sift_rest(choice, bins, rows, i, count, spare, right_count);
}
#endif

size_t sift_rows(const split_choice *choice, const uint8_t *bins, uint32_t *rows, size_t count,
                 uint32_t *spare)
{
#ifdef __x86_64__
    if (count >= 4 * LANES && cpu_has_avx2())
        return sift_rows_avx2(choice, bins, rows, count, spare);
#endif
    return sift_rows_plain(choice, bins, rows, count, spare);
}

static void sift_part(void *context, size_t part, size_t member)
{
    (void)member;
    const partition_job *job = context;
    size_t first = part * job->part_rows;
    size_t count = size_min(job->part_rows, job->count - first);
    job->left_counts[part] =
        count - sift_rows(job->choice, job->bins, job->rows + first, count, job->spare + first);
}

size_t partition_rows(const split_choice *choice, const uint8_t *bins, uint32_t *rows, size_t count,
                      uint32_t *spare, thread_pool *pool)
{
    if (count == 0)
        return 0;
    size_t parts =
        size_clamp(count / LEAST_PART_ROWS, 1, size_min(thread_pool_size(pool), PART_LIMIT));
    size_t left_counts[PART_LIMIT];
    partition_job job = {choice, bins, rows, spare, count, divide_up(count, parts), left_counts};
    thread_pool_run(pool, parts, sift_part, &job);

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
