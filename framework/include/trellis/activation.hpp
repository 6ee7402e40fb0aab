#pragma once

#include <algorithm>

#include <trellis/activation_contract.hpp>
#include <trellis/interface/activation.hpp>
#include <trellis/maths.hpp>
#include <trellis/simd/compiled_formula.hpp>
#include <trellis/simd/funnel.hpp>

namespace trellis {

/// Applies `Author`'s `operator()(x, parameters...)`. The derivative comes from dual numbers, or
/// from `derivative(x, y, parameters...)` if the author has a cheaper one; `derivative(y)` also
/// spares storing it. A second `operator()(x)`, with the same bits, serves packs whose parameters
/// all have their defaults; `derivative(y)` then belongs to that one.
template <class Author, class T>
class FormulaActivation final : public Activation<T>, public FunnelKernels<T> {
 public:
  explicit FormulaActivation(const Pack<T>& pack)
      : width_(pack.width()), arguments_(pack), has_defaults_(has_defaults(pack)) {}

  void apply(T* values, T* slopes, std::size_t elements) override {
    dispatch(slopes != nullptr, [&](auto with_slopes, auto with_parameters) {
      apply_to_all<with_slopes, with_parameters>(values, slopes, elements * width_);
    });
  }

  [[nodiscard]] std::size_t lone_samples() const override { return LoneSamples::size; }

  [[nodiscard]] bool passes_through(std::size_t samples) const override {
    return width_ >= Vectors::size || samples >= funnel_samples;
  }

  void pass_through(const Funnel<T>& funnel, T* outputs) override {
    dispatch(funnel.slopes != nullptr, [&](auto with_slopes, auto with_parameters) {
      using enum Across;
      if (width_ == 1) {
        apply_in_funnel<columns, LoneSamples, 1, with_slopes, with_parameters>(funnel, outputs);
      } else if (width_ >= Vectors::size) {
        apply_in_funnel<lanes, Vectors, 1, with_slopes, with_parameters>(funnel, outputs);
      } else {
        apply_in_funnel<lanes, V, funnel_samples, with_slopes, with_parameters>(funnel, outputs);
      }
    });
  }

  [[nodiscard]] bool passes_back() const override {
    return has_defaults_ ? uses_slope_of_value<false> : uses_slope_of_value<true>;
  }

  void pass_back(const Funnel<T>& funnel, const T* deltas,
                 const FunnelGradient<T>& gradient) override {
    if constexpr (has_slope_of_value) {
      width_ == 1 ? funnel_backward<Across::columns, SlopeOfValue>(funnel, deltas, gradient, 1)
                  : funnel_backward<Across::lanes, SlopeOfValue>(funnel, deltas, gradient, width_);
    }
  }

 private:
  using V = Vec<T>;
  using Vectors = Vec<T, funnel_vectors>;
  using LoneSamples = Vec<T, 2>;
  using Wide = Vec<T, most_registers>;
  static constexpr bool has_shortcut =
      std::tuple_size_v<std::remove_cvref_t<decltype(declared_tuple<Author>())>> > 0 &&
      std::is_invocable_v<const Author&, V>;

  static constexpr bool has_slope_of_value =
      requires(const Author author, V y) { author.derivative(y); };

  template <bool WithParameters>
  static constexpr bool uses_slope_of_value =
      has_slope_of_value && !(has_shortcut && WithParameters);

  struct SlopeOfValue {
    auto operator()(const auto& y) const { return Author{}.derivative(y); }
  };

  static bool has_defaults(const Pack<T>& pack) {
    if constexpr (has_shortcut) {
      return std::ranges::all_of(parameters_of<Author>(), [&](const Parameter& parameter) {
        return std::ranges::all_of(pack.lanes,
                                   [&, key = pack.settings.key(parameter.name)](auto& lane) {
                                     return lane.settings.is(key, parameter.fallback.value_or(""));
                                   });
      });
    }
    return false;
  }

  /// Calls `kernel` with whether it needs slopes and parameters, as constants.
  template <class Kernel>
  void dispatch(bool with_slopes, Kernel kernel) const {
    const auto call = [&](auto with_parameters) {
      with_slopes ? kernel(std::true_type{}, with_parameters)
                  : kernel(std::false_type{}, with_parameters);
    };
    has_defaults_ ? call(std::bool_constant<!has_shortcut>{}) : call(std::true_type{});
  }

  /// Calls `use(parameters...)` for the lanes from `lane` on.
  template <class Lanes, bool WithParameters, class Use>
  void with_arguments(std::size_t lane, Use use) const {
    if constexpr (WithParameters) {
      arguments_.template call<Lanes>(use, lane);
    } else {
      use();
    }
  }

  template <bool WithSlopes, class X, class Keep>
  static X evaluate(const X& x, Keep keep, const auto&... parameters) {
    const Author author;
    if constexpr (!WithSlopes) {
      return author(x, parameters...);
    } else if constexpr (uses_slope_of_value<(sizeof...(parameters) > 0)>) {
      const X y = author(x, parameters...);
      keep(y, X(author.derivative(y)));
      return y;
    } else if constexpr (requires { author.derivative(x, x, parameters...); }) {
      const X y = author(x, parameters...);
      keep(y, X(author.derivative(x, y, parameters...)));
      return y;
    } else {
      const Dual<X> y = author(Dual<X>(x, 1), parameters...);
      keep(y.value, y.slope);
      return y.value;
    }
  }

  template <bool WithSlopes, bool WithParameters>
  [[gnu::noinline]] TRELLIS_KERNEL void apply_to_all(T* __restrict values, T* __restrict slopes,
                                                     std::size_t count) const {
    const std::size_t last_lane = width_ - 1;  // a mask, as widths are powers of two
    std::size_t at = 0;
    const auto apply_next = [&]<class X>(std::type_identity<X>) {
      with_arguments<X, WithParameters>(at & last_lane, [&](const auto&... parameters) {
        const auto keep = [&](const X&, const X& slope) { slope.store(slopes + at); };
        evaluate<WithSlopes>(X::load(values + at), keep, parameters...).store(values + at);
      });
    };
    for (; at + Wide::size - V::size < count; at += Wide::size) {
      apply_next(std::type_identity<Wide>{});
    }
    for (; at < count; at += V::size) {
      apply_next(std::type_identity<V>{});
    }
  }

  template <Across Way, class Lanes, std::size_t Samples, bool WithSlopes, bool WithParameters>
  [[gnu::noinline]] TRELLIS_KERNEL void apply_in_funnel(const Funnel<T>& given, T* outputs) const {
    const Funnel<T> funnel = given;  // a copy, which no store can change
    const std::size_t width = Way == Across::lanes ? width_ : Lanes::size;
    for (std::size_t lane = 0; lane < width; lane += Lanes::size) {
      with_arguments<Lanes, WithParameters>(lane, [&](const auto&... parameters) {
        funnel_forward<Way, Lanes, Samples, !uses_slope_of_value<WithParameters>>(
            funnel, width, lane, outputs, [&]<class X>(const X& x, auto keep) {
              return evaluate<WithSlopes>(x, keep, widened<X>(parameters)...);
            });
      });
    }
  }

  template <class X, class Given>
  static decltype(auto) widened(const Given& given) {
    if constexpr (std::is_same_v<Given, V>) {
      return X(given);
    } else {
      return given;
    }
  }

  std::size_t width_;
  Arguments<T, Author> arguments_;
  bool has_defaults_;
};

template <class Author, class Tuple = std::remove_cvref_t<decltype(declared_tuple<Author>())>>
class OfRealParameters;

/// `Author`'s formula as one of x and its real parameters, so that they can have gradients too.
template <class Author, class... Declared>
class OfRealParameters<Author, std::tuple<Declared...>> {
 public:
  static constexpr std::size_t count = (std::size_t{std::is_same_v<Declared, Real>} + ... + 0);

  explicit OfRealParameters(const Settings& settings)
      : plain_(std::apply(
            [&](const auto&... each) { return Plain(plain_argument(settings, each)...); },
            declared_tuple<Author>())) {}

  template <class X>
  X operator()(const X& x, const auto&... reals) const {
    X y = with_arguments([&](const auto&... each) -> X { return Author{}(x, each...); }, reals...);
    if constexpr (requires { x.varies; }) {
      if (x.varies) {
        with_arguments([&](const auto&... each) { take_own_slope(x.value, y, each...); },
                       reals.value...);
      }
    }
    return y;
  }

 private:
  using Plain = std::tuple<decltype(plain_argument(Settings(), std::declval<Declared>()))...>;
  static constexpr std::array<bool, sizeof...(Declared)> is_real{std::is_same_v<Declared, Real>...};

  auto with_arguments(auto use, const auto&... reals) const {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      return use(argument<Index>(std::array{reals...})...);
    }(std::index_sequence_for<Declared...>{});
  }

  /// The author's `derivative` may differ from the formula's on purpose, as a surrogate gradient
  /// does. Where they differ only by rounding the formula's stays, as one from y may cancel.
  template <class V>
  static void take_own_slope(const V& x, Partial<V>& y, const auto&... parameters) {
    const auto take = [&](const V& own) {
      constexpr double rounding = 256 * std::numeric_limits<typename V::Scalar>::epsilon();
      y.slope = select(abs(own - y.slope) <= rounding * (1 + abs(own)), y.slope, own);
    };
    const Author author;
    if constexpr (!std::is_invocable_v<const Author&, V> && requires { author.derivative(x); }) {
      take(author.derivative(y.value));
    } else if constexpr (requires { author.derivative(x, x, parameters...); }) {
      take(author.derivative(x, y.value, parameters...));
    }
  }

  template <std::size_t Index>
  [[nodiscard]] const auto& argument(const auto& reals) const {
    if constexpr (is_real[Index]) {
      return std::get<std::count(is_real.begin(), is_real.begin() + Index, true)>(reals);
    } else {
      return std::get<Index>(plain_);
    }
  }

  Plain plain_;
};

template <class Author>
struct ActivationOf {
  using Learned = OfRealParameters<Author>;
  template <class T>
  using Made = FormulaActivation<Author, T>;

  struct Type final : PluginFactory<ActivationPlugin, Activation, Made> {
    Type() {
      this->template declare<Author>(Learned::count > 0 ? learning_parameters() : Parameters{});
      this->has_gradient = !requires { requires !Author::has_gradient; };
      this->is_identity = requires { requires Author::is_identity; };
    }

    [[nodiscard]] std::shared_ptr<const MapFormula> map_formula(
        const Settings& settings) const override {
      if constexpr (Learned::count > 0) {
        return std::make_shared<CompiledFormula<Learned, 1 + Learned::count>>(Learned(settings));
      } else {
        return nullptr;
      }
    }

    [[nodiscard, gnu::cold]] Term trace(const Settings& settings, const Term& x) const override {
      const auto argument = [&]<class Declared>(const Declared& declared) {
        if constexpr (std::is_same_v<Declared, Real>) {
          return Symbol(settings.real_or(declared.name, elementary::not_a_number));
        } else {
          return plain_argument(settings, declared);
        }
      };
      const auto call = [&](const auto&... each) { return traced(Author{}, Symbol(x), each...); };
      return std::apply([&](const auto&... declared) { return call(argument(declared)...); },
                        declared_tuple<Author>());
    }
  };
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_ACTIVATION(Author, name) \
  TRELLIS_PLUGIN(                        \
      ::trellis::ActivationContract<Author>::Export<::trellis::ActivationOf<Author>::Type>, name)
// NOLINTEND(bugprone-macro-parentheses)
