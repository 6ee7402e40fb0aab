#pragma once

#include <trellis/arguments.hpp>

namespace trellis {

/// The value of a monitor's or a metric's argument that has none, and what they return where they
/// are not defined.
inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// The parameters that `Author` declares as a tuple, with real ones as plain numbers too.
template <class Author>
class PlainArguments {
  static auto read(const Settings& settings) {
    const auto value_of = [&]<class Declared>(const Declared& declared) {
      if constexpr (std::is_same_v<Declared, Real>) {
        return settings.real_or(declared.name, undefined);
      } else {
        return plain_argument(settings, declared);
      }
    };
    return std::apply([&](const auto&... each) { return std::make_tuple(value_of(each)...); },
                      declared_tuple<Author>());
  }
  using Tuple = decltype(read(Settings()));

  template <class Formula, class... Leading, class... Each>
  static auto result_of(const std::tuple<Each...>&)
      -> std::invoke_result_t<Formula, Leading..., const Each&...>;

 public:
  template <class Result, class Formula, class... Leading>
  static constexpr bool give = requires(Tuple values) {
    { result_of<Formula, Leading...>(values) } -> std::convertible_to<Result>;
  };

  explicit PlainArguments(const Settings& settings) : values_(read(settings)) {}

  /// `formula(leading..., parameters...)`
  TRELLIS_INLINE decltype(auto) call(auto&& formula, auto&&... leading) const {
    return std::apply(
        [&](const auto&... each) -> decltype(auto) { return formula(leading..., each...); },
        values_);
  }

 private:
  Tuple values_;
};

/// `Call` takes the `Leading` arguments and then one for each parameter that `Author` declares.
template <class Author, class Result, class Call, class... Leading>
concept PlainFormulaOf = PlainArguments<Author>::template give<Result, Call, Leading...>;

}  // namespace trellis
