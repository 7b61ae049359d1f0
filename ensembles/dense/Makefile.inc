libinternal_la_SOURCES += \
	ensembles/dense/adam.c \
	ensembles/dense/adam.h \
	ensembles/dense/backward.c \
	ensembles/dense/backward.h \
	ensembles/dense/design.c \
	ensembles/dense/design.h \
	ensembles/dense/encoder.c \
	ensembles/dense/encoder.h \
	ensembles/dense/epochs.c \
	ensembles/dense/epochs.h \
	ensembles/dense/forward.c \
	ensembles/dense/forward.h \
	ensembles/dense/kernels.c \
	ensembles/dense/kernels.h \
	ensembles/dense/lbfgs.c \
	ensembles/dense/lbfgs.h \
	ensembles/dense/linear.c \
	ensembles/dense/linear.h \
	ensembles/dense/mlp.c \
	ensembles/dense/network.c \
	ensembles/dense/network.h \
	ensembles/dense/product.c \
	ensembles/dense/product.h

libtestsupport_la_SOURCES += \
	tests/support/dense_table.c \
	tests/support/dense_table.h

unit_tests += \
	tests/unit/test_dense_kernels \
	tests/unit/test_dense_kinds \
	tests/unit/test_dense_product \
	tests/unit/test_linear \
	tests/unit/test_mlp
