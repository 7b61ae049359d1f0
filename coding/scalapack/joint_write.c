#include "coding/scalapack/joint_write.h"

#include <string.h>

/* In a round each rank writes one chunk. The limit on their sum keeps MPI's counts within an int.
 */
enum { LARGEST_PAGE = 64 << 10, LARGEST_CHUNK = 4 << 20, LARGEST_ROUND = 256 << 20 };

/* Followed by that many bytes, which belong at `start` of a chunk. */
typedef struct {
    uint32_t start, size;
} run_head;

/* What a rank sends or receives in a round, as MPI_Alltoallv takes it. */
typedef struct {
    buffer runs;
    int *sizes, *starts; /* by rank */
} parcels;

typedef struct {
    const lockstep *ranks;
    const submatrix *part;
    const matrix_writer *target;
    size_t item, chunk_bytes;
    uint64_t end; /* of the numbers in the file */

    /* The first of the rank's bytes that is not sent yet, within `part->owned`. */
    size_t column, byte;

    parcels out, in;
    uint8_t *chunk;
    arena memory;
} joint_writer;

static covey_status begin(joint_writer *self, covey_error *error)
{
    size_t ranks = (size_t)self->ranks->size;
    self->item = precision_bytes(self->target->precision);
    self->end = self->target->offset + self->target->rows * self->target->columns * self->item;
    size_t share = divide_up(size_min(self->end, LARGEST_ROUND), ranks);
    self->chunk_bytes = round_up(size_clamp(share, 1, LARGEST_CHUNK), LARGEST_PAGE);
    self->chunk = ARENA_ARRAY(&self->memory, uint8_t, self->chunk_bytes);
    self->out.sizes = ARENA_ARRAY(&self->memory, int, ranks);
    self->out.starts = ARENA_ARRAY(&self->memory, int, ranks);
    self->in.sizes = ARENA_ARRAY(&self->memory, int, ranks);
    self->in.starts = ARENA_ARRAY(&self->memory, int, ranks);
    return self->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

/* A rank's numbers lie in the order that they have in the file, so one pass serves all chunks. */
static void pack_chunk(joint_writer *self, uint64_t chunk_start)
{
    const submatrix *part = self->part;
    const matrix_block *owned = &part->owned;
    size_t item = self->item;
    while (owned->rows > 0 && self->column < owned->columns) {
        size_t row = owned->row + self->byte / item, column = owned->column + self->column;
        size_t number = (axis_index(part->across, column) - part->place.column) * part->place.rows +
                        axis_index(part->down, row) - part->place.row;
        size_t within = self->byte % item;
        uint64_t start = self->target->offset + number * item + within - chunk_start;
        if (start >= self->chunk_bytes)
            return;
        size_t rows = axis_run(part->down, row, owned->row + owned->rows - row);
        run_head head = {(uint32_t)start,
                         (uint32_t)size_min(rows * item - within, self->chunk_bytes - start)};
        const char *bytes = part->local.data;
        buffer_put(&self->out.runs, &head, 1, sizeof head);
        buffer_put(&self->out.runs, bytes + (column * part->local.stride + row) * item + within,
                   head.size, 1);
        self->byte = (self->byte + head.size) % (owned->rows * item);
        self->column += self->byte == 0;
    }
}

static void pack_round(joint_writer *self, uint64_t round_start)
{
    parcels *out = &self->out;
    out->runs.size = 0;
    for (int rank = 0; rank < self->ranks->size; rank++) {
        out->starts[rank] = (int)out->runs.size;
        pack_chunk(self, round_start + (size_t)rank * self->chunk_bytes);
        out->sizes[rank] = (int)out->runs.size - out->starts[rank];
    }
}

static covey_status make_room(joint_writer *self, covey_error *error)
{
    parcels *in = &self->in;
    in->runs.size = 0;
    for (int rank = 0; rank < self->ranks->size; rank++) {
        in->starts[rank] = (int)in->runs.size;
        buffer_extend(&in->runs, (size_t)in->sizes[rank], 1);
    }
    TRY(buffer_status(&self->out.runs, error));
    return buffer_status(&in->runs, error);
}

static covey_status exchange(joint_writer *self, covey_error *error)
{
    const parcels *out = &self->out, *in = &self->in;
    MPI_Comm all = self->ranks->communicator;
    MPI_Request request;
    TRY(mpi_status(MPI_Ialltoall(out->sizes, 1, MPI_INT, in->sizes, 1, MPI_INT, all, &request),
                   "MPI_Ialltoall", error));
    TRY(mpi_wait(&request, error));
    TRY(lockstep_agree(self->ranks, make_room(self, error), error));
    TRY(mpi_status(MPI_Ialltoallv(out->runs.data, out->sizes, out->starts, MPI_BYTE, in->runs.data,
                                  in->sizes, in->starts, MPI_BYTE, all, &request),
                   "MPI_Ialltoallv", error));
    return mpi_wait(&request, error);
}

static covey_status write_chunk(const joint_writer *self, uint64_t chunk_start, covey_error *error)
{
    for (cursor runs = cursor_over(&self->in.runs); runs.left > 0;) {
        run_head head;
        cursor_copy(&runs, &head, sizeof head);
        cursor_copy(&runs, self->chunk + head.start, head.size);
    }
    uint64_t first = size_max(chunk_start, self->target->offset);
    uint64_t end = size_min(chunk_start + self->chunk_bytes, self->end);
    if (first >= end)
        return COVEY_OK;
    return file_write(&self->target->target, first, self->chunk + (first - chunk_start),
                      end - first, error);
}

static covey_status write_in_rounds(joint_writer *self, covey_error *error)
{
    const lockstep *ranks = self->ranks;
    TRY(lockstep_agree(ranks, begin(self, error), error));
    for (uint64_t start = 0; start < self->end; start += (size_t)ranks->size * self->chunk_bytes) {
        pack_round(self, start);
        TRY(exchange(self, error));
        uint64_t own = start + (size_t)ranks->rank * self->chunk_bytes;
        TRY(lockstep_agree(ranks, write_chunk(self, own, error), error));
    }
    return lockstep_agree(ranks, file_publish(&self->target->target, error), error);
}

covey_status joint_write(const lockstep *ranks, const submatrix *part,
                         const matrix_writer *transpose, covey_error *error)
{
    if (transpose->rows == 0 || transpose->columns == 0)
        return COVEY_OK;
    joint_writer self = {.ranks = ranks, .part = part, .target = transpose};
    covey_status status = write_in_rounds(&self, error);
    buffer_release(&self.out.runs);
    buffer_release(&self.in.runs);
    arena_release(&self.memory);
    return status;
}
