libinternal_la_SOURCES += \
	src/job/destination.c \
	src/job/destination.h \
	src/job/file_kind.c \
	src/job/file_kind.h \
	src/job/job.c \
	src/job/job.h \
	src/job/leftovers.c \
	src/job/leftovers.h \
	src/job/option_row.c \
	src/job/option_row.h \
	src/job/option_table.c \
	src/job/options.c \
	src/job/options.h \
	src/job/pass_policy.c \
	src/job/pass_policy.h \
	src/job/path_guard.c \
	src/job/path_guard.h \
	src/job/results/csv_field.c \
	src/job/results/csv_field.h \
	src/job/results/csv_layout.c \
	src/job/results/hdf5_layout.c \
	src/job/results/kept_columns.c \
	src/job/results/kept_columns.h \
	src/job/results/layout.h \
	src/job/results/parquet_layout.c \
	src/job/results/prediction_file.c \
	src/job/results/prediction_file.h \
	src/job/results/prediction_writer.c \
	src/job/results/prediction_writer.h \
	src/job/shared_passes.c \
	src/job/shared_passes.h

unit_tests += tests/unit/test_options
system_tests += tests/system/shared_tables.sh tests/system/stopping.sh
EXTRA_DIST += bench/shared_tables.py
