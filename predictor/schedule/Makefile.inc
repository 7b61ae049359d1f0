libinternal_la_SOURCES += \
	predictor/estimate.h \
	predictor/schedule/effects.c \
	predictor/schedule/effects.h \
	predictor/schedule/ledger.c \
	predictor/schedule/ledger.h \
	predictor/schedule/scheduler.c \
	predictor/schedule/scheduler.h \
	predictor/schedule/simulator.c \
	predictor/schedule/simulator.h

unit_tests += tests/unit/test_scheduler

# Built on request, by `make bench/replay`.
EXTRA_PROGRAMS += bench/replay
bench_replay_SOURCES = bench/replay.c
bench_replay_LDADD = libinternal.la $(DEPENDENCY_LIBS)
