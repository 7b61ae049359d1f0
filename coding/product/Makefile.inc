pkginclude_HEADERS += include/covey/matmul.h

libinternal_la_SOURCES += \
	coding/product/assembly.c \
	coding/product/assembly.h \
	coding/product/band.c \
	coding/product/band.h \
	coding/product/dispatch.c \
	coding/product/dispatch.h \
	coding/product/pace.c \
	coding/product/pace.h \
	coding/product/product.c \
	coding/product/product.h \
	coding/product/schedule.c \
	coding/product/schedule.h \
	coding/product/share.c \
	coding/product/share.h \
	coding/product/stash.c \
	coding/product/stash.h \
	coding/product/tiling.c \
	coding/product/tiling.h \
	coding/product/views.h \
	src/workflow/matmul.c \
	src/workflow/matmul_output.c \
	src/workflow/matmul_output.h

covey_SOURCES += src/cli/matmul.c
