#include <algorithm>
#include <cmath>

#include <Random123/philox.h>

#include <trellis/portable_maths.hpp>
#include <trellis/random.hpp>

namespace trellis {
namespace {

std::uint32_t low_half(std::uint64_t value) { return static_cast<std::uint32_t>(value); }
std::uint32_t high_half(std::uint64_t value) { return static_cast<std::uint32_t>(value >> 32U); }

/// A point of the square around the unit circle, for Marsaglia's polar method.
class Point {
 public:
  Point() = default;
  explicit Point(Random& random) : x_(random.uniform(-1, 1)) {
    const double y = random.uniform(-1, 1);
    square_ = x_ * x_ + y * y;
  }

  [[nodiscard]] bool is_inside() const { return square_ > 0 && square_ < 1; }
  [[nodiscard]] double normal() const {
    return x_ * std::sqrt(-2 * portable::log(square_) / square_);
  }

 private:
  double x_;
  double square_;
};

}  // namespace

void Random::refill() {
  const r123::Philox4x32::ctr_type counter{
      {counter_++, low_half(position_), high_half(position_), static_cast<std::uint32_t>(stream_)}};
  const auto drawn = r123::Philox4x32{}(counter, {{low_half(seed_), high_half(seed_)}});
  used_ = block_.size() - drawn.size();
  std::copy(drawn.begin(), drawn.end(), block_.begin() + used_);
}

[[gnu::flatten]] double Random::normal() {
  for (;;) {
    if (const Point point(*this); point.is_inside()) {
      return point.normal();
    }
  }
}

// Stage by stage, so that the CPU can work on several numbers at once.
[[gnu::flatten]] void Random::normal(std::span<double> values) {
  std::array<Point, 64> points;
  while (!values.empty()) {
    const std::span drawn = std::span(points).first(std::min(points.size(), values.size()));
    std::ranges::generate(drawn, [&] { return Point(*this); });
    std::size_t inside = 0;
    for (const Point point : drawn) {
      drawn[inside] = point;
      inside += point.is_inside() ? 1 : 0;
    }
    std::ranges::transform(drawn.first(inside), values.begin(), &Point::normal);
    values = values.subspan(inside);
  }
}

// Fisher and Yates, inside out. Drawing comes first, so that no move has to wait for it.
void Random::permute(std::span<std::uint32_t> order) {
  for (std::uint32_t index = 0; index < order.size(); ++index) {
    order[index] = below(index + 1);
  }
  for (std::uint32_t index = 0; index < order.size(); ++index) {
    const std::uint32_t other = order[index];
    order[index] = order[other];
    order[other] = index;
  }
}

}  // namespace trellis
