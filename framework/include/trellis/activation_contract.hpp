#pragma once

#include <trellis/arguments.hpp>

namespace trellis {

TRELLIS_HOOK(DerivativeHook, derivative);

template <class Author, class X = Vec<double>>
concept Activates = FormulaOf<Author, X, const Author, X>;
template <class Author, class X = Vec<double>>
concept Differentiates = std::is_invocable_r_v<X, DerivativeHook<const Author>, X> ||
                         AbsentOrFormula<Author, X, DerivativeHook<const Author>, X, X>;
template <class Author>
concept ActivationFormula = Activates<Author> && Differentiates<Author>;

template <class Author>
struct ActivationContract : PluginContract<Author, ActivationFormula<Author>> {
  static_assert(Activates<Author>,
                "an activation needs a public `auto operator()(auto x, ...) const` that takes one "
                "more argument for each entry of the tuple `parameters`, and returns a number");
  static_assert(!Activates<Author> || Differentiates<Author>,
                "`derivative` must be const and take (auto y), or (auto x, auto y) and one more "
                "argument for each entry of `parameters`");
};

}  // namespace trellis
