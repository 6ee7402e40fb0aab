// The radial bases φ as functions of s = r². Each has:
//   spread(σ)                  k, what it needs of the width
//   value(s, k, peak)          φ; the Gaussian's is divided by exp(peak)
//   slope(s, k, φ)             ∂φ/∂s
//   width_ratio(s, σ)          ∂φ/∂σ over ∂φ/∂s
#pragma once

#include <trellis/maths.hpp>
#include <trellis/parameter.hpp>

namespace trellis::rbf {

/// exp(-r² / 2σ²)
struct Gaussian {
  static auto spread(auto width) { return -0.5 / square(width); }
  static auto value(auto s, auto k, auto peak) { return exp(s * k - peak); }
  static auto slope(auto /*s*/, auto k, auto phi) { return phi * k; }
  static auto width_ratio(auto s, auto width) { return s * (-2 / width); }
};

/// r² ln r, which has no width
struct ThinPlate {
  static auto spread(auto width) { return width; }
  static auto value(auto s, auto /*k*/, auto /*peak*/) {
    return select(s == 0, 0, 0.5 * s * log(s));
  }
  static auto slope(auto s, auto /*k*/, auto phi) { return select(s == 0, 0, phi / s + 0.5); }
  static auto width_ratio(auto s, auto /*width*/) { return decltype(s)(0); }
};

/// √(r² + σ²)
struct Multiquadric {
  static auto spread(auto width) { return square(width); }
  static auto value(auto s, auto k, auto /*peak*/) { return sqrt(s + k); }
  static auto slope(auto /*s*/, auto /*k*/, auto phi) { return 0.5 / phi; }
  static auto width_ratio(auto /*s*/, auto width) { return 2 * width; }
};

/// 1 / √(r² + σ²)
struct InverseMultiquadric : Multiquadric {
  static auto value(auto s, auto k, auto /*peak*/) { return 1 / sqrt(s + k); }
  static auto slope(auto /*s*/, auto /*k*/, auto phi) { return -0.5 * phi * phi * phi; }
};

/// The one that the key `basis` names.
class Basis {
 public:
  static inline const Words names{"gaussian", "thin_plate", "multiquadric", "inverse_multiquadric"};

  explicit Basis(const std::string& name)
      : index_(std::ranges::find(names, name) - names.begin()) {}

  template <class Visit>
  void operator()(Visit visit) const {
    switch (index_) {
      case 0:
        return visit(Gaussian{});
      case 1:
        return visit(ThinPlate{});
      case 2:
        return visit(Multiquadric{});
      default:
        return visit(InverseMultiquadric{});
    }
  }

 private:
  std::ptrdiff_t index_;
};

}  // namespace trellis::rbf
