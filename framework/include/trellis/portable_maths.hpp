#pragma once

/// Scalar functions with the same bits on every platform, which the C library does not promise.
/// Use them for whatever enters a run's numbers outside vector code.
namespace trellis::portable {

double exp(double x);
double expm1(double x);
double log(double x);
double log1p(double x);
double erf(double x);
double sin(double x);
double cos(double x);
double tanh(double x);
/// For x >= 0.
double atan2(double y, double x);
double pow(double base, double exponent);

}  // namespace trellis::portable
