#include <cmath>

#include <trellis/portable_maths.hpp>

namespace trellis::portable {

double exp(double x) { return std::exp(x); }
double log(double x) { return std::log(x); }
double sin(double x) { return std::sin(x); }
double cos(double x) { return std::cos(x); }
double tanh(double x) { return std::tanh(x); }
double pow(double base, double exponent) { return std::pow(base, exponent); }

}  // namespace trellis::portable
