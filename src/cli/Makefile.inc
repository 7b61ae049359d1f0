covey_SOURCES += \
	src/cli/arguments.c \
	src/cli/arguments.h \
	src/cli/command.h \
	src/cli/console.c \
	src/cli/console.h \
	src/cli/ending.c \
	src/cli/ending.h \
	src/cli/eval.c \
	src/cli/export.c \
	src/cli/flags.c \
	src/cli/import.c \
	src/cli/info.c \
	src/cli/input_faults.c \
	src/cli/input_faults.h \
	src/cli/listings.c \
	src/cli/main.c \
	src/cli/mpich_segments.c \
	src/cli/mpich_segments.h \
	src/cli/predict.c \
	src/cli/session.c \
	src/cli/session.h \
	src/cli/status_file.c \
	src/cli/status_file.h \
	src/cli/stopping.c \
	src/cli/stopping.h \
	src/cli/train.c
