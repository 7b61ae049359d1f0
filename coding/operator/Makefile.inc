libinternal_la_SOURCES += \
	coding/operator/operator.h \
	src/runtime/rounds.c \
	src/runtime/rounds.h
