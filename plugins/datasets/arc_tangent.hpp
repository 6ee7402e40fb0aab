#pragma once

#include <cmath>

namespace trellis {

/// The angle of the point (x, y) for x >= 0, from arithmetic alone, so that every platform gives
/// the same bits: the angle is halved until its Taylor series is short.
inline double arc_tangent(double y, double x) {
  constexpr int halvings = 3;
  for (int done = 0; done < halvings; ++done) {
    x += std::sqrt(x * x + y * y);
  }
  const double slope = y / x;
  double sum = 0;
  for (int power = 23; power > 0; power -= 2) {
    sum = 1.0 / power - slope * slope * sum;
  }
  return (1U << halvings) * slope * sum;
}

}  // namespace trellis
