#pragma once

#include <cmath>
#include <span>

#include <trellis/contract.hpp>
#include <trellis/random.hpp>

namespace trellis {

/// One layer to start. `matrix` is [output][input]; `bias` is empty if the layer has none.
struct LayerStart {
  const Settings& settings;
  Random& random;
  std::span<double> matrix;
  std::span<double> bias;
  std::size_t inputs;
  std::size_t outputs;
  bool is_last;

  void uniform(std::span<double> weights, double limit) const {
    random.uniform(weights, -limit, limit);
  }
  void normal(std::span<double> weights, double deviation) const {
    random.normal(weights);
    for (double& weight : weights) {
      weight *= deviation;
    }
  }
};

class InitialiserPlugin : public Plugin {
 public:
  static constexpr Kind kind = Kind::initialiser;

  /// Throws an InputError if it cannot start a model of that many weights.
  virtual void check(const Settings& /*settings*/, std::size_t /*weights*/) const {}
  /// Sets the `layers`, which are zero; or all of `weights`, in stored order, among which they lie.
  /// Both precisions start from these numbers.
  virtual void fill(const Settings& settings, std::span<const LayerStart> layers,
                    std::span<double> weights) const = 0;
};

template <class Author>
concept InitialiserFormula = std::invocable<Author, LayerStart>;

template <class Author>
struct InitialiserContract : PluginContract<Author, InitialiserFormula<Author>> {
  static_assert(InitialiserFormula<Author>,
                "an initialiser needs a public `void operator()(const LayerStart& layer) const`, "
                "and reads its parameters from `layer.settings`");
};

template <class Author>
class LayerInitialiser final : public InitialiserPlugin {
 public:
  LayerInitialiser() { declare<Author>(); }

  void fill(const Settings& /*settings*/, std::span<const LayerStart> layers,
            std::span<double> /*weights*/) const override {
    for (const LayerStart& layer : layers) {
      Author{}(LayerStart(layer));
    }
  }
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_INITIALISER(Author, name) \
  TRELLIS_PLUGIN(                         \
      ::trellis::InitialiserContract<Author>::Export<::trellis::LayerInitialiser<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
