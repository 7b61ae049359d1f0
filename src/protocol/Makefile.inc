libinternal_la_SOURCES += \
	src/protocol/grpc.c \
	src/protocol/grpc.h \
	src/protocol/message.c \
	src/protocol/message.h \
	src/protocol/rest.c \
	src/protocol/rest.h \
	src/protocol/token.c \
	src/protocol/token.h

nodist_libinternal_la_SOURCES += generated/inference.pb-c.c generated/inference.pb-c.h

# For clients such as grpcurl.
dist_pkgdata_DATA = src/protocol/inference.proto

generated/inference.pb-c.c: src/protocol/inference.proto
	$(AM_V_GEN)$(MKDIR_P) generated && $(PROTOC_C) --c_out=generated \
		--proto_path=$(srcdir)/src/protocol $(srcdir)/src/protocol/inference.proto
generated/inference.pb-c.h: generated/inference.pb-c.c ;
src/protocol/grpc.lo print-compile-flags: generated/inference.pb-c.h
