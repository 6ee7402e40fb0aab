#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace trellis::grid {

/// Which coordinate of the low-discrepancy points a key takes, and how many points there are.
struct Sampling {
  std::size_t points = 0;
  std::size_t coordinate = 0;
};

/// Generated numbers. Its size is known before any is made, so a huge one costs nothing to refuse.
struct Sequence {
  std::size_t size = 0;
  std::function<double(std::size_t)> at;
};

/// Whether `text` is written as `uniform(...)` or `loguniform(...)`.
bool is_sampled(std::string_view text);

/// `a..b`, `a..b step s`, `linspace`, `logspace`, `uniform` or `loguniform`; nothing if `text` is
/// none of them. With `is_whole` its numbers are rounded to whole ones, and may then repeat.
std::optional<Sequence> parse_sequence(std::string_view text, bool is_whole,
                                       Sampling sampling = {});

}  // namespace trellis::grid
