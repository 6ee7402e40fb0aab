#pragma once

#include <concepts>

#include <trellis/arguments.hpp>
#include <trellis/interface/layer.hpp>
#include <trellis/simd/compiled_formula.hpp>

namespace trellis {

template <class>
using MappedNumber = Vec<double>;
template <class Function, class... Tensors>
concept MapsNumbers = std::is_invocable_r_v<Vec<double>, const Function&, MappedNumber<Tensors>...>;

/// `function` of each element of the `arguments`, which broadcast as in PyTorch. It is a formula:
/// its parameters are `auto`, and its derivatives are worked out from it.
template <class Function, class... Tensors>
Tensor map(Function function, const Tensors&... arguments) {
  constexpr bool are_tensors = sizeof...(Tensors) > 0 && (std::same_as<Tensors, Tensor> && ...);
  static_assert(are_tensors,
                "`map` takes a formula and then tensors; let the formula capture plain numbers");
  static_assert(MapsNumbers<Function, Tensors...>,
                "the formula of a `map` has one `auto` parameter for each tensor, and returns a "
                "number");
  if constexpr (are_tensors && MapsNumbers<Function, Tensors...>) {
    using Compiled = CompiledFormula<Function, sizeof...(Tensors)>;
    return map_formula(std::make_shared<Compiled>(std::move(function)), {arguments...});
  } else {
    return {};
  }
}

/// A declared parameter as a layer receives it: a real one as a tensor with each run's own value.
template <class Declared>
auto layer_argument(LayerBuilder& layer, const Declared& declared) {
  if constexpr (std::is_same_v<Declared, Real>) {
    return layer.argument(declared.name);
  } else if constexpr (std::is_same_v<Declared, Calls>) {
    return layer.calls(declared);
  } else {
    return plain_argument(layer.settings(), declared);
  }
}

/// An author who declares plain `Parameters` reads them from `layer.settings()`.
template <class Author>
const auto& passed_parameters() {
  return declared_tuple<
      std::conditional_t<requires { Author::parameters.size(); }, void, Author>>();
}

template <class Author, class Declared = std::remove_cvref_t<decltype(passed_parameters<Author>())>>
inline constexpr bool takes_layer_arguments = false;
template <class Author, class... Declared>
inline constexpr bool takes_layer_arguments<Author, std::tuple<Declared...>> =
    requires(const Author author, LayerBuilder& layer, Tensor x, const Declared&... declared) {
      { author(layer, x, layer_argument(layer, declared)...) } -> std::convertible_to<Tensor>;
    };

/// The author of a layer, or of a whole network.
template <class Author>
concept LayerFormula = takes_layer_arguments<Author>;

template <class Author>
struct LayerContract : PluginContract<Author, LayerFormula<Author>> {
  static_assert(LayerFormula<Author>,
                "a layer or a network needs a public `Tensor operator()(LayerBuilder& layer, "
                "Tensor x, ...) const` "
                "with one more argument for each entry of the tuple `parameters`, where a `Real` "
                "comes as a `Tensor`");
};

/// Implements `Interface` with `Author`'s `operator()(layer, x, parameters...)`.
template <class Interface, class Author>
class ForwardOf : public Interface {
 public:
  explicit ForwardOf(const Parameters& shared = {}) { this->template declare<Author>(shared); }

  Tensor forward(LayerBuilder& layer, const Tensor& x) const override {
    const auto bind = [&](const auto&... each) {
      return std::tuple{layer_argument(layer, each)...};
    };
    return std::apply([&](const auto&... arguments) { return Author{}(layer, x, arguments...); },
                      std::apply(bind, passed_parameters<Author>()));
  }
};

template <class Author>
using LayerOf = ForwardOf<LayerPlugin, Author>;

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_LAYER(Author, name) \
  TRELLIS_PLUGIN(::trellis::LayerContract<Author>::Export<::trellis::LayerOf<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
