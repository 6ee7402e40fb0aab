#include <trellis/portable_maths.hpp>

#include "sdk/portable_number.hpp"
#include "sdk/wide_loops.hpp"

namespace trellis::portable {
namespace {

/// Where the CPU has wide vectors it also has fused multiply-adds, which are slow as library calls.
template <auto formula>
double evaluate(auto... operands) {
  return with_wide_vectors([=] { return formula(Number(operands)...).value; });
}

}  // namespace

double exp(double x) { return evaluate<elementary::exp<Number>>(x); }
double log(double x) { return evaluate<elementary::log<Number>>(x); }
double expm1(double x) { return evaluate<elementary::expm1<Number>>(x); }
double log1p(double x) { return evaluate<elementary::log1p<Number>>(x); }
double erf(double x) { return evaluate<elementary::erf<Number>>(x); }
double atan2(double y, double x) { return evaluate<elementary::atan2<Number>>(y, x); }
double sin(double x) { return evaluate<elementary::shifted_sine<0, Number>>(x); }
double cos(double x) { return evaluate<elementary::shifted_sine<1, Number>>(x); }
double tanh(double x) { return evaluate<elementary::tanh<Number>>(x); }
double pow(double base, double exponent) {
  return evaluate<elementary::pow<Number>>(base, exponent);
}

}  // namespace trellis::portable
