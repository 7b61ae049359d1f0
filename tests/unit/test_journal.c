/* Whatever happens to a log, a reader gets a prefix of what was written. */
#include "src/base/journal.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "tests/support/designs.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { FILE_HEADER = 24, RECORD_HEADER = 12, REFUSED = -1 };

static const journal_format format = {"trial", 3};
static const size_t sizes[] = {5, 0, 64, 1, 1, 200};
enum { RECORDS = COUNT_OF(sizes) };

static file scratch; /* only its path is used */
static uint8_t noise[256 + RECORDS];
static buffer whole;

static size_t end_of(size_t records)
{
    size_t end = FILE_HEADER;
    for (size_t i = 0; i < records; i++)
        end += RECORD_HEADER + sizes[i];
    return end;
}

static int records_within(size_t bytes)
{
    size_t count = 0;
    while (count < RECORDS && end_of(count + 1) <= bytes)
        count++;
    return (int)count;
}

static covey_status append(journal_writer *writer, size_t record, covey_error *error)
{
    size_t half = sizes[record] / 2;
    cursor parts[] = {{.next = noise + record, .left = half},
                      {.next = noise + record + half, .left = sizes[record] - half}};
    return journal_append(writer, parts, COUNT_OF(parts), error);
}

static buffer content(void)
{
    file opened = {0};
    buffer bytes = {0};
    assert_int_equal(file_open(&opened, scratch.path, NULL), COVEY_OK);
    buffer_extend(&bytes, file_size(&opened), 1);
    assert_int_equal(file_read(&opened, 0, bytes.data, bytes.size, NULL), COVEY_OK);
    file_release(&opened);
    return bytes;
}

static void store(const uint8_t *bytes, size_t size)
{
    file target = {0};
    assert_int_equal(file_create_scratch(&target, scratch.path, "", NULL), COVEY_OK);
    assert_int_equal(file_write(&target, 0, bytes, size, NULL), COVEY_OK);
    target.temporary = false;
    file_release(&target);
}

/* Checks each record against what was written, and counts them. */
static int read_all(journal_reader *reader)
{
    covey_status status = journal_reader_open(reader, scratch.path, &format, NULL);
    if (status == COVEY_BAD_INPUT)
        return REFUSED;
    assert_int_equal(status, COVEY_OK);
    buffer record = {0};
    int count = 0;
    for (bool found;; count++) {
        assert_int_equal(journal_read(reader, &record, &found, NULL), COVEY_OK);
        if (!found)
            break;
        assert_true(count < RECORDS && record.size == sizes[count] &&
                    memcmp(record.data, noise + count, record.size) == 0);
    }
    buffer_release(&record);
    return count;
}

static int count_records(void)
{
    journal_reader reader;
    int count = read_all(&reader);
    journal_reader_close(&reader);
    return count;
}

static int write_whole(void **unused)
{
    (void)unused;
    random_stream stream = {1};
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)random_next(&stream);
    scratch = fixture_scratch_file();
    journal_writer *writer;
    assert_int_equal(journal_create(&writer, scratch.path, &format, NULL, NULL), COVEY_OK);
    for (size_t i = 0; i < RECORDS; i++)
        assert_int_equal(append(writer, i, NULL), COVEY_OK);
    assert_int_equal(journal_close(writer, NULL), COVEY_OK);
    whole = content();
    return 0;
}

static int clean_up(void **unused)
{
    (void)unused;
    buffer_release(&whole);
    file_release(&scratch);
    return 0;
}

/* The checksum is Python's zlib.crc32() of the header, the size and the content. */
static void the_layout_is_as_documented(void **unused)
{
    (void)unused;
    static const char expected[] = "COVEYLOGtrial\0\0\0\0\0\0\0\3\0\0\0"
                                   "\2\0\0\0\0\0\0\0\xa4\x83\x75\x32"
                                   "hi";
    journal_writer *writer;
    assert_int_equal(journal_create(&writer, scratch.path, &format, NULL, NULL), COVEY_OK);
    cursor record = {.next = (const uint8_t *)"hi", .left = 2};
    assert_int_equal(journal_append(writer, &record, 1, NULL), COVEY_OK);
    buffer written = content();
    assert_int_equal(written.size, sizeof expected - 1);
    assert_memory_equal(written.data, expected, written.size);
    buffer_release(&written);
    journal_discard(writer);
    assert_int_not_equal(access(scratch.path, F_OK), 0);
}

static void every_truncation_keeps_the_whole_records(void **unused)
{
    (void)unused;
    assert_int_equal(whole.size, end_of(RECORDS));
    for (size_t size = 0; size <= whole.size; size++) {
        store(whole.data, size);
        assert_int_equal(count_records(), records_within(size));
    }
}

static void every_flipped_bit_ends_the_log_there(void **unused)
{
    (void)unused;
    for (size_t bit = 0; bit < 8 * whole.size; bit++) {
        whole.data[bit / 8] ^= 1 << bit % 8;
        store(whole.data, whole.size);
        whole.data[bit / 8] ^= 1 << bit % 8;
        assert_int_equal(count_records(),
                         bit / 8 < FILE_HEADER ? REFUSED : records_within(bit / 8));
    }
}

/* A node that dies can leave a file longer than what reached it. */
static void zeros_and_repeated_records_are_no_records(void **unused)
{
    (void)unused;
    static const uint8_t zeros[64] = {0};
    const uint8_t *tails[] = {zeros, whole.data + end_of(3)};
    for (size_t i = 0; i < COUNT_OF(tails); i++) {
        buffer bytes = {0};
        buffer_put(&bytes, whole.data, end_of(4), 1);
        buffer_put(&bytes, tails[i], sizeof zeros, 1);
        store(bytes.data, bytes.size);
        buffer_release(&bytes);
        assert_int_equal(count_records(), 4);
    }
}

static void a_torn_log_goes_on_as_if_never_torn(void **unused)
{
    (void)unused;
    for (size_t size = end_of(1); size < whole.size; size += 29) {
        store(whole.data, size);
        journal_reader reader;
        journal_writer *writer;
        size_t count = (size_t)read_all(&reader);
        assert_int_equal(journal_extend(&writer, &reader, size % 2, NULL), COVEY_OK);
        assert_int_equal(file_size(&reader.source),
                         size % 2 ? size : end_of(count)); /* a copy goes on */
        journal_reader_close(&reader);
        while (count < RECORDS)
            assert_int_equal(append(writer, count++, NULL), COVEY_OK);
        assert_int_equal(count_records(), RECORDS);
        journal_discard(writer);
    }
}

static void a_failed_append_leaves_the_log_as_it_was(void **unused)
{
    (void)unused;
    journal_writer *writer;
    assert_int_equal(journal_create(&writer, scratch.path, &format, NULL, NULL), COVEY_OK);
    for (size_t i = 0; i + 1 < RECORDS; i++)
        assert_int_equal(append(writer, i, NULL), COVEY_OK);

    struct rlimit usual;
    covey_error error;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){whole.size - 1, usual.rlim_max});
    covey_status status = append(writer, RECORDS - 1, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_int_equal(status, COVEY_FAILED);
    assert_non_null(strstr(error.message, "File too large"));
    buffer left = content();
    assert_int_equal(left.size, end_of(RECORDS - 1));
    buffer_release(&left);

    assert_int_equal(append(writer, RECORDS - 1, NULL), COVEY_OK);
    assert_int_equal(journal_close(writer, NULL), COVEY_OK);
    assert_int_equal(count_records(), RECORDS);
}

static void another_version_is_named(void **unused)
{
    (void)unused;
    store(whole.data, whole.size);
    journal_reader reader;
    covey_error error;
    assert_int_equal(
        journal_reader_open(&reader, scratch.path, &(journal_format){"trial", 2}, &error),
        COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "format version 3, and this Covey reads version 2"));
    journal_reader_close(&reader);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_layout_is_as_documented),
        cmocka_unit_test(every_truncation_keeps_the_whole_records),
        cmocka_unit_test(every_flipped_bit_ends_the_log_there),
        cmocka_unit_test(zeros_and_repeated_records_are_no_records),
        cmocka_unit_test(a_torn_log_goes_on_as_if_never_torn),
        cmocka_unit_test(a_failed_append_leaves_the_log_as_it_was),
        cmocka_unit_test(another_version_is_named),
    };
    return cmocka_run_group_tests(tests, write_whole, clean_up);
}
