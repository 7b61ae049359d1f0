libinternal_la_SOURCES += \
	src/plan/plan.c \
	src/plan/prediction.c \
	src/plan/prediction.h \
	src/plan/product.c \
	src/plan/product.h \
	src/plan/training.c \
	src/plan/training.h \
	src/plan/training_cost.c \
	src/plan/training_cost.h
