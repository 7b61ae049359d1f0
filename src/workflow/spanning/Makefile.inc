libinternal_la_SOURCES += \
	src/workflow/spanning/coded_gradient.c \
	src/workflow/spanning/coded_gradient.h \
	src/workflow/spanning/coded_linear.c \
	src/workflow/spanning/coded_mlp.c \
	src/workflow/spanning/exact_ridge.c \
	src/workflow/spanning/method.c \
	src/workflow/spanning/method.h \
	src/workflow/spanning/spanning.c \
	src/workflow/spanning/spanning.h

mpi_tests += tests/mpi/test_coded_gradient
system_tests += tests/system/spanning.sh
