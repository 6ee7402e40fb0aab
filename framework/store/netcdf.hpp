#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/precision.hpp"
#include "store/hdf5.hpp"

/// Writes HDF5 by the conventions that make it netCDF-4: every axis has a dimension scale.
namespace trellis::netcdf {

enum class Compression {
  none,
  deflated,
  /// Framed as deflate but not compressed: for text that is random, and would only cost time.
  framed,
};

/// A chunk as a file holds it, unless its compression is `none`. Any thread may call it.
std::vector<std::byte> deflate(std::span<const std::byte> bytes, Compression compression);

using Shape = std::vector<hsize_t>;

struct Dimension {
  hdf5::Handle scale;
  std::size_t size = 0;
};

/// A dimension without values of its own.
Dimension make_dimension(hid_t group, const std::string& name, std::size_t size);

/// A dataset that is written a whole chunk at a time. Chunks of reals that are left out are NaN.
class Variable {
 public:
  /// One that starts without rows can grow.
  Variable(hid_t group, const std::string& name, hid_t type, const Shape& shape, const Shape& chunk,
           Compression compression);

  [[nodiscard]] hid_t id() const { return dataset_; }
  void attach(unsigned axis, const Dimension& dimension);
  /// Makes it the dimension scale of its own name.
  Dimension into_dimension(const std::string& name, std::size_t size) &&;
  void grow(hsize_t rows);
  void write_chunk(std::array<hsize_t, 2> corner, std::span<const std::byte> bytes);
  /// For one that is compressed already, if the variable's are.
  void write_encoded_chunk(std::array<hsize_t, 2> corner, std::span<const std::byte> bytes);

 private:
  hdf5::Handle dataset_;
  Compression compression_;
  /// Most columns repeat one chunk, which is then deflated once.
  std::vector<std::byte> last_chunk_;
  std::vector<std::byte> last_deflated_;
};

/// The length of the fewest equal chunks, of at most `most`, that cover `size`.
std::size_t chunk_length(std::size_t size, std::size_t most);

/// A column of known length, written from first row to last.
template <class T>
class Column {
 public:
  Column(hid_t group, const std::string& name, std::size_t rows, Compression compression)
      : rows_(rows),
        chunk_(chunk_length(rows, 4096)),
        variable_(group, name, hdf5::type_of<T>(), {rows}, {chunk_.size()}, compression) {}
  Column(hid_t group, const std::string& name, const Dimension& rows, Compression compression)
      : Column(group, name, rows.size, compression) {
    variable_.attach(0, rows);
  }

  Variable& variable() { return variable_; }

  void push(T value) {
    chunk_[filled_++] = value;
    if (filled_ == chunk_.size() || written_ + filled_ == rows_) {
      variable_.write_chunk({written_, 0}, std::as_bytes(std::span(chunk_)));
      written_ += std::exchange(filled_, 0);
    }
  }

 private:
  std::size_t rows_;
  std::vector<T> chunk_;
  Variable variable_;
  std::size_t filled_ = 0;
  std::size_t written_ = 0;
};

template <class T>
void write_column(hid_t group, const std::string& name, const Dimension& rows,
                  Compression compression, const auto& value_of_row) {
  Column<T> column(group, name, rows, compression);
  for (std::size_t row = 0; row < rows.size; ++row) {
    column.push(static_cast<T>(value_of_row(row)));
  }
}

/// A dimension with values of its own.
Dimension write_coordinate(hid_t group, const std::string& name, const auto& values) {
  Column<std::int64_t> column(group, name, values.size(), Compression::none);
  for (const auto value : values) {
    column.push(static_cast<std::int64_t>(value));
  }
  return std::move(column.variable()).into_dimension(name, values.size());
}

/// Writes text as character arrays. Their widths are dimensions of the root, so that a group
/// holds nothing but its columns.
class TextWriter {
 public:
  struct Texts {
    std::function<std::string_view(std::size_t row)> of_row;
    std::size_t longest = 0;
    bool is_constant = false;
    Compression compression = Compression::deflated;
  };

  explicit TextWriter(hid_t file) : file_(file) {}

  void write(hid_t group, const std::string& name, const Dimension& rows, const Texts& texts);
  /// Row r is `texts[index_of_row(r)]`.
  void write_coded(hid_t group, const std::string& name, const Dimension& rows, const auto& texts,
                   const auto& index_of_row) {
    std::size_t longest = 0;
    for (const auto& text : texts) {
      longest = std::max(longest, text.size());
    }
    const auto of_row = [&](std::size_t row) { return std::string_view(texts[index_of_row(row)]); };
    write(group, name, rows, {of_row, longest, texts.size() == 1});
  }

 private:
  hid_t file_;
  std::map<std::size_t, Dimension> widths_;
};

/// Arrays of some ascending rows, end to end.
template <class T>
struct RowArrays {
  struct Row {
    std::size_t row;
    std::size_t count;
  };

  template <class From>
  void add(std::size_t row, const std::vector<From>& array) {
    rows.push_back({row, array.size()});
    if constexpr (std::is_same_v<T, float> && std::is_same_v<From, double>) {
      for_each_narrowed_piece(array, [&](std::span<const float> piece) {
        values.insert(values.end(), piece.begin(), piece.end());
      });
    } else {
      values.insert(values.end(), array.begin(), array.end());
    }
  }

  std::vector<Row> rows;
  std::vector<T> values;
};

/// A group that holds an array a row, as `offset`, `count` and `values`.
template <class T>
class Ragged {
 public:
  Ragged(hid_t parent, const std::string& name, const Dimension& rows)
      : group_(hdf5::create_group(parent, name)),
        offsets_(group_, "offset", rows, Compression::none),
        counts_(group_, "count", rows, Compression::deflated),
        rows_(rows.size) {}

  /// Rows come in order, and those that are passed over are empty.
  void put(const RowArrays<T>& arrays) {
    for (const auto& [row, count] : arrays.rows) {
      start_row(row, count);
    }
    for (std::span values(arrays.values); !values.empty();) {
      const auto taken = values.first(std::min(values.size(), longest_chunk - chunk_.size()));
      values = values.subspan(taken.size());
      if (taken.size() == longest_chunk) {
        write(taken);
        continue;
      }
      chunk_.insert(chunk_.end(), taken.begin(), taken.end());
      if (chunk_.size() == longest_chunk) {
        write(chunk_);
        chunk_.clear();
      }
    }
  }

  void finish() {
    if (next_row_ < rows_) {
      start_row(rows_ - 1, 0);
    }
    if (values_ && !chunk_.empty()) {
      chunk_.resize(longest_chunk);
    }
    write(chunk_);
    values_->attach(0, make_dimension(group_, "total", total_));
  }

 private:
  static constexpr std::size_t longest_chunk = 1 << 15;

  void start_row(std::size_t row, std::size_t count) {
    for (; next_row_ <= row; ++next_row_) {
      offsets_.push(static_cast<std::int64_t>(total_));
      counts_.push(next_row_ == row ? static_cast<std::int64_t>(count) : 0);
    }
    total_ += count;
  }

  void write(std::span<const T> chunk) {
    if (!values_) {  // made only now, so that a short array gets a chunk of its own length
      values_.emplace(group_, "values", hdf5::type_of<T>(), Shape{0},
                      Shape{std::max<hsize_t>(chunk.size(), 1)}, Compression::none);
    }
    if (extent_ < total_) {
      values_->grow(extent_ = total_);
    }
    if (!chunk.empty()) {
      values_->write_chunk({written_, 0}, std::as_bytes(chunk));
    }
    written_ += chunk.size();
  }

  hdf5::Handle group_;
  Column<std::int64_t> offsets_;
  Column<std::int64_t> counts_;
  std::optional<Variable> values_;
  std::vector<T> chunk_;
  std::size_t rows_;
  std::size_t next_row_ = 0;
  /// The values of the rows so far, those that the dataset has room for, and those that it holds.
  std::size_t total_ = 0;
  std::size_t extent_ = 0;
  std::size_t written_ = 0;
};

}  // namespace trellis::netcdf
