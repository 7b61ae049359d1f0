#include "src/parquet/writer.hh"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/compression.h>
#include <cmath>
#include <unistd.h>

// A row group waits in memory until it is complete.
constexpr int64_t GROUP_CELLS = 1 << 22, FEWEST_GROUP_ROWS = 1024;

void Writer::create(Request request)
{
    const std::shared_ptr<arrow::DataType> types[] = {arrow::utf8(), arrow::float64(),
                                                      arrow::int64()};
    arrow::FieldVector fields;
    while (request.has_more()) {
        std::string name = request.string();
        fields.push_back(arrow::field(name, types[request.word()]));
    }
    schema = arrow::schema(fields);
    parquet::WriterProperties::Builder properties;
    properties.created_by(PARQUET_WRITER_NAME)
        ->enable_page_checksum()
        ->max_row_group_length(FEWEST_GROUP_ROWS + GROUP_CELLS / std::ssize(fields));
    if (arrow::util::Codec::IsAvailable(arrow::Compression::SNAPPY))
        properties.compression(arrow::Compression::SNAPPY);
    PARQUET_ASSIGN_OR_THROW(auto target, arrow::io::FileOutputStream::Open(STDOUT_FILENO));
    PARQUET_ASSIGN_OR_THROW(file,
                            parquet::arrow::FileWriter::Open(*schema, arrow::default_memory_pool(),
                                                             target, properties.build()));
}

template <typename Builder> static std::shared_ptr<arrow::Array> numbers_of(std::string_view cells)
{
    Builder builder;
    for (double number; !cells.empty(); cells.remove_prefix(sizeof number)) {
        std::memcpy(&number, cells.data(), sizeof number);
        PARQUET_THROW_NOT_OK(
            std::isnan(number) ? builder.AppendNull()
                               : builder.Append(static_cast<typename Builder::value_type>(number)));
    }
    PARQUET_ASSIGN_OR_THROW(auto array, builder.Finish());
    return array;
}

static std::shared_ptr<arrow::Array> texts_of(std::string_view cells)
{
    arrow::StringBuilder builder;
    while (!cells.empty()) {
        std::string_view text = cells.substr(0, cells.find('\0'));
        PARQUET_THROW_NOT_OK(text.empty() ? builder.AppendNull() : builder.Append(text));
        cells = cells.substr(text.size() + 1);
    }
    PARQUET_ASSIGN_OR_THROW(auto array, builder.Finish());
    return array;
}

void Writer::append(Request request)
{
    auto rows = static_cast<int64_t>(request.word());
    arrow::ArrayVector columns;
    for (const auto &field : schema->fields()) {
        arrow::Type::type type = field->type()->id();
        columns.push_back(type == arrow::Type::STRING ? texts_of(request.sized())
                          : type == arrow::Type::INT64
                              ? numbers_of<arrow::Int64Builder>(request.sized())
                              : numbers_of<arrow::DoubleBuilder>(request.sized()));
    }
    PARQUET_THROW_NOT_OK(file->WriteRecordBatch(*arrow::RecordBatch::Make(schema, rows, columns)));
}

void Writer::finish()
{
    PARQUET_THROW_NOT_OK(file->Close());
}
