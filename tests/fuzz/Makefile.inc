# scripts/fuzz builds these, with clang. The harness replaces some functions of archive.c.
fuzz_harness = tests/fuzz/harness.c tests/fuzz/harness.h tests/fuzz/plain_archive.c
fuzz_ldflags = -Xcompiler -fsanitize=fuzzer -Wl,--allow-multiple-definition
fuzz_libs = libinternal.la $(DEPENDENCY_LIBS)
EXTRA_DIST += tests/fuzz/make-seeds

EXTRA_PROGRAMS += tests/fuzz/text
tests_fuzz_text_SOURCES = tests/fuzz/text.c $(fuzz_harness)
tests_fuzz_text_LDFLAGS = $(fuzz_ldflags)
tests_fuzz_text_LDADD = $(fuzz_libs)

EXTRA_PROGRAMS += tests/fuzz/words
tests_fuzz_words_SOURCES = tests/fuzz/words.c $(fuzz_harness)
tests_fuzz_words_LDFLAGS = $(fuzz_ldflags)
tests_fuzz_words_LDADD = $(fuzz_libs)

EXTRA_PROGRAMS += tests/fuzz/model
tests_fuzz_model_SOURCES = tests/fuzz/model.c tests/fuzz/mutator.c $(fuzz_harness)
tests_fuzz_model_LDFLAGS = $(fuzz_ldflags)
tests_fuzz_model_LDADD = $(fuzz_libs)

EXTRA_PROGRAMS += tests/fuzz/trace
tests_fuzz_trace_SOURCES = tests/fuzz/trace.c tests/fuzz/mutator.c $(fuzz_harness)
tests_fuzz_trace_LDFLAGS = $(fuzz_ldflags)
tests_fuzz_trace_LDADD = $(fuzz_libs)

EXTRA_PROGRAMS += tests/fuzz/records
tests_fuzz_records_SOURCES = tests/fuzz/records.c tests/fuzz/mutator.c $(fuzz_harness)
tests_fuzz_records_LDFLAGS = $(fuzz_ldflags)
tests_fuzz_records_LDADD = $(fuzz_libs)

EXTRA_PROGRAMS += tests/fuzz/request
tests_fuzz_request_SOURCES = tests/fuzz/request.c tests/fuzz/harness.c tests/fuzz/harness.h
tests_fuzz_request_LDFLAGS = $(fuzz_ldflags)
tests_fuzz_request_LDADD = $(fuzz_libs)
