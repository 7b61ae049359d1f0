libinternal_la_SOURCES += \
	predictor/inference/mode_cost.c \
	predictor/inference/mode_cost.h \
	predictor/inference/mode_forecast.c \
	predictor/inference/mode_forecast.h \
	predictor/inference/node_speed.c \
	predictor/inference/node_speed.h \
	predictor/inference/offload_plan.c \
	predictor/inference/offload_plan.h \
	predictor/inference/shipped_jobs.inc \
	predictor/inference/workload.c \
	predictor/inference/workload.h

EXTRA_DIST += bench/inference_cases.py bench/inference_time.py
unit_tests += tests/unit/test_inference_time
system_tests += tests/system/predict_auto.sh
unit_tests += tests/unit/test_offload_plan
