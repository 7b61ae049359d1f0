libinternal_la_SOURCES += \
	src/table/binning.c \
	src/table/binning.h \
	src/table/cells.c \
	src/table/cells.h \
	src/table/frame.c \
	src/table/frame.h \
	src/table/prepared.h \
	src/table/schema.c \
	src/table/schema.h \
	src/table/source.h \
	src/table/spill.h
