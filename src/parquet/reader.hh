#ifndef COVEY_PARQUET_READER_HH
#define COVEY_PARQUET_READER_HH

#include "src/parquet/message.hh"

#include <arrow/record_batch.h>
#include <future>
#include <parquet/arrow/reader.h>

// Answers the requests for one file after another. Failures are exceptions.
class Reader
{
  public:
    void open(Request request, Answer &answer);
    void select(Request request);
    void read(Answer &answer);

    // Decodes the next batch while the library works on the last. A failure waits for read().
    void read_ahead();

  private:
    std::unique_ptr<arrow::RecordBatchReader> start(const std::vector<int> &columns);
    std::shared_ptr<arrow::RecordBatch> next(arrow::RecordBatchReader &from);
    std::string find_damaged_column();
    Answer encode_batch();

    std::unique_ptr<parquet::arrow::FileReader> file;
    std::unique_ptr<arrow::RecordBatchReader> batches;
    std::future<Answer> ahead; // deferred, so it runs on this thread
    std::vector<int> leaves;
    int64_t rows_read = 0;
};

#endif
