libinternal_la_SOURCES += \
	predictor/schedule/effects.c \
	predictor/schedule/effects.h \
	predictor/schedule/holders.c \
	predictor/schedule/holders.h \
	predictor/schedule/ledger.c \
	predictor/schedule/ledger.h \
	predictor/schedule/makespan.c \
	predictor/schedule/makespan.h \
	predictor/schedule/placement.c \
	predictor/schedule/placement.h \
	predictor/schedule/ranking.c \
	predictor/schedule/ranking.h \
	predictor/schedule/scheduler.c \
	predictor/schedule/scheduler.h \
	predictor/schedule/simulator.c \
	predictor/schedule/simulator.h

unit_tests += tests/unit/test_holders tests/unit/test_scheduler
system_tests += tests/system/plan_training.sh tests/system/stragglers.sh
EXTRA_DIST += bench/plans.py bench/stragglers.py

# Built on request, by `make bench/replay`.
EXTRA_PROGRAMS += bench/replay
bench_replay_SOURCES = bench/replay.c
bench_replay_LDADD = libtestsupport.la libinternal.la $(DEPENDENCY_LIBS)
