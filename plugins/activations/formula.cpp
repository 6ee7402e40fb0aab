// An activation written in the experiment file. Each operation runs over a whole chunk of dual
// numbers before the next starts, so that interpreting costs little beside the arithmetic.
#include <trellis/interface/activation.hpp>
#include <trellis/maths.hpp>

#include "formula_program.hpp"

using namespace trellis;

template <class T>
class InterpretedActivation final : public Activation<T> {
 public:
  explicit InterpretedActivation(const Pack<T>& pack)
      : width_(pack.width()), program_(pack.settings), numbers_(program_.nodes.size() * 2 * chunk) {
    std::fill_n(place(0) + chunk, chunk, 1);
    for (std::size_t index = 0; index < program_.nodes.size(); ++index) {
      const formula::Node& node = program_.nodes[index];
      if (node.operation == formula::Operation::number) {
        std::fill_n(place(index), chunk, static_cast<T>(node.value));
      } else if (node.operation == formula::Operation::parameter) {
        const char* name = formula::variable_names[static_cast<std::size_t>(node.value)];
        std::ranges::copy(pack.per_lane(name, 0, chunk), place(index));
      } else if (!node.varies) {
        run(index, chunk);
        std::fill_n(place(index) + chunk, chunk, 0);
      } else if (index > 0) {
        varying_.push_back(index);
      }
    }
  }

  void apply(T* values, T* slopes, std::size_t elements) override {
    const std::size_t total = elements * width_;
    const T* const result = place(program_.result);
    for (std::size_t first = 0; first < total; first += chunk) {
      const std::size_t count = std::min(chunk, total - first);
      std::copy_n(values + first, count, place(0));
      for (const std::size_t index : varying_) {
        run(index, count);
      }
      for (std::size_t at = 0; at < count; at += V::size) {
        const V x = V::load(place(0) + at);  // a comparison must not hide a divergence
        select(is_nan(x), x, V::load(result + at)).store(values + first + at);
      }
      if (slopes != nullptr) {
        std::copy_n(result + chunk, count, slopes + first);
      }
    }
  }

 private:
  using V = Vec<T>;
  using D = Dual<V>;

  /// A multiple of every pack's width, so that a place in a chunk always holds the same lane.
  static constexpr std::size_t chunk = 2 * most_lanes;

  /// A node's values, followed by its slopes.
  T* place(std::size_t node) { return numbers_.data() + node * 2 * chunk; }

  template <class Function>
  [[gnu::noinline]] TRELLIS_KERNEL static void map(Function function,
                                                   std::array<const T*, 3> operands,
                                                   T* __restrict to, std::size_t count) {
    for (std::size_t at = 0; at < count; at += V::size) {
      const auto load = [&](const T* from) {
        return D(V::load(from + at), V::load(from + chunk + at));
      };
      const D y = function(load(operands[0]), load(operands[1]), load(operands[2]));
      y.value.store(to + at);
      y.slope.store(to + chunk + at);
    }
  }

  void run(std::size_t index, std::size_t count) {
    const formula::Node& node = program_.nodes[index];
    const std::array<const T*, 3> operands{place(node.operands[0]), place(node.operands[1]),
                                           place(node.operands[2])};
#define TRELLIS_CASE(name, result)                                 \
  case formula::Operation::name:                                   \
    return map([](const D& p, [[maybe_unused]] const D& q,         \
                  [[maybe_unused]] const D& r) { return result; }, \
               operands, place(index), count)
    switch (node.operation) {
      TRELLIS_CASE(abs, abs(p));
      TRELLIS_CASE(cos, cos(p));
      TRELLIS_CASE(erf, erf(p));
      TRELLIS_CASE(exp, exp(p));
      TRELLIS_CASE(expm1, expm1(p));
      TRELLIS_CASE(floor, floor(p));
      TRELLIS_CASE(log, log(p));
      TRELLIS_CASE(log1p, log1p(p));
      TRELLIS_CASE(sigmoid, sigmoid(p));
      TRELLIS_CASE(sign, sign(p));
      TRELLIS_CASE(sin, sin(p));
      TRELLIS_CASE(softplus, softplus(p));
      TRELLIS_CASE(sqrt, sqrt(p));
      TRELLIS_CASE(tanh, tanh(p));
      TRELLIS_CASE(max, max(p, q));
      TRELLIS_CASE(min, min(p, q));
      TRELLIS_CASE(pow, pow(p, q));
      TRELLIS_CASE(negate, -p);
      TRELLIS_CASE(add, p + q);
      TRELLIS_CASE(subtract, p - q);
      TRELLIS_CASE(multiply, p * q);
      TRELLIS_CASE(divide, p / q);
      TRELLIS_CASE(constant_power, pow(p, q.value));
      TRELLIS_CASE(power_of_constant, pow(p.value, q));
      TRELLIS_CASE(less, select(p < q, 1, 0));
      TRELLIS_CASE(at_most, select(p <= q, 1, 0));
      TRELLIS_CASE(equal, select(p == q, 1, 0));
      TRELLIS_CASE(unequal, select(p != q, 1, 0));
      TRELLIS_CASE(both, select(p != 0 && q != 0, 1, 0));
      TRELLIS_CASE(either, select(p != 0 || q != 0, 1, 0));
      TRELLIS_CASE(choose, select(p != 0, q, r));
      default:
        return;
    }
#undef TRELLIS_CASE
  }

  std::size_t width_;
  formula::Program program_;
  Buffer<T> numbers_;
  std::vector<std::size_t> varying_;
};

struct FormulaPlugin final : PluginFactory<ActivationPlugin, Activation, InterpretedActivation> {
  FormulaPlugin() {
    help = "The formula that you write, with its derivative worked out for you";
    parameters = {
        Text{"expression", no_default, "A formula of x, such as `x * tanh(softplus(a * x))`"}
            .required()};
    for (const char* name : std::span(formula::variable_names).subspan(1)) {
      parameters.push_back(
          Real{name, 1, "A number that the formula may use, and the grid may vary"});
    }
  }

  void check(const Settings& settings) const override { formula::Program{settings}; }
};
TRELLIS_PLUGIN(FormulaPlugin, "formula")
