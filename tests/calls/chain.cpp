// y = g (W x + b), where g is the product of the list's gains, and all weights start at 1.
#include <trellis/calls.hpp>
#include <trellis/dense.hpp>
#include <trellis/model.hpp>

#include "declarations.hpp"

using namespace trellis;

template <class T>
class Chain final : public SupervisedModel<T> {
 public:
  static inline const Parameters parameters{
      testing_calls::list_of_calls(),
      Calls{"probes", {Kind::layer}, "none", "A list that is no axis"}.as_one_list(),
      Flag{"strict", false, "Whether it refuses a gain above 100"}};

  static ModelPlan plan(const Problem& problem) {
    const CallList list = read_calls(problem.settings, parameters[0], *problem.catalog);
    for_each_gain(list.calls, list.settings, [&](const Settings& gain) {
      if (problem.settings.flag("strict") && gain.real("factor") > 100) {
        throw gain.error("factor", "it is too large");
      }
    });
    ModelPlan plan = supervised_plan(problem);
    plan.layers = {layer_of(problem)};
    plan.weights = plan.layers[0].end();
    plan.offers.push_back({std::string(Gradients<T>::offer_name)});
    plan.lanes = 16;
    return plan;
  }

  explicit Chain(const Pack<T>& pack)
      : SupervisedModel<T>(pack, block),
        dense_(layer_of(pack), pack),
        results_(block * pack.schema->outputs * pack.width()),
        gains_(pack.width(), 1) {
    for (std::size_t lane = 0; lane < pack.width(); ++lane) {
      const CallList list = read_calls(pack.settings_of(lane), parameters[0], *pack.catalog);
      for_each_gain(list.calls, list.settings, [&](const Settings& gain) {
        gains_[lane] *= static_cast<T>(gain.real("factor"));
      });
    }
  }

  void start(const State<T>& state) override {
    std::fill_n(state.weights, layer_of(this->pack_).end() * this->width_, 1);
  }

 private:
  static constexpr std::size_t block = 8;

  static Layer layer_of(const Problem& problem) {
    return {0, problem.schema->inputs, problem.schema->outputs, true};
  }

  static void for_each_gain(const std::vector<Call>& calls, const Settings& settings,
                            const std::function<void(const Settings&)>& visit) {
    for (const Call& call : calls) {
      if (call.name == "gain") {
        visit(settings.under("calls." + std::to_string(call.position)));
      }
      for_each_gain(call.inner, settings, visit);
    }
  }

  T* amplified(T* values, std::size_t samples) const {
    for (std::size_t at = 0; at < samples * this->outputs_ * this->width_; ++at) {
      values[at] *= gains_[at % this->width_];
    }
    return values;
  }

  T* forward(const T* weights, const T* inputs, std::size_t samples,
             bool /*for_backward*/) override {
    dense_.forward(weights, inputs, samples, results_.data());
    return amplified(results_.data(), samples);
  }

  void backward(const T* /*weights*/, const T* inputs, T* deltas, std::size_t samples, bool adds,
                T* gradient) override {
    dense_.gradient(inputs, amplified(deltas, samples), samples, adds, gradient);
  }

  Dense<T> dense_;
  Buffer<T> results_;
  std::vector<T> gains_;
};
TRELLIS_MODEL(Chain, "chain")
