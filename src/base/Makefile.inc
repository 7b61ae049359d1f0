libinternal_la_SOURCES += \
	src/base/archive.c \
	src/base/archive.h \
	src/base/arena.c \
	src/base/arena.h \
	src/base/blas_room.c \
	src/base/blas_room.h \
	src/base/buffer.c \
	src/base/buffer.h \
	src/base/clock.h \
	src/base/control.h \
	src/base/cpu.c \
	src/base/cpu.h \
	src/base/error.c \
	src/base/error.h \
	src/base/files.c \
	src/base/files.h \
	src/base/hdf5_packing.c \
	src/base/hdf5_packing.h \
	src/base/hdf5_scope.c \
	src/base/hdf5_scope.h \
	src/base/hdf5_sources.c \
	src/base/hdf5_sources.h \
	src/base/inputs.c \
	src/base/inputs.h \
	src/base/io_clock.c \
	src/base/io_clock.h \
	src/base/journal.c \
	src/base/journal.h \
	src/base/json.h \
	src/base/locality.h \
	src/base/memory_limit.c \
	src/base/memory_limit.h \
	src/base/permissions.c \
	src/base/permissions.h \
	src/base/quantity.c \
	src/base/quantity.h \
	src/base/random.h \
	src/base/sizes.h \
	src/base/spill_arena.c \
	src/base/spill_arena.h \
	src/base/stamp.c \
	src/base/stamp.h \
	src/base/text.c \
	src/base/text.h \
	src/base/thread_pool.c \
	src/base/thread_pool.h \
	src/base/version.c \
	src/base/window.c \
	src/base/window.h

unit_tests += \
	tests/unit/test_cpu \
	tests/unit/test_files \
	tests/unit/test_memory \
	tests/unit/test_memory_limit \
	tests/unit/test_random \
	tests/unit/test_text
