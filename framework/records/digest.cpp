#include "records/digest.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include <fmt/format.h>

#include <trellis/large_arrays.hpp>

#include "records/hash.hpp"
#include "sdk/bucket_sort.hpp"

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

std::string hash_text(std::string_view bytes) { return fmt::format("{:016x}", hash_array(bytes)); }

std::uint64_t result_hash(const Record& record) {
  // A sum, so that the order in which a layout lists its metrics plays no part.
  auto hash = static_cast<std::uint64_t>(record.status);
  for (std::size_t index = 0; index < record.metrics.size(); ++index) {
    const Metric& metric = record.layout->metrics[index];
    if (metric.role != Metric::Role::time &&
        (metric.role != Metric::Role::monitor || metric.name == record.layout->ranking)) {
      const auto bits = std::bit_cast<std::uint64_t>(with_one_nan(record.metrics[index]));
      hash += hash_array(metric.name, bits);
    }
  }
  if (are_all_finite(record.weights)) {
    return hash_array(record.weights, hash);
  }
  std::vector<double> weights(record.weights.size());
  std::ranges::transform(record.weights, weights.begin(), with_one_nan);
  return hash_array(weights, hash);
}

/// Ids are hashes, so their first bits nearly sort them.
void Digest::sort() {
  const int bits = std::bit_width(runs_.size() / 8 + 1);
  const auto bucket_of = [bits](const Run& run) { return run.id.high >> (64 - bits); };
  std::size_t first = 0;
  for (const std::size_t end : sort_into_buckets(runs_, std::size_t{1} << bits, bucket_of)) {
    std::sort(runs_.data() + std::exchange(first, end), runs_.data() + end);
  }
}

std::string Digest::text() {
  sort();
  runs_.erase(std::unique(runs_.begin(), runs_.end()), runs_.end());
  return hash_text({reinterpret_cast<const char*>(runs_.data()), runs_.size() * sizeof(Run)});
}

}  // namespace trellis
