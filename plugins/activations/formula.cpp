// An activation written in the experiment file. Each operation runs over a whole chunk of dual
// numbers before the next starts, so that interpreting costs little beside the arithmetic.
#include <trellis/interface/activation.hpp>

#include "formula_learned.hpp"
#include "formula_operations.hpp"
#include "formula_program.hpp"

using namespace trellis;

template <class T>
class InterpretedActivation final : public Activation<T> {
 public:
  explicit InterpretedActivation(const Pack<T>& pack)
      : width_(pack.width()), program_(pack.settings), numbers_(program_.steps.size() * 2 * chunk) {
    std::fill_n(place(0) + chunk, chunk, 1);
    for (std::size_t index = 1; index < program_.steps.size(); ++index) {
      const formula::Step& step = program_.steps[index];
      if (index < formula::variable_names.size()) {
        std::ranges::copy(pack.per_lane(formula::variable_names[index], 0, chunk), place(index));
      } else if (step.operation.empty()) {
        std::fill_n(place(index), chunk, static_cast<T>(step.number));
      } else if (const Call call = call_of(step, place(index)); step.varies) {
        calls_.push_back(call);
      } else {
        call.kernel(call.operands, call.to, chunk);
        std::fill_n(call.to + chunk, chunk, 0);
      }
    }
  }

  void apply(T* values, T* slopes, std::size_t elements) override {
    const std::size_t total = elements * width_;
    const T* const result = place(program_.result);
    for (std::size_t first = 0; first < total; first += chunk) {
      const std::size_t count = std::min(chunk, total - first);
      std::copy_n(values + first, count, place(0));
      for (const Call& call : calls_) {
        call.kernel(call.operands, call.to, count);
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
  using Operands = std::array<const T*, 3>;

  struct Call {
    void (*kernel)(Operands operands, T* to, std::size_t count);
    Operands operands;
    T* to;
  };

  /// A multiple of every pack's width, so that a place in a chunk always holds the same lane.
  static constexpr std::size_t chunk = 2 * most_lanes;

  /// A step's values, followed by its slopes.
  T* place(std::size_t step) { return numbers_.data() + step * 2 * chunk; }

  template <class Function>
  TRELLIS_KERNEL static void map(Operands operands, T* __restrict to, std::size_t count) {
    for (std::size_t at = 0; at < count; at += V::size) {
      const auto load = [&](const T* from) {
        return D(V::load(from + at), V::load(from + chunk + at));
      };
      const D y = Function{}(load(operands[0]), load(operands[1]), load(operands[2]));
      y.value.store(to + at);
      y.slope.store(to + chunk + at);
    }
  }

  Call call_of(const formula::Step& step, T* to) {
    Call call{
        nullptr, {place(step.operands[0]), place(step.operands[1]), place(step.operands[2])}, to};
    formula::with_operation(step.operation,
                            [&]<class Function>(Function) { call.kernel = map<Function>; });
    return call;
  }

  std::size_t width_;
  formula::Program program_;
  Buffer<T> numbers_;
  /// The steps that depend on x.
  std::vector<Call> calls_;
};

struct FormulaPlugin final : PluginFactory<ActivationPlugin, Activation, InterpretedActivation> {
  FormulaPlugin() {
    help = "A formula that you write; it is differentiated automatically";
    parameters = {
        Text{"expression", no_default, "A formula of x, such as `x * tanh(softplus(a * x))`"}
            .required()};
    for (const std::string_view name : std::span(formula::variable_names).subspan(1)) {
      parameters.push_back(
          Real{std::string(name), 1, "A number that the formula may use, and the grid may vary"});
    }
    parameters = combine(parameters, learning_parameters());
  }

  void check(const Settings& settings) const override { formula::Program{settings}; }

  [[nodiscard]] std::shared_ptr<const MapFormula> map_formula(
      const Settings& settings) const override {
    return std::make_shared<formula::Learned>(settings);
  }

  [[nodiscard]] Term trace(const Settings& settings, const Term& x) const override {
    std::array<Term, formula::variable_names.size()> variables{x};
    for (std::size_t index = 1; index < variables.size(); ++index) {
      variables[index].number = settings.real_or(formula::variable_names[index], 0);
    }
    return formula::Learned(settings).trace(variables.data());
  }
};
TRELLIS_PLUGIN(FormulaPlugin, "formula")
