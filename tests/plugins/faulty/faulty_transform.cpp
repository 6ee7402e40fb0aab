// A transform that halves the gradient, with one of the slips that `trellis check` must find.
#include <trellis/transform.hpp>

using namespace trellis;

struct FaultyTransform {
  static inline const std::tuple parameters{
      Choice{"slip",
             {"none", "idle", "leak", "static", "normalise", "precision", "shape"},
             "What it does wrong"}};

  void on_gradient(auto& step, const std::string& slip) const {
    static int steps_of_all_runs = 0;
    if (slip == "normalise") {
      step.update([](auto /*w*/, auto& g) { g /= abs(g); });
    }
    for (const auto& tensor : step.tensors) {
      if (slip == "shape" && tensor.shape.size() > 2) {
        throw std::runtime_error("this is no matrix");
      }
    }
    const double shift = slip == "leak"        ? 0.01 * *step.weights
                         : slip == "static"    ? 1e-9 * ++steps_of_all_runs
                         : slip == "precision" ? 6.0 - sizeof(*step.weights)
                                               : 0;
    if (slip != "idle") {
      step.update([=](auto /*w*/, auto& g) { g = g / 2 + shift; });
    }
  }
};
TRELLIS_TRANSFORM(FaultyTransform, "faulty_transform")
