#pragma once

#include <map>
#include <memory>
#include <vector>

#include "arrow/column_data.hpp"
#include "arrow/packing.hpp"
#include "arrow/source_rows.hpp"

namespace headrace::detail {

inline bool describes_batches(const arrow::Field& source, const arrow::UploadOptions& options) {
  return source.format == struct_format && !options.struct_is_column;
}

/// Uploads the arrays of one schema in turn. One that is not a batch becomes a batch of one column.
class Uploader {
 public:
  /// Chooses the columns and checks their types. `many` says that batches may share dictionaries.
  Uploader(arrow::FieldPtr source, const arrow::UploadOptions& options, bool many);

  const arrow::FieldPtr& schema() const { return schema_; }
  Device device() const { return stream_.device(); }

  /// After an exception, the uploader must not be used again.
  arrow::Batch upload(arrow::Owned<ArrowArray> array);

 private:
  using Source = std::shared_ptr<const arrow::Owned<ArrowArray>>;

  struct Round {
    Source source;
    Packing rows = {};
    Packing dictionaries = {};
  };

  struct KnownDictionary {
    Source source;  // Holding it keeps other data from taking the dictionary's addresses.
    const ArrowArray* array;
    arrow::Column column;
  };

  // These return columns whose buffers are set once the packing is uploaded.
  arrow::Column stage(const arrow::FieldPtr& field, const SourceRows& rows, Packing& packing,
                      Round& round);
  arrow::Column stage_dictionary(const arrow::FieldPtr& field, const SourceRows& rows,
                                 Round& round);

  arrow::FieldPtr source_;
  Stream stream_;
  bool many_;
  bool takes_batches_;
  std::vector<std::size_t> chosen_;
  arrow::FieldPtr schema_;
  std::map<const arrow::Field*, KnownDictionary> last_dictionaries_;
};

}  // namespace headrace::detail
