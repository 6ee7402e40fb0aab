#pragma once

#include <array>
#include <span>
#include <vector>

#include <trellis/interface/term.hpp>

namespace trellis {

/// The steps that formulas have taken on its arguments, in order.
class Trace {
 public:
  struct Step {
    Primitive primitive{};
    std::array<Term, 3> operands;
  };

  /// Its first steps are the arguments.
  explicit Trace(std::size_t arguments) : steps_(arguments) {}
  // Its terms point to it.
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  [[nodiscard]] Term argument(std::size_t index) { return {this, index}; }
  Term note(const Step& step);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  /// For each step, whether one of `results` depends on it.
  [[nodiscard]] std::vector<bool> needed_by(std::span<const Term> results) const;
  /// An opaque step gives NaN.
  [[nodiscard]] std::vector<double> evaluate(std::span<const Term> results,
                                             std::vector<double> arguments) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace trellis
