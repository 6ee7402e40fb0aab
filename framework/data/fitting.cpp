#include "data/fitting.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "sdk/wide_loops.hpp"

namespace trellis {
namespace {

/// Whether more than rounding separates them, as it does not 0.3 and 0.1 + 0.2. The bound covers a
/// spreadsheet's 15 digits. Whole numbers are exact, however large.
bool are_distinct(double low, double high) {
  constexpr double rounding = 64 * std::numeric_limits<double>::epsilon();
  const bool are_whole = low == std::floor(low) && high == std::floor(high);
  return high - low > (are_whole ? 0 : rounding * std::max(std::abs(low), std::abs(high)));
}

/// The CPU does not foresee rows that are read side by side, with gaps between them.
void prefetch_rows(const EncodedRows& encoded, RowNumbers rows) {
  constexpr std::size_t line = buffer_alignment / sizeof(double);
  for (const std::uint32_t row : rows) {
    for (std::size_t index = 0; index < encoded.width(); index += line) {
      __builtin_prefetch(encoded.plain_row(row) + index);
    }
    __builtin_prefetch(encoded.plain_row(row) + encoded.width() - 1);
  }
}

/// Calls `visit(part, rows)` with arrays of each part's filled rows, in order. Where they lie in
/// memory as they are, it gets eight at a time, so that a column's sums stay in registers.
void for_each_band(EncodedRows& encoded, std::span<const FittedRows> parts, auto visit) {
  constexpr std::size_t height = 8;
  constexpr std::size_t ahead = 48;
  constexpr std::size_t cached_numbers = 32'768;  // for the second cache
  std::vector<FittedRows> left(parts.begin(), parts.end());
  const auto has_band = [&](const FittedRows& part) {
    return encoded.is_plain() && part.fill.empty() && part.rows.size() >= height;
  };
  with_wide_vectors([&] {
    const std::size_t step = divide_up(cached_numbers, encoded.width() + 1);
    for (std::size_t end = step; std::ranges::any_of(left, has_band); end += step) {
      for (std::size_t part = 0; part < left.size(); ++part) {
        FittedRows own = left[part];
        for (; has_band(own) && own.rows[height - 1] < end; own.rows = own.rows.subspan(height)) {
          std::array<const double*, height> band{};
          _Pragma("GCC unroll 8") for (std::size_t place = 0; place < height; ++place) {
            band[place] = encoded.plain_row(own.rows[place]);
          }
          if (part == 0 && own.rows.size() >= ahead + height && encoded.width() > 1) {
            prefetch_rows(encoded, own.rows.subspan(ahead, height));
          }
          visit(part, band);
        }
        left[part] = own;
      }
    }
  });
  for (std::size_t part = 0; part < left.size(); ++part) {
    for (const std::uint32_t row : left[part].rows) {
      visit(part, std::array{encoded.row(row, left[part].fill)});
    }
  }
}

/// Of each input.
struct Moments {
  explicit Moments(std::size_t width)
      : low(width, std::numeric_limits<double>::infinity()),
        high(width, -std::numeric_limits<double>::infinity()),
        mean(width),
        squares(width) {}

  std::vector<double> low;
  std::vector<double> high;
  /// A sum at first.
  std::vector<double> mean;
  std::vector<double> squares;
};

Scaling scaling_of(const Moments& moments, const std::vector<Column>& columns, std::size_t rows,
                   Scale scale) {
  const auto& [low, high, mean, squares] = moments;
  Scaling scaling{std::vector<double>(low.size(), 0), std::vector<double>(low.size(), 1)};
  std::size_t index = 0;
  for (const Column& column : columns) {
    if (column.categories.empty()) {
      scaling.offset[index] = low[index];
      const bool varies = are_distinct(low[index], high[index]);
      if (varies && scale == Scale::standard) {
        scaling.offset[index] = mean[index];
        scaling.scale[index] = std::sqrt(squares[index] / rows);
      } else if (varies) {
        scaling.scale[index] = high[index] - low[index];
      }
      if (!std::isnormal(scaling.scale[index])) {
        throw InputError("dataset.scale",
                         fmt::format("column '{}', from {} to {}, is too extreme to scale",
                                     column.name, low[index], high[index]));
      }
    }
    index += column.width();
  }
  return scaling;
}

}  // namespace

std::vector<double> fit_fill(EncodedRows& encoded, RowNumbers rows) {
  std::vector<double> mean(encoded.width());
  std::vector<double> count(encoded.width());
  for (const std::uint32_t row : rows) {
    const double* values = encoded.row(row);
    for (std::size_t index = 0; index < mean.size(); ++index) {
      if (!std::isnan(values[index])) {
        // A running mean, so that a constant column is filled with exactly its value.
        mean[index] += (values[index] - mean[index]) / ++count[index];
      }
    }
  }
  std::size_t index = 0;
  for (const Column& column : encoded.columns()) {
    if (count[index] == 0) {
      throw InputError("dataset.missing",
                       fmt::format("column '{}' has no value in the training rows", column.name));
    }
    index += column.width();
  }
  return mean;
}

std::vector<Scaling> fit_scalings(EncodedRows& encoded, std::span<const FittedRows> parts,
                                  Scale scale) {
  const std::size_t width = encoded.width();
  std::vector<Moments> moments(parts.size(), Moments(width));
  for_each_band(encoded, parts, [&, width](std::size_t part, const auto& band) {
    double* const low = moments[part].low.data();
    double* const high = moments[part].high.data();
    double* const sums = moments[part].mean.data();
    _Pragma("GCC ivdep") for (std::size_t index = 0; index < width; ++index) {
      double least = low[index];
      double most = high[index];
      double sum = sums[index];
      _Pragma("GCC unroll 8") for (const double* values : band) {
        const double value = values[index];
        least = std::min(least, value);
        most = std::max(most, value);
        sum += value;
      }
      low[index] = least;
      high[index] = most;
      sums[index] = sum;
    }
  });
  if (scale == Scale::standard) {
    for (std::size_t part = 0; part < parts.size(); ++part) {
      std::ranges::for_each(moments[part].mean,
                            [&](double& sum) { sum /= parts[part].rows.size(); });
    }
    for_each_band(encoded, parts, [&, width](std::size_t part, const auto& band) {
      const double* const mean = moments[part].mean.data();
      double* const squares = moments[part].squares.data();
      _Pragma("GCC ivdep") for (std::size_t index = 0; index < width; ++index) {
        double sum = squares[index];
        _Pragma("GCC unroll 8") for (const double* values : band) {
          sum += (values[index] - mean[index]) * (values[index] - mean[index]);
        }
        squares[index] = sum;
      }
    });
  }
  std::vector<Scaling> scalings;
  scalings.reserve(parts.size());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    scalings.push_back(
        scaling_of(moments[part], encoded.columns(), parts[part].rows.size(), scale));
  }
  return scalings;
}

}  // namespace trellis
