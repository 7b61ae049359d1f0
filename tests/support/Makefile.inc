libtestsupport_la_SOURCES += \
	tests/support/frames.c \
	tests/support/frames.h
