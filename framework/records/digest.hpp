#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records/record.hpp"

namespace trellis {

using IdDigits = std::array<char, 32>;

/// Allocates nothing, so a signal handler may call it.
IdDigits id_digits(const RunId& id) noexcept;
std::optional<RunId> parse_id(std::string_view digits);

/// Sixteen hexadecimal digits.
std::string hash_text(std::string_view bytes);

/// A hash of a run's status, final metrics and weights. All NaNs count as one.
std::uint64_t result_hash(const Record& record);

/// The hash of runs' ids and results, whatever their order and however often each comes.
class Digest {
 public:
  void add(const Record& record) { runs_.push_back({record.id, result_hash(record)}); }
  void add(const Digest& other) {
    runs_.insert(runs_.end(), other.runs_.begin(), other.runs_.end());
  }
  [[nodiscard]] std::string text();

 private:
  struct Run {
    RunId id;
    std::uint64_t result = 0;

    auto operator<=>(const Run&) const = default;
  };

  void sort();

  std::vector<Run> runs_;
};

}  // namespace trellis
