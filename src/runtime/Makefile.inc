libinternal_la_SOURCES += \
	src/runtime/clock_fit.c \
	src/runtime/clock_fit.h \
	src/runtime/context.c \
	src/runtime/context.h \
	src/runtime/coordinator.c \
	src/runtime/coordinator.h \
	src/runtime/crew.c \
	src/runtime/crew.h \
	src/runtime/crew_seat.c \
	src/runtime/crew_seat.h \
	src/runtime/depot.c \
	src/runtime/depot.h \
	src/runtime/exchange.c \
	src/runtime/exchange.h \
	src/runtime/executor.c \
	src/runtime/executor.h \
	src/runtime/launch.c \
	src/runtime/logbook.c \
	src/runtime/logbook.h \
	src/runtime/mailbox.c \
	src/runtime/mailbox.h \
	src/runtime/main_timer.c \
	src/runtime/main_timer.h \
	src/runtime/pace.c \
	src/runtime/pace.h \
	src/runtime/policy.h \
	src/runtime/pool.c \
	src/runtime/pool.h \
	src/runtime/protocol.h \
	src/runtime/queue_policy.c \
	src/runtime/queue_policy.h \
	src/runtime/relay.c \
	src/runtime/relay.h \
	src/runtime/roster.c \
	src/runtime/roster.h \
	src/runtime/rounds.c \
	src/runtime/rounds.h \
	src/runtime/stage.h \
	src/runtime/stopwatch.c \
	src/runtime/stopwatch.h \
	src/runtime/task_timer.c \
	src/runtime/task_timer.h \
	src/runtime/worker.c \
	src/runtime/worker.h

unit_tests += tests/unit/test_clock_fit tests/unit/test_pace tests/unit/test_place
unit_tests += tests/unit/test_queue_policy tests/unit/test_roster
mpi_tests += tests/mpi/test_mailbox tests/mpi/test_backlog tests/mpi/test_context tests/mpi/test_depot
mpi_tests += tests/mpi/test_crew tests/mpi/test_pool tests/mpi/test_spans tests/mpi/test_stages
system_tests += tests/system/mishaps.sh tests/system/openblas.sh tests/system/spans.sh
EXTRA_DIST += tests/support/mishap.c
libtestsupport_la_SOURCES += tests/support/ranks.c tests/support/ranks.h

if !HAVE_MPI
pkginclude_HEADERS += src/runtime/without_mpi/covey/without_mpi.h
libinternal_la_SOURCES += src/runtime/without_mpi/mpi.h
endif
