libinternal_la_SOURCES += \
	predictor/inference/cautious.c \
	predictor/inference/cautious.h \
	predictor/inference/member_cost.c \
	predictor/inference/member_cost.h \
	predictor/inference/mode_cost.c \
	predictor/inference/mode_cost.h \
	predictor/inference/mode_forecast.c \
	predictor/inference/mode_forecast.h \
	predictor/inference/node_speed.c \
	predictor/inference/node_speed.h \
	predictor/inference/shipped_jobs.c \
	predictor/inference/shipped_jobs.inc \
	predictor/inference/workload.c \
	predictor/inference/workload.h \
	src/workflow/inference/choice.c \
	src/workflow/inference/choice.h \
	src/workflow/inference/choice_probe.c \
	src/workflow/inference/choice_probe.h \
	src/workflow/plan_prediction.c \
	src/workflow/plan_prediction.h

covey_SOURCES += src/cli/plan_prediction.c
EXTRA_DIST += bench/inference_cases.py bench/inference_time.py
unit_tests += tests/unit/test_inference_time
system_tests += tests/system/predict_auto.sh
