libinternal_la_SOURCES += \
	predictor/inference/member_cost.c \
	predictor/inference/member_cost.h
