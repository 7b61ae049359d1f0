libinternal_la_SOURCES += \
	src/job/destination.c \
	src/job/destination.h \
	src/job/file_kind.c \
	src/job/file_kind.h \
	src/job/job.c \
	src/job/job.h \
	src/job/leftovers.c \
	src/job/leftovers.h \
	src/job/options.c \
	src/job/options.h \
	src/job/path_guard.c \
	src/job/path_guard.h \
	src/job/shared_parsing.c \
	src/job/shared_parsing.h

system_tests += tests/system/stopping.sh
