#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <trellis/interface/activation.hpp>
#include <trellis/interface/offers.hpp>
#include <trellis/random.hpp>

#include "check/checks.hpp"
#include "engine/flush_denormals.hpp"
#include "engine/method.hpp"

namespace trellis::check {
namespace {

/// One run in a pack of one lane. Its real parameters are not the defaults, since a default of 1
/// or 0 hides a forgotten factor or term.
template <class T>
class Probe {
 public:
  explicit Probe(const TestBench& bench) : Probe(bench, bench.variation()) {}
  Probe(const TestBench& bench, const Words& overrides)
      : trial_(bench.trial(overrides)),
        cell_(trial_->grid.cells - 1),
        method_(trial_->plan.method(cell_)) {
    const Settings settings = trial_->grid.settings(cell_);
    const std::uint64_t seed = trial_->grid.seeds[0];
    lane_ = {settings, seed, trial_->data.prepare<T>(settings, seed, method().model.takes_tokens)};
    const auto& schema = trial_->plan.cells()[cell_].dataset->schema;
    pack_ = {problem_of(settings, schema, method().sizes, bench.registry()), {&lane_, 1}, &host_};
    pack_.real_bytes = sizeof(T);
  }

  [[nodiscard]] const Method& method() const { return *method_; }
  /// As the model sees it.
  [[nodiscard]] const Pack<T>& pack() const { return pack_; }

 private:
  FlushDenormals flush_;
  std::unique_ptr<const Trial> trial_;
  std::size_t cell_;
  std::shared_ptr<const Method> method_;
  Host host_;
  Lane<T> lane_;
  Pack<T> pack_;
};

template <class T>
class ActivationProbe : Probe<T> {
 public:
  explicit ActivationProbe(const TestBench& bench)
      : Probe<T>(bench),
        activation_(static_cast<const ActivationPlugin&>(*bench.candidate().plugin->plugin)
                        .create(this->pack().under(bench.key()))) {}

  /// Its value; the derivative too goes to `slope()` if that is asked for.
  double value(double x, bool with_slope = false) {
    values_[0] = static_cast<T>(x);
    activation_->apply(values_.data(), with_slope ? slopes_.data() : nullptr, 1);
    return values_[0];
  }
  [[nodiscard]] double slope() const { return slopes_[0]; }

 private:
  std::unique_ptr<Activation<T>> activation_;
  Buffer<T> values_{padded(1)};
  Buffer<T> slopes_{padded(1)};
};

constexpr double step = 1e-6;

/// Collects claimed derivatives, and keeps the one that is furthest from its finite difference.
class Differences {
 public:
  /// `values` are the function's at x - step, x and x + step.
  void compare(double claimed, const std::array<double, 3>& values, std::string_view where) {
    const double left = (values[1] - values[0]) / step;
    const double right = (values[2] - values[1]) / step;
    const double central = (left + right) / 2;
    // Rounding grows with the value; at a kink, anything between the two sides is right.
    const double size = std::abs(central) + 1e-3 * (1 + std::abs(values[1]));
    const double excess = std::abs(claimed - central) - std::abs(right - left) / 2;
    const double error = std::isnan(excess) ? Range::unbounded : excess / size;
    ++count_;
    if (error > worst_) {
      worst_ = error;
      story_ =
          fmt::format("{} is {:.7g}, but finite differences give {:.7g}", where, claimed, central);
    }
  }

  [[nodiscard]] Finding finding() const {
    constexpr double tolerance = 1e-5;
    if (worst_ > tolerance) {
      return {Verdict::broken, story_};
    }
    return {Verdict::holds, fmt::format("{} {} finite differences", counted(count_, "derivative"),
                                        count_ == 1 ? "matches" : "match")};
  }

 private:
  std::size_t count_ = 0;
  double worst_ = 0;
  std::string story_;
};

/// `evaluate(values, derivatives)` gives `results` numbers, and their
/// derivatives as [result][padded(weights)]. It tries some weights of every tensor.
void compare_by_weights(double* weights, const ModelPlan& plan, std::size_t results,
                        std::string_view what,
                        const std::function<void(double*, double*)>& evaluate,
                        Differences& differences) {
  const std::size_t count = plan.weights;
  const std::size_t most_of_a_tensor = divide_up(200, plan.tensors.size());
  std::array<Buffer<double>, 3> values{Buffer<double>(results), Buffer<double>(results),
                                       Buffer<double>(results)};
  Buffer<double> claimed(results * padded(count));
  Buffer<double> unused(claimed.size());
  evaluate(values[1].data(), claimed.data());
  const auto try_weight = [&](std::size_t index, const std::string& where) {
    const double weight = weights[index];
    weights[index] = weight - step;
    evaluate(values[0].data(), unused.data());
    weights[index] = weight + step;
    evaluate(values[2].data(), unused.data());
    weights[index] = weight;
    for (std::size_t result = 0; result < results; ++result) {
      differences.compare(claimed[result * padded(count) + index],
                          {values[0][result], values[1][result], values[2][result]}, where);
    }
  };
  for (const WeightTensor& tensor : plan.tensors) {
    for (std::size_t at = 0; at < tensor.size; at += divide_up(tensor.size, most_of_a_tensor)) {
      try_weight(tensor.offset + at, fmt::format("the {} by a weight of {}", what, tensor.name));
    }
  }
}

bool has_gradient(const TestBench& bench) {
  return static_cast<const ActivationPlugin&>(*bench.candidate().plugin->plugin).has_gradient;
}

template <class T>
std::string first_nan(const TestBench& bench) {
  ActivationProbe<T> probe(bench);
  for (const double size : {0.0, 1e-30, 1e-8, 20.0, 100.0, 1e3, 1e6}) {
    for (const double x : {size, -size}) {
      const bool is_value =
          std::isnan(probe.value(x)) || std::isnan(probe.value(x, has_gradient(bench)));
      if (is_value || std::isnan(probe.slope())) {
        return fmt::format("in float{}, the {} at {} is NaN", 8 * sizeof(T),
                           is_value ? "value" : "slope", x);
      }
    }
  }
  return "";
}

Finding compare_derivatives(const Probe<double>& probe) {
  const ModelPlan& plan = probe.method().model;
  if (!offers(plan, Gradients<double>::offer_name)) {
    return {Verdict::skipped, "the model offers none"};
  }
  const auto model = probe.method().model_plugin->create(probe.pack());
  Buffer<double> weights(padded(plan.weights));
  Buffer<double> model_state(plan.state);
  model->start({weights.data(), model_state.data()});
  // Away from the start, where zero weights may hide whole terms.
  Random random(1, Stream::analysis);
  for (std::size_t index = 0; index < plan.weights; ++index) {
    weights[index] += random.uniform(0.01, 0.1);
  }
  const std::vector<double> first_state(model_state.begin(), model_state.end());

  Differences differences;
  // A step's own number fixes its dropout masks, so that every pass is of the same function.
  const Batch rows{.count = probe.pack().train_rows(), .step = 1};
  compare_by_weights(
      weights.data(), plan, 1, "loss's derivative",
      [&](double* loss, double* gradient) {
        model->find<Gradients<double>>()->gradient(weights.data(), rows, loss, gradient);
        std::ranges::copy(first_state, model_state.begin());  // a step may have changed it
      },
      differences);
  if (offers(plan, Jacobians<double>::offer_name)) {
    const Batch few{.count = std::min<std::size_t>(rows.count, 3)};
    compare_by_weights(
        weights.data(), plan, few.count * probe.pack().schema->outputs, "Jacobian",
        [&](double* residuals, double* jacobian) {
          model->find<Jacobians<double>>()->jacobian(weights.data(), few, residuals, jacobian);
        },
        differences);
  }
  return differences.finding();
}

}  // namespace

Finding check_slopes(const TestBench& bench) {
  if (!has_gradient(bench)) {
    return {Verdict::skipped, "it declares that it has no gradient"};
  }
  ActivationProbe<double> probe(bench);
  Random random(1, Stream::analysis);
  Differences differences;
  for (int point = 0; point < 1000; ++point) {
    const double x = random.uniform(-1, 1) * (point % 2 == 0 ? 2 : 20);
    const double y = probe.value(x, true);
    if (y != probe.value(x)) {
      return {Verdict::broken, fmt::format("at {:.7g} it is {} with its slope, and {} without", x,
                                           y, probe.value(x))};
    }
    differences.compare(probe.slope(), {probe.value(x - step), y, probe.value(x + step)},
                        fmt::format("the slope at {:.7g}", x));
  }
  return differences.finding();
}

Finding check_extreme_inputs(const TestBench& bench) {
  for (const std::string& fault : {first_nan<double>(bench), first_nan<float>(bench)}) {
    if (!fault.empty()) {
      return {Verdict::broken, fault};
    }
  }
  return {Verdict::holds, "no NaN at 0, or from 1e-30 to 1e6 in size"};
}

Finding check_gradient(const TestBench& bench) { return compare_derivatives(Probe<double>(bench)); }

Finding check_learned_parameters(const TestBench& bench) {
  const Settings settings = bench.trial()->grid.settings(0).under(plugin_scope(bench.key()));
  Words reals;
  for (const Parameter& parameter : bench.candidate().plugin->plugin->parameters) {
    if (parameter.type == Parameter::Type::real && settings.has(parameter.name)) {
      reals.push_back(parameter.name);
    }
  }
  if (reals.empty() || !has_gradient(bench)) {
    return {Verdict::skipped, "it has no real parameter that could be learned"};
  }
  Words overrides = bench.variation();
  overrides.push_back(settings.key("learn_each") + '=' + join_items(reals));
  return compare_derivatives(Probe<double>(bench, overrides));
}

}  // namespace trellis::check
