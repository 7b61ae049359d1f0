libinternal_la_SOURCES += \
	coding/planner/costs.c \
	coding/planner/costs.h \
	coding/planner/planner.c \
	coding/planner/planner.h \
	coding/planner/rates.c \
	coding/planner/rates.h \
	coding/planner/workers.c \
	coding/planner/workers.h

pkginclude_HEADERS += include/covey/plan.h
unit_tests += tests/unit/test_planner
system_tests += tests/system/plan.sh
EXTRA_DIST += bench/product_plans.py
EXTRA_PROGRAMS += bench/products
bench_products_LDADD = libcovey.a $(DEPENDENCY_LIBS)
