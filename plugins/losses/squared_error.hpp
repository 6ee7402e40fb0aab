#pragma once

#include <trellis/loss.hpp>

/// The squared error times Numerator / Denominator, with a `margin`.
template <int Numerator, int Denominator>
struct SquaredError {
  static constexpr double factor = static_cast<double>(Numerator) / Denominator;
  static constexpr trellis::Task task = trellis::Task::regression;
  static inline const std::tuple parameters{
      trellis::Real{"margin", 0, "Errors smaller than this count as zero", trellis::non_negative}};

  static double square_factor(const trellis::Settings& settings) {
    return settings.real("margin") == 0 ? factor : 0;
  }

  auto error(auto output, auto target, auto margin) const {
    const auto difference = output - target;
    return select(abs(difference) < margin, 0, difference);
  }
};
