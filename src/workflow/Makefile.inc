libinternal_la_SOURCES += \
	src/workflow/assemble.c \
	src/workflow/assemble.h \
	src/workflow/csv_field.c \
	src/workflow/csv_field.h \
	src/workflow/destination.c \
	src/workflow/destination.h \
	src/workflow/evaluate.c \
	src/workflow/file_kind.c \
	src/workflow/file_kind.h \
	src/workflow/fit_gate.c \
	src/workflow/fit_gate.h \
	src/workflow/fit_task.c \
	src/workflow/fit_task.h \
	src/workflow/fitting.c \
	src/workflow/fitting.h \
	src/workflow/import.c \
	src/workflow/label_file.c \
	src/workflow/label_file.h \
	src/workflow/lead.c \
	src/workflow/lead.h \
	src/workflow/memory_budget.c \
	src/workflow/memory_budget.h \
	src/workflow/model_api.c \
	src/workflow/options.c \
	src/workflow/options.h \
	src/workflow/roster.c \
	src/workflow/roster.h \
	src/workflow/roster_forecast.c \
	src/workflow/roster_forecast.h \
	src/workflow/stacking.c \
	src/workflow/stacking.h \
	src/workflow/time_budget.c \
	src/workflow/time_budget.h \
	src/workflow/train.c \
	src/workflow/training_data.c \
	src/workflow/training_data.h \
	src/workflow/training_input.c \
	src/workflow/training_input.h

unit_tests += tests/unit/test_csv_field
system_tests += tests/system/memory.sh tests/system/stacking.sh tests/system/time_limit.sh
EXTRA_DIST += bench/time_limit.py
