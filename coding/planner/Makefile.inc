libinternal_la_SOURCES += \
	coding/planner/planner.c \
	coding/planner/planner.h \
	coding/planner/rates.c \
	coding/planner/rates.h \
	coding/planner/workers.c \
	coding/planner/workers.h \
	src/workflow/plan.c \
	src/workflow/plan_product.c \
	src/workflow/plan_product.h

pkginclude_HEADERS += include/covey/plan.h
covey_SOURCES += src/cli/plan.c src/cli/plan.h src/cli/plan_product.c src/cli/plan_training.c
unit_tests += tests/unit/test_planner
system_tests += tests/system/plan.sh
