libinternal_la_SOURCES += \
	ensembles/explain/games.c \
	ensembles/explain/games.h \
	ensembles/explain/hybrids.c \
	ensembles/explain/hybrids.h \
	ensembles/explain/reference.c \
	ensembles/explain/reference.h \
	ensembles/explain/shapley.c \
	ensembles/explain/shapley.h
