#ifndef COVEY_PARQUET_WRITER_HH
#define COVEY_PARQUET_WRITER_HH

#include "src/parquet/message.hh"

#include <parquet/arrow/writer.h>

// Writes one file to standard output. Failures are exceptions.
class Writer
{
  public:
    void create(Request request);
    void append(Request request);
    void finish();

  private:
    std::shared_ptr<arrow::Schema> schema;
    std::unique_ptr<parquet::arrow::FileWriter> file;
};

#endif
