libinternal_la_SOURCES += \
	src/matmul/code_choice.c \
	src/matmul/code_choice.h \
	src/matmul/matrix_api.c \
	src/matmul/operator_api.c

if HAVE_MPI
libinternal_la_SOURCES += \
	src/matmul/bridge.c \
	src/matmul/matmul.c \
	src/matmul/matmul_output.c \
	src/matmul/matmul_output.h
endif
