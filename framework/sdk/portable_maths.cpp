#include <trellis/portable_maths.hpp>

#include "sdk/portable_number.hpp"

namespace trellis::portable {

double exp(double x) { return elementary::exp(Number(x)).value; }
[[gnu::flatten]] double log(double x) { return elementary::log(Number(x)).value; }
double expm1(double x) { return elementary::expm1(Number(x)).value; }
double log1p(double x) { return elementary::log1p(Number(x)).value; }
double erf(double x) { return elementary::erf(Number(x)).value; }
double atan2(double y, double x) { return elementary::atan2(Number(y), Number(x)).value; }
double sin(double x) { return elementary::shifted_sine<0>(Number(x)).value; }
double cos(double x) { return elementary::shifted_sine<1>(Number(x)).value; }
double tanh(double x) { return elementary::tanh(Number(x)).value; }
double pow(double base, double exponent) {
  return elementary::pow(Number(base), Number(exponent)).value;
}

}  // namespace trellis::portable
