libinternal_la_SOURCES += \
	ensembles/explain/hybrids.c \
	ensembles/explain/hybrids.h \
	ensembles/explain/reference.c \
	ensembles/explain/reference.h \
	ensembles/explain/shapley.c \
	ensembles/explain/shapley.h
