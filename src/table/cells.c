#include "src/table/cells.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <math.h>
#include <string.h>

/* The loops over a stretch have no early exit, so that they vectorise. */
enum { STRETCH = 1024 };
enum { READ_BYTES = 1 << 15 };

VECTORISED static bool fit_bytes(const double *cells, size_t count)
{
    uint64_t misfits = 0;
    for (size_t i = 0; i < count; i++) {
        /* Adding 2^52 rounds to a whole number, which the lowest bits then hold. */
        double shifted = cells[i] + 0x1p52;
        uint64_t bits;
        memcpy(&bits, &shifted, sizeof bits);
        misfits |= ((bits >> 8) ^ UINT64_C(0x43300000000000)) | (shifted - 0x1p52 != cells[i]);
    }
    return misfits == 0;
}

VECTORISED static bool fit_floats(const double *cells, size_t count)
{
    uint64_t misfits = 0;
    for (size_t i = 0; i < count; i++)
        misfits |= (uint64_t)((float)cells[i] != cells[i]) & (uint64_t)!isnan(cells[i]);
    return misfits == 0;
}

static bool all_fit(bool (*fit)(const double *, size_t), const double *cells, size_t count)
{
    for (size_t first = 0; first < count; first += STRETCH)
        if (!fit(cells + first, size_min(STRETCH, count - first)))
            return false;
    return true;
}

bool cells_are_bytes(const double *cells, size_t count)
{
    return all_fit(fit_bytes, cells, count);
}

cell_type cells_narrowest(const double *cells, size_t count)
{
    if (cells_are_bytes(cells, count))
        return CELL_U8;
    return all_fit(fit_floats, cells, count) ? CELL_F32 : CELL_F64;
}

VECTORISED static void narrow(const double *restrict cells, size_t count, cell_type type,
                              void *restrict stored)
{
    if (type == CELL_U8)
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)stored)[i] = (uint8_t)cells[i];
    else if (type == CELL_F32)
        for (size_t i = 0; i < count; i++)
            ((float *)stored)[i] = (float)cells[i];
    else
        memcpy(stored, cells, count * sizeof *cells);
}

VECTORISED static void widen(const void *restrict stored, cell_type type, size_t count,
                             double *restrict cells)
{
    if (type == CELL_U8)
        for (size_t i = 0; i < count; i++)
            cells[i] = ((const uint8_t *)stored)[i];
    else if (type == CELL_F32)
        for (size_t i = 0; i < count; i++)
            cells[i] = ((const float *)stored)[i];
    else
        memcpy(cells, stored, count * sizeof *cells);
}

void cells_narrow(const double *cells, size_t count, cell_type type, void *stored)
{
    narrow(cells, count, type, stored);
}

void cells_widen(const void *stored, cell_type type, size_t count, double *cells)
{
    widen(stored, type, count, cells);
}

covey_status cells_read(const file *source, uint64_t offset, cell_type type, size_t count,
                        double *cells, covey_error *error)
{
    if (type == CELL_F64)
        return file_read(source, offset, cells, count * sizeof *cells, error);
    float stored[READ_BYTES / sizeof(float)];
    size_t size = cell_size(type), step = sizeof stored / size;
    for (size_t first = 0; first < count; first += step) {
        size_t length = size_min(step, count - first);
        TRY(file_read(source, offset + first * size, stored, length * size, error));
        widen(stored, type, length, cells + first);
    }
    return COVEY_OK;
}
