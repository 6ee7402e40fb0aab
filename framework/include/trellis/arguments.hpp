#pragma once

#include <string>
#include <tuple>
#include <utility>

#include <trellis/contract.hpp>
#include <trellis/interface/pack.hpp>
#include <trellis/maths.hpp>

namespace trellis {

/// The most registers that a formula is given at once.
inline constexpr std::size_t most_registers = 4;

/// The value of a parameter that is the same in all the runs of a pack.
template <class Declared>
auto plain_argument(const Settings& settings, const Declared& declared) {
  if constexpr (std::is_same_v<Declared, Integer>) {
    return static_cast<std::int64_t>(settings.real_or(declared.name, 0));
  } else if constexpr (std::is_same_v<Declared, Flag>) {
    return settings.flag(declared.name);
  } else {
    return settings.has(declared.name) ? settings.text(declared.name) : std::string();
  }
}

/// A declared parameter's value in a pack. A real one has each run's own, or NaN where it is not
/// set; past the last lane they start again.
template <class T, class Declared>
auto argument_of(const Pack<T>& pack, const Declared& declared) {
  if constexpr (std::is_same_v<Declared, Real>) {
    return pack.per_lane(declared.name, elementary::not_a_number,
                         pack.width() + most_registers * vector_width<T>);
  } else {
    return plain_argument(pack.settings, declared);
  }
}

/// That value as a formula receives it, for the vector of lanes that starts at `lane`.
template <class V, class T>
V received(const Buffer<T>& values, std::size_t lane) {
  return V::load(values.data() + lane);
}
template <class V>
const auto& received(const auto& value, std::size_t /*lane*/) {
  return value;
}

template <class Author>
const auto& declared_tuple() {
  static constexpr std::tuple<> none;
  if constexpr (DeclaresStatically<Author> && requires { Author::parameters; }) {
    return Author::parameters;
  } else {
    return none;
  }
}

template <class T, class Author,
          class Tuple = std::remove_cvref_t<decltype(declared_tuple<Author>())>>
class Arguments;

/// The parameters that `Author` declares as a tuple, ready to be passed in that order.
template <class T, class Author, class... Declared>
class Arguments<T, Author, std::tuple<Declared...>> {
  template <class Each>
  using Value = decltype(argument_of(std::declval<Pack<T>>(), std::declval<Each>()));

 public:
  template <class Result, class Formula, class... Leading>
  static constexpr bool suit =
      std::is_invocable_r_v<Result, Formula, Leading...,
                            decltype(received<Vec<T>>(std::declval<Value<Declared>>(), 0))...>;

  explicit Arguments(const Pack<T>& pack)
      : values_(std::apply([&](auto&... each) { return Values(argument_of(pack, each)...); },
                           declared_tuple<Author>())) {}

  /// `formula(leading..., parameters...)` for the vector of lanes that starts at `lane`.
  template <class V, class Formula, class... Leading>
  TRELLIS_INLINE decltype(auto) call(Formula&& formula, std::size_t lane,
                                     Leading&&... leading) const {
    return std::apply(
        [&](const auto&... each) -> decltype(auto) {
          return formula(std::forward<Leading>(leading)..., received<V>(each, lane)...);
        },
        values_);
  }

  /// The values of the real parameter `name`, or null.
  Buffer<T>* find(std::string_view name) {
    Buffer<T>* found = nullptr;
    const Parameters declared = parameters_of<Author>();
    auto next = declared.begin();
    const auto look = [&]<class Each>(Each& value) {
      if constexpr (std::is_same_v<Each, Buffer<T>>) {
        found = next->name == name ? &value : found;
      }
      ++next;
    };
    std::apply([&](auto&... each) { (look(each), ...); }, values_);
    return found;
  }

 private:
  using Values = std::tuple<Value<Declared>...>;
  Values values_;
};

/// `Call` takes the `Leading` arguments and then one for each parameter that `Author` declares.
template <class Author, class Result, class Call, class... Leading>
concept FormulaOf = Arguments<double, Author>::template suit<Result, Call, Leading...>;
template <class Author, class Result, class Hook, class... Leading>
concept AbsentOrFormula = Hook::is_absent || FormulaOf<Author, Result, Hook, Leading...>;

/// An author's struct is made anew for each call, so a formula must not change its members.
template <class Author>
using Unchanging = std::conditional_t<std::is_empty_v<Author>, Author, const Author>;

}  // namespace trellis
