#pragma once

#include <string>
#include <tuple>
#include <utility>

#include <trellis/interface/pack.hpp>
#include <trellis/maths.hpp>

namespace trellis {

/// The most registers that a formula is given at once.
inline constexpr std::size_t most_registers = 4;

/// A declared parameter as a formula receives it. Those of a pack's shape are plain values.
template <class T, class Declared>
struct Argument {
  Argument(const Pack<T>& pack, const Parameter& declared) {
    if constexpr (std::is_same_v<Declared, Flag>) {
      value = pack.settings.flag(declared.name);
    } else if constexpr (std::is_same_v<Declared, Integer>) {
      value = static_cast<std::int64_t>(pack.settings.real_or(declared.name, 0));
    } else if (pack.settings.has(declared.name)) {
      value = pack.settings.text(declared.name);
    }
  }
  template <class V>
  [[nodiscard]] const auto& at(std::size_t /*lane*/) const {
    return value;
  }

  std::conditional_t<
      std::is_same_v<Declared, Flag>, bool,
      std::conditional_t<std::is_same_v<Declared, Integer>, std::int64_t, std::string>>
      value;
};

/// A real one is a vector with each run's own value; NaN where it is not set.
template <class T>
struct Argument<T, Real> {
  Argument(const Pack<T>& pack, const Parameter& declared)
      : values(pack.per_lane(declared.name, elementary::not_a_number,
                             pack.width() + most_registers * vector_width<T>)) {}
  /// Past the last lane the values start again.
  template <class V>
  [[nodiscard]] V at(std::size_t lane) const {
    return V::load(values.data() + lane);
  }

  Buffer<T> values;
};

template <class Author>
const auto& declared_tuple() {
  static constexpr std::tuple<> none;
  if constexpr (requires { Author::parameters; }) {
    return Author::parameters;
  } else {
    return none;
  }
}

/// The parameters that `Author` declares as a tuple, ready to be passed in that order.
template <class T, class Author>
class Arguments {
 public:
  explicit Arguments(const Pack<T>& pack) : arguments_(bind(pack)) {}

  /// `formula(leading..., parameters...)` for the vector of lanes that starts at `lane`.
  template <class V, class Formula, class... Leading>
  TRELLIS_INLINE decltype(auto) call(Formula&& formula, std::size_t lane,
                                     Leading&&... leading) const {
    return std::apply(
        [&](const auto&... each) -> decltype(auto) {
          return formula(std::forward<Leading>(leading)..., each.template at<V>(lane)...);
        },
        arguments_);
  }

  /// The values of the real parameter `name`, or null.
  Buffer<T>* find(std::string_view name) {
    Buffer<T>* found = nullptr;
    const Parameters declared = parameters_of<Author>();
    auto next = declared.begin();
    const auto look = [&](auto& argument) {
      if constexpr (requires { argument.values; }) {
        found = next->name == name ? &argument.values : found;
      }
      ++next;
    };
    std::apply([&](auto&... each) { (look(each), ...); }, arguments_);
    return found;
  }

 private:
  static auto bind(const Pack<T>& pack) {
    return std::apply(
        [&]<class... Declared>(const Declared&... each) {
          return std::tuple<Argument<T, Declared>...>(Argument<T, Declared>(pack, each)...);
        },
        declared_tuple<Author>());
  }

  decltype(bind(std::declval<const Pack<T>&>())) arguments_;
};

}  // namespace trellis
