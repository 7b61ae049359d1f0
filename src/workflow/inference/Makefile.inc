libinternal_la_SOURCES += \
	src/workflow/inference/coded.c \
	src/workflow/inference/coded.h \
	src/workflow/inference/coded_batch.c \
	src/workflow/inference/coded_batch.h \
	src/workflow/inference/coded_feed.c \
	src/workflow/inference/coded_feed.h \
	src/workflow/inference/coded_layers.c \
	src/workflow/inference/coded_layers.h \
	src/workflow/inference/coded_mode.c \
	src/workflow/inference/coded_others.c \
	src/workflow/inference/coded_others.h \
	src/workflow/inference/data_mode.c \
	src/workflow/inference/division.c \
	src/workflow/inference/division.h \
	src/workflow/inference/footprint.c \
	src/workflow/inference/footprint.h \
	src/workflow/inference/model_mode.c \
	src/workflow/inference/part_policy.c \
	src/workflow/inference/part_policy.h \
	src/workflow/inference/part_runner.c \
	src/workflow/inference/part_runner.h \
	src/workflow/inference/mode_choice.c \
	src/workflow/inference/modes.c \
	src/workflow/inference/modes.h \
	src/workflow/inference/predict.c \
	src/workflow/inference/prediction.c \
	src/workflow/inference/prediction.h \
	src/workflow/inference/kept_columns.c \
	src/workflow/inference/kept_columns.h \
	src/workflow/inference/stream.c \
	src/workflow/inference/stream.h \
	src/workflow/inference/prediction_writer.c \
	src/workflow/inference/prediction_writer.h \
	src/workflow/inference/prediction_file.c \
	src/workflow/inference/prediction_file.h

system_tests += tests/system/inference.sh tests/system/predict_io.sh
system_tests += tests/system/coded_inference.sh
unit_tests += tests/unit/test_coded_feed
EXTRA_DIST += bench/coded_inference.py
