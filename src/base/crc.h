/* CRC-32 as zlib defines it, at the speed of memory where the processor allows. */
#ifndef COVEY_BASE_CRC_H
#define COVEY_BASE_CRC_H

#include <stddef.h>
#include <stdint.h>

/* Continues the checksum `so_far`, which is 0 for no bytes. */
uint32_t crc_extend(uint32_t so_far, const void *bytes, size_t size);

#endif
