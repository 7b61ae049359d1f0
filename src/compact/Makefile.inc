pkginclude_HEADERS += include/covey/compact.h

libinternal_la_SOURCES += \
	src/compact/compact.c \
	src/compact/lesson.c \
	src/compact/lesson.h \
	src/compact/student.c \
	src/compact/student.h \
	src/compact/transfer_set.c \
	src/compact/transfer_set.h

system_tests += tests/system/compact.sh
