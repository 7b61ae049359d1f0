libinternal_la_SOURCES += \
	src/predict/choice.c \
	src/predict/choice.h \
	src/predict/choice_probe.c \
	src/predict/choice_probe.h \
	src/predict/data_mode.c \
	src/predict/delivery.c \
	src/predict/delivery.h \
	src/predict/divided/division.c \
	src/predict/divided/division.h \
	src/predict/divided/mode.c \
	src/predict/divided/part_policy.c \
	src/predict/divided/part_policy.h \
	src/predict/divided/part_results.c \
	src/predict/divided/part_results.h \
	src/predict/divided/part_runner.c \
	src/predict/divided/part_runner.h \
	src/predict/evaluate.c \
	src/predict/explanation.c \
	src/predict/explanation.h \
	src/predict/local.c \
	src/predict/footprint.c \
	src/predict/footprint.h \
	src/predict/mode_choice.c \
	src/predict/mode_choice.h \
	src/predict/model_api.c \
	src/predict/modes.c \
	src/predict/modes.h \
	src/predict/offload/offload.h \
	src/predict/predict.c \
	src/predict/prediction.c \
	src/predict/prediction.h \
	src/predict/stream.c \
	src/predict/stream.h \
	src/predict/watching.c \
	src/predict/watching.h

if HAVE_SERVING
libinternal_la_SOURCES += \
	src/predict/offload/client.c \
	src/predict/offload/client.h \
	src/predict/offload/home.c \
	src/predict/offload/home.h \
	src/predict/offload/offload.c \
	src/predict/offload/slices.c \
	src/predict/offload/slices.h
else
libinternal_la_SOURCES += src/predict/offload/absent.c
endif

unit_tests += tests/unit/test_csv_field
system_tests += \
	tests/system/drift.sh \
	tests/system/inference.sh \
	tests/system/predict_io.sh
include src/predict/coded/Makefile.inc
