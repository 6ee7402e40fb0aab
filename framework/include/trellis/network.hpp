#pragma once

#include <trellis/interface/model.hpp>
#include <trellis/layer.hpp>

namespace trellis {

/// A model that is a formula of tensors. Its gradient, its Jacobian and its packs are derived.
class TRELLIS_SHARED NetworkPlugin : public ModelPlugin, public Forward {
 public:
  [[nodiscard]] ModelPlan plan(const Problem& problem) const override;
  [[nodiscard]] std::unique_ptr<Model<float>> create(const Pack<float>& pack) const override;
  [[nodiscard]] std::unique_ptr<Model<double>> create(const Pack<double>& pack) const override;
  [[nodiscard]] bool takes_start() const override { return true; }

 protected:
  /// Those of every supervised model, and `init`.
  static Parameters shared_parameters();
};

template <class Author>
struct NetworkOf final : ForwardOf<NetworkPlugin, Author> {
  NetworkOf() : ForwardOf<NetworkPlugin, Author>(NetworkPlugin::shared_parameters()) {}
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
/// Exports a model that is written as a layer is.
#define TRELLIS_NETWORK(Author, name) \
  TRELLIS_PLUGIN(::trellis::LayerContract<Author>::Export<::trellis::NetworkOf<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
