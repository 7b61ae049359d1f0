libinternal_la_SOURCES += \
	coding/matrix/contents.c \
	coding/matrix/contents.h \
	coding/matrix/dataset.c \
	coding/matrix/dataset.h \
	coding/matrix/matrix.h \
	coding/matrix/reader.c \
	coding/matrix/writer.c
