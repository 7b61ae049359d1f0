/* What the fuzz targets share. docs/development.md describes their inputs. */
#ifndef COVEY_TESTS_FUZZ_HARNESS_H
#define COVEY_TESTS_FUZZ_HARNESS_H

#include "src/base/archive.h"
#include "src/base/journal.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerInitialize(int *argc, char ***argv); /* optional */

/* A broken promise ends the run as a crash does, so that libFuzzer keeps the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
_Noreturn void give_up(const char *condition, const char *source, int line);

/* True for COVEY_OK. Any other status must blame the input, in a message. */
bool accepted(covey_status status, const covey_error *error);

/* A path in a folder of this process's own, which is removed at exit. */
const char *scratch_path(const char *name, arena *memory);

/* An empty file there, for file_release(). */
file scratch_file(const char *name);

/* Takes what comes before the next `separator`, or all that is left, and drops the separator. */
cursor take_until(cursor *in, const char *separator);

/* The same as a string, in `memory`. */
char *take_text(cursor *in, const char *separator, arena *memory);

/* Stored files reach the targets in parts, each a line with a label and then its bytes. With a
 * separator in place of lengths and checksums, a part stays readable when another is mutated. */
typedef struct {
    const char *label;
    cursor body;
} input_part;

input_part take_part(cursor *in, arena *memory);

/* Makes `target` the archive that the parts spell. The first is labelled with the version, and is
 * the manifest. An array's label is "NAME TYPE SIZE COUNT": its item_type, the size of its texts,
 * and how often its one value repeats, or 0. False if they spell none. */
bool archive_from_parts(cursor in, const char *format_name, const file *target);

#endif
