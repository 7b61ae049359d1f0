libinternal_la_SOURCES += \
	coding/planner/planner.c \
	coding/planner/planner.h \
	coding/planner/rates.c \
	coding/planner/rates.h \
	coding/planner/workers.c \
	coding/planner/workers.h

pkginclude_HEADERS += include/covey/plan.h
unit_tests += tests/unit/test_planner
system_tests += tests/system/plan.sh
