#include "report/digits.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace trellis::analysis {

double to_digits(double value, int digits) {
  std::array<char, 32> text;
  const auto end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, digits - 1);
  std::from_chars(text.begin(), end.ptr, value);
  return value;
}

std::vector<double> all_to_digits(std::vector<double> values, int digits) {
  std::ranges::transform(values, values.begin(), [=](double it) { return to_digits(it, digits); });
  return values;
}

int digits_apart(std::initializer_list<double> values, int least) {
  constexpr int most = 17;
  int digits = least;
  for (const double* at = values.begin(); at + 1 < values.end(); ++at) {
    const double size = std::max(std::abs(at[0]), std::abs(at[1]));
    if (const double gap = std::abs(at[1] - at[0]); gap > 0 && std::isfinite(gap)) {
      digits = std::max(digits, 3 + static_cast<int>(std::ceil(std::log10(size / gap))));
    }
  }
  return std::min(digits, most);
}

}  // namespace trellis::analysis
