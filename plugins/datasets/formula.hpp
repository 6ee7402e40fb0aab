#pragma once

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/expression.hpp>
#include <trellis/large_arrays.hpp>

#include "formula_columns.hpp"

namespace trellis {

/// The key `formula` as a function of x, y, z or of x1, x2 ...
class Formula {
 public:
  explicit Formula(const Settings& settings)
      : settings_(settings), expression_(settings, "formula") {
    const std::vector<std::string>& used = expression_.names();
    const bool is_numbered = !used.empty() && used[0].size() > 1;
    for (const std::string& name : used) {
      places_.push_back(place_of(name));
      if ((name.size() > 1) != is_numbered) {
        throw settings.error("formula", "use either x, y and z, or x1, x2 ...");
      }
    }
    // All variables up to the last that is used: `x1 + x3` has three.
    const std::size_t last = used.empty() ? 0 : std::ranges::max(places_);
    for (std::size_t place = 0; place <= last; ++place) {
      variables_.push_back(is_numbered ? numbered(place) : std::string{letters[place]});
    }
    values_.resize(used.size());
  }

  [[nodiscard]] const std::vector<std::string>& variables() const { return variables_; }

  double operator()(const double* point) {
    std::ranges::transform(places_, values_.begin(), [&](std::size_t at) { return point[at]; });
    const double value = expression_(values_);
    if (!std::isfinite(value)) {
      throw no_value_at(point);
    }
    return value;
  }

  /// The same for many points, each `width` after the one before.
  void evaluate(const double* points, std::size_t width, std::span<double> results) {
    FormulaColumns columns(expression_);
    for (std::size_t first = 0; first < results.size(); first += FormulaColumns::height) {
      const std::size_t count = std::min(FormulaColumns::height, results.size() - first);
      for (std::size_t name = 0; name < places_.size(); ++name) {
        double* const column = columns.of(name);
        for (std::size_t row = 0; row < count; ++row) {
          column[row] = points[(first + row) * width + places_[name]];
        }
      }
      std::copy_n(columns.evaluate(count), count, &results[first]);
    }
    if (!are_all_finite(results)) {
      const auto bad = std::ranges::find_if_not(results, [](double y) { return std::isfinite(y); });
      throw no_value_at(points + (bad - results.begin()) * width);
    }
  }

 private:
  static constexpr std::string_view letters = "xyz";
  static constexpr std::size_t most_variables = 10'000;

  static std::string numbered(std::size_t place) { return fmt::format("x{}", place + 1); }

  [[nodiscard]] InputError no_value_at(const double* point) const {
    return settings_.error(
        "formula", fmt::format("it has no finite value at {} = {}", fmt::join(variables_, ", "),
                               fmt::join(point, point + variables_.size(), ", ")));
  }

  [[nodiscard]] std::size_t place_of(const std::string& name) const {
    if (name.size() == 1 && letters.find(name) != letters.npos) {
      return letters.find(name);
    }
    const double number =
        std::clamp<double>(parse_number(name.substr(1)).value_or(1), 1, most_variables);
    const auto place = static_cast<std::size_t>(number) - 1;
    if (name != numbered(place)) {
      throw settings_.error("formula", fmt::format("'{}' is unknown; the variables are x, y and z, "
                                                   "or x1, x2 ..., and a product needs its `*`",
                                                   name));
    }
    return place;
  }

  Settings settings_;
  Expression expression_;
  std::vector<std::string> variables_;
  /// Per name of the expression, its place in a point, and its value there.
  std::vector<std::size_t> places_;
  std::vector<double> values_;
};

}  // namespace trellis
