libinternal_la_SOURCES += \
	ensembles/explain/dependence.c \
	ensembles/explain/dependence.h \
	ensembles/explain/games.c \
	ensembles/explain/games.h \
	ensembles/explain/hybrids.c \
	ensembles/explain/hybrids.h \
	ensembles/explain/reference.c \
	ensembles/explain/reference.h \
	ensembles/explain/shapley.c \
	ensembles/explain/shapley.h

system_tests += tests/system/explain.sh
EXTRA_DIST += tests/system/explain.py
