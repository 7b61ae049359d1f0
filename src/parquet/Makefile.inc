if HAVE_PARQUET
pkglibexec_PROGRAMS += covey-parquet
endif
covey_parquet_SOURCES = \
	src/parquet/main.cc \
	src/parquet/message.hh \
	src/parquet/reader.cc \
	src/parquet/reader.hh \
	src/parquet/writer.cc \
	src/parquet/writer.hh
covey_parquet_CPPFLAGS = -I$(srcdir) $(PARQUET_CFLAGS)
covey_parquet_CXXFLAGS = -std=c++20 -Wall -Wextra $(WERROR_CFLAGS)
covey_parquet_LDADD = $(PARQUET_LIBS)
