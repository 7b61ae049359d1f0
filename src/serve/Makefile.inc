pkginclude_HEADERS += include/covey/serve.h

if HAVE_SERVING
libinternal_la_SOURCES += \
	src/serve/batch.c \
	src/serve/batch.h \
	src/serve/calls.c \
	src/serve/calls.h \
	src/serve/connection.c \
	src/serve/connection.h \
	src/serve/entrance.c \
	src/serve/entrance.h \
	src/serve/exchange.c \
	src/serve/exchange.h \
	src/serve/http1.c \
	src/serve/http2.c \
	src/serve/metrics.c \
	src/serve/metrics.h \
	src/serve/repository.c \
	src/serve/repository.h \
	src/serve/serve.c \
	src/serve/service.c \
	src/serve/service.h \
	src/serve/workers.c \
	src/serve/workers.h
system_tests += tests/system/offload.sh tests/system/serve.sh
else
libinternal_la_SOURCES += src/serve/absent.c
endif

EXTRA_DIST += tests/support/serving.sh tests/system/serve_clients.py tests/system/serve_sockets.py
