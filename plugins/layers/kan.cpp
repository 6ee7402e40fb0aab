// KAN (Liu et al. 2024) on a fixed grid: y_j = Σ_i w_ji silu(x_i) + Σ_ik c_jik B_k(x_i), where the
// B_k are B-splines. The paper's factor on each spline is left to its coefficients.
#include <trellis/layer.hpp>

using namespace trellis;

struct Kan {
  static constexpr auto help = "A Kolmogorov-Arnold layer: a learned spline on every edge";
  static inline const std::tuple parameters{
      Integer{"units", no_default, "The number of outputs; by default as many as the dataset has",
              at_least_one},
      Integer{"grid", 5, "The number of grid intervals", {.low = 1, .high = 1e4}},
      Integer{"order", 3, "The degree of the splines", {.low = 1, .high = 9}},
      Real{"range", 1, "The grid spans -range to range", positive}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t units, std::int64_t grid,
                    std::int64_t order, Tensor range) const {
    units = units != 0 ? units : layer.outputs();
    const std::int64_t inputs = x.size(-1);
    const Tensor base = layer.matrix("base_weight", {units, inputs}, Init::fan_in(inputs));
    const Tensor spline = layer.matrix("spline_weight", {units, inputs, grid + order},
                                       Init::normal(0.1 / std::sqrt(inputs)));

    // Cox and de Boor's recursion on even knots. `past` is how many intervals x lies past each.
    Shape column = x.shape;
    column.push_back(1);
    const Tensor place =
        map([=](auto at, auto end) { return (at / end + 1) * (grid / 2.0) + order; },
            reshape(x, column), range);
    const Tensor past =
        map([](auto at, auto knot) { return at - knot; }, place, layer.arange(grid + 2 * order));
    Tensor basis = detach(map([](auto u) { return select(u >= 0 && u < 1, 1, 0); }, past));
    for (std::int64_t degree = 1; degree <= order; ++degree) {
      const std::int64_t count = basis.size(-1) - 1;
      basis = map(
          [=, share = 1.0 / degree](auto u, auto left, auto right) {
            return (u * left + (degree + 1 - u) * right) * share;
          },
          slice(past, -1, 0, count), slice(basis, -1, 0, count), slice(basis, -1, 1, count));
    }
    const Tensor smooth = linear(map([](auto at) { return at * sigmoid(at); }, x), base);
    return map([](auto a, auto b) { return a + b; }, smooth, linear(basis, spline));
  }
};
TRELLIS_LAYER(Kan, "kan")
