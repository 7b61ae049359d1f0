libinternal_la_SOURCES += \
	coding/algebra/circle.c \
	coding/algebra/circle.h \
	coding/algebra/code.c \
	coding/algebra/code.h \
	coding/algebra/decoder.c \
	coding/algebra/decoder.h \
	coding/algebra/encode.c \
	coding/algebra/encode.h \
	coding/algebra/entangled.c \
	coding/algebra/gradient_code.c \
	coding/algebra/gradient_code.h \
	coding/algebra/matdot.c \
	coding/algebra/matrix.c \
	coding/algebra/matrix.h \
	coding/algebra/mixer.c \
	coding/algebra/mixer.h \
	coding/algebra/polynomial.c \
	coding/algebra/scaling.c \
	coding/algebra/scaling.h \
	coding/algebra/solver.c \
	coding/algebra/solver.h \
	coding/algebra/split.c \
	coding/algebra/split.h \
	coding/algebra/trust.c \
	coding/algebra/trust.h \
	coding/algebra/uncoded.c \
	coding/algebra/whole.c \
	coding/algebra/whole.h

libtestsupport_la_SOURCES += \
	tests/support/code_trial.c \
	tests/support/code_trial.h

unit_tests += \
	tests/unit/test_code_splits \
	tests/unit/test_decoder \
	tests/unit/test_gradient_code \
	tests/unit/test_matrix_views

# Built on request, by `make bench/codes`.
EXTRA_PROGRAMS += bench/codes
bench_codes_SOURCES = bench/codes.c tests/support/code_trial.c
bench_codes_LDADD = libinternal.la $(DEPENDENCY_LIBS)
# Flags of its own give it objects of its own, apart from those of the tests' library.
bench_codes_CFLAGS = $(AM_CFLAGS)
