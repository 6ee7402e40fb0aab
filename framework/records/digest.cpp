#include "records/digest.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <xxhash.h>

namespace trellis {
namespace {

static_assert(std::endian::native == std::endian::little, "digests hash little-endian bytes");

double with_one_nan(double value) {
  return std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
}

}  // namespace

IdDigits id_digits(const RunId& id) noexcept {
  IdDigits digits;
  for (std::size_t place = 0; place < 16; ++place) {
    const std::size_t shift = 60 - 4 * place;
    digits[place] = "0123456789abcdef"[(id.high >> shift) & 15];
    digits[place + 16] = "0123456789abcdef"[(id.low >> shift) & 15];
  }
  return digits;
}

std::optional<RunId> parse_id(std::string_view digits) {
  const auto parse_half = [&](std::size_t first, std::uint64_t& half) {
    const char* const start = digits.data() + first;
    return std::from_chars(start, start + 16, half, 16).ptr == start + 16;
  };
  RunId id;
  const bool is_valid = digits.size() == 32 && parse_half(0, id.high) && parse_half(16, id.low);
  return is_valid ? std::optional(id) : std::nullopt;
}

std::string hash_text(std::string_view bytes) {
  return fmt::format("{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

std::uint64_t result_hash(const Record& record) {
  // A sum, so that the order in which a layout lists its metrics plays no part.
  auto hash = static_cast<std::uint64_t>(record.status);
  for (std::size_t index = 0; index < record.metrics.size(); ++index) {
    const Metric& metric = record.layout->metrics[index];
    if (metric.role != Metric::Role::time &&
        (metric.role != Metric::Role::monitor || metric.name == record.layout->ranking)) {
      const auto bits = std::bit_cast<std::uint64_t>(with_one_nan(record.metrics[index]));
      hash += XXH3_64bits_withSeed(metric.name.data(), metric.name.size(), bits);
    }
  }
  thread_local std::vector<double> weights;
  weights.resize(record.weights.size());
  std::ranges::transform(record.weights, weights.begin(), with_one_nan);
  return XXH3_64bits_withSeed(weights.data(), weights.size() * sizeof(double), hash);
}

std::string Digest::text() {
  std::sort(runs_.begin(), runs_.end());
  runs_.erase(std::unique(runs_.begin(), runs_.end()), runs_.end());
  return hash_text({reinterpret_cast<const char*>(runs_.data()), runs_.size() * sizeof(Run)});
}

}  // namespace trellis
