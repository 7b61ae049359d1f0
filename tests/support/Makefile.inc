libtestsupport_la_SOURCES += \
	tests/support/frames.c \
	tests/support/frames.h \
	tests/support/tables.c \
	tests/support/tables.h
