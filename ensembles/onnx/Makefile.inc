libinternal_la_SOURCES += \
	ensembles/onnx/columns.c \
	ensembles/onnx/columns.h \
	ensembles/onnx/dense.c \
	ensembles/onnx/dense.h \
	ensembles/onnx/export.c \
	ensembles/onnx/export.h \
	ensembles/onnx/generated.c \
	ensembles/onnx/generated.h \
	ensembles/onnx/graph.c \
	ensembles/onnx/graph.h \
	ensembles/onnx/level.h \
	ensembles/onnx/trees.c \
	ensembles/onnx/trees.h

nodist_libinternal_la_SOURCES += generated/onnx.pb-c.c generated/onnx.pb-c.h
EXTRA_DIST += ensembles/onnx/onnx.proto tests/support/run-onnx.py

generated/onnx.pb-c.c: ensembles/onnx/onnx.proto
	$(AM_V_GEN)$(MKDIR_P) generated && $(PROTOC_C) --c_out=generated \
		--proto_path=$(srcdir)/ensembles/onnx $(srcdir)/ensembles/onnx/onnx.proto
generated/onnx.pb-c.h: generated/onnx.pb-c.c ;
ensembles/onnx/graph.lo print-compile-flags: generated/onnx.pb-c.h

unit_tests += tests/unit/test_onnx_graph
system_tests += tests/system/export.sh
