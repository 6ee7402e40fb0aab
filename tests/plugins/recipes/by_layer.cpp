// Gradient descent, one layer or one tensor at a time; or, wrongly, of the matrices alone.
#include <trellis/rule.hpp>

struct ByLayer {
  static inline const std::tuple parameters{
      trellis::Choice{"parts", {"layers", "tensors", "matrices"}, "What it goes through"},
      trellis::Real{"lr", 0.01, "Learning rate"}.required().when(
          "parts", {"layers", "tensors", "matrices"})};

  void operator()(auto& step, const std::string& parts, auto lr) const {
    const auto descend = [=](auto& w, auto g) { w = fma(-lr, g, w); };
    if (parts == "tensors") {
      for (const auto& tensor : step.tensors) {
        step.update({tensor.offset, tensor.size}, descend);
      }
      return;
    }
    for (const auto& layer : step.layers) {
      const std::size_t end = parts == "layers" ? layer.end() : layer.bias_offset();
      step.update({layer.offset, end - layer.offset}, descend);
    }
  }
};
TRELLIS_RULE(ByLayer, "by_layer")
