#pragma once

#include <initializer_list>
#include <vector>

// Numbers are rounded to keep the page small. The JSON library writes null for what is not finite.
namespace trellis::analysis {

double to_digits(double value, int digits);
std::vector<double> all_to_digits(std::vector<double> values, int digits);

/// At least `least` significant digits, and enough to leave three of the smallest difference
/// between neighbours in `values`.
int digits_apart(std::initializer_list<double> values, int least);

}  // namespace trellis::analysis
