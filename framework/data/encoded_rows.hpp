#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include <trellis/dataset.hpp>

namespace trellis {

using RowNumbers = std::span<const std::uint32_t>;

/// The features or the targets of some rows, with each category one-hot.
class EncodedRows {
 public:
  /// Encodes the features of `rows`.
  EncodedRows(const std::vector<Column>& columns, const Rows& rows);
  /// `cells` are [row][column], or [row][input] if they `are_encoded` already.
  EncodedRows(const std::vector<Column>& columns, const double* cells, bool are_encoded = false);

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] std::size_t width() const { return scratch_.size(); }

  /// Whether the encoded rows lie in memory, so that `plain_row` can point to them.
  [[nodiscard]] bool is_plain() const { return is_plain_; }
  [[nodiscard]] const double* plain_row(std::size_t number) const {
    return cells_ + number * width();
  }

  /// A missing number is `fill[index]`, unless that is empty. Valid until the next call.
  const double* row(std::size_t number, std::span<const double> fill = {}) {
    return is_plain_ && fill.empty() ? plain_row(number) : converted_row(number, fill);
  }

  /// Filled and scaled. A sample is the `steps` rows from each of `rows` on.
  template <class T>
  Buffer<T> gather(RowNumbers rows, std::span<const double> fill, const Scaling& scaling,
                   std::size_t steps = 1);

 private:
  const double* converted_row(std::size_t number, std::span<const double> fill);
  template <class T>
  void convert_bytes(std::size_t number, T* into) const;

  const std::vector<Column>& columns_;
  const double* cells_;
  const std::uint8_t* bytes_ = nullptr;
  const Rows* shared_ = nullptr;
  bool has_categories_;
  /// Whether `cells_` are the encoded rows.
  bool is_plain_;
  std::vector<double> scratch_;
  std::vector<double> room_;
};

/// The encoded features of a dataset, for runs to share. Any thread may call it.
class EncodedTables {
 public:
  /// [row][input] of `data.rows` or `data.test`, made on first use. `data` must always be the same.
  std::shared_ptr<const Buffer<double>> of(const Dataset& data, const Rows& rows);

 private:
  std::mutex mutex_;
  std::array<std::shared_ptr<const Buffer<double>>, 2> tables_;
};

}  // namespace trellis
