#include "src/parquet/reader.hh"

#include <algorithm>
#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/c/helpers.h>
#include <bit>
#include <numeric>
#include <parquet/arrow/schema.h>

// Pages are read as they are needed, so memory doesn't grow with a row group.
constexpr int64_t BATCH_CELLS = 1 << 19, FEWEST_BATCH_ROWS = 256;

void Reader::open(Request request, Answer &answer)
{
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrays;
    arrays.set_pre_buffer(false);
    parquet::arrow::FileReaderBuilder builder;
    batches.reset();
    PARQUET_THROW_NOT_OK(builder.OpenFile(request.string(), false, pages));
    PARQUET_ASSIGN_OR_THROW(file, builder.properties(arrays)->Build());

    for (const auto &column : file->manifest().schema_fields) {
        ArrowSchema described;
        PARQUET_THROW_NOT_OK(arrow::ExportField(*column.field, &described));
        answer.put_string(described.name);
        answer.put_string(described.format);
        answer.put_string(described.dictionary ? described.dictionary->format : "");
        ArrowSchemaRelease(&described);
    }
}

std::unique_ptr<arrow::RecordBatchReader> Reader::start(const std::vector<int> &columns)
{
    std::vector<int> groups(file->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    PARQUET_ASSIGN_OR_THROW(auto started, file->GetRecordBatchReader(groups, columns));
    return started;
}

void Reader::select(Request request)
{
    leaves.clear();
    while (request.has_more())
        leaves.push_back(file->manifest().schema_fields.at(request.word()).column_index);
    file->set_batch_size(FEWEST_BATCH_ROWS +
                         BATCH_CELLS / std::max<int64_t>(std::ssize(leaves), 8));
    batches = start(leaves);
    rows_read = 0;
    ahead = std::async(std::launch::deferred, &Reader::encode_batch, this);
}

std::shared_ptr<arrow::RecordBatch> Reader::next(arrow::RecordBatchReader &from)
{
    PARQUET_ASSIGN_OR_THROW(auto batch, from.Next());
    if (batch)
        PARQUET_THROW_NOT_OK(batch->ValidateFull());
    return batch;
}

// libparquet's messages name no column, so each is read again alone.
std::string Reader::find_damaged_column()
{
    for (int leaf : leaves) {
        int64_t rows = 0;
        try {
            for (auto alone = start({leaf}); auto batch = next(*alone);)
                rows += batch->num_rows();
        } catch (const std::exception &) {
            rows = -1;
        }
        const auto metadata = file->parquet_reader()->metadata();
        if (rows != metadata->num_rows())
            return "in column \"" + metadata->schema()->Column(leaf)->name() + "\", ";
    }
    return "";
}

static void put_array(const arrow::ArrayData &array, Answer &answer)
{
    answer.put_word(array.length);
    answer.put_word(array.GetNullCount());
    answer.put_word(array.offset);
    answer.put_word(array.buffers.size());
    for (const auto &buffer : array.buffers)
        answer.put_sized(buffer ? std::string_view(*buffer) : "");
}

Answer Reader::encode_batch()
{
    Answer answer;
    std::shared_ptr<arrow::RecordBatch> batch;
    int64_t all_rows = file->parquet_reader()->metadata()->num_rows();
    try {
        batch = next(*batches);
        if (!batch && rows_read != all_rows)
            throw std::runtime_error("it has other rows than its footer counts");
    } catch (const std::exception &cause) {
        throw std::runtime_error(find_damaged_column() + cause.what());
    }
    if (!batch)
        return answer;
    rows_read += batch->num_rows();
    answer.put_word(std::bit_cast<uint64_t>(double(rows_read) / double(all_rows)));
    answer.put_word(batch->num_rows());
    for (const auto &array : batch->column_data()) {
        put_array(*array, answer);
        if (array->dictionary)
            put_array(*array->dictionary, answer);
    }
    return answer;
}

void Reader::read(Answer &answer)
{
    answer = ahead.get();
    if (!answer.body.empty())
        ahead = std::async(std::launch::deferred, &Reader::encode_batch, this);
}

void Reader::read_ahead()
{
    if (ahead.valid())
        ahead.wait();
}
