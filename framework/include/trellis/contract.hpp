#pragma once

#include <concepts>
#include <type_traits>

#include <trellis/plugin.hpp>

/// Each kind of plugin has a concept, and a `PluginContract` that says in one sentence which part
/// of it an author's type misses. This is what they share.
namespace trellis {

template <class Author>
concept DeclaresStatically = !requires {
  requires std::is_member_pointer_v<decltype(&Author::parameters)>;
} && !requires { requires std::is_member_pointer_v<decltype(&Author::help)>; };

template <class Author, bool Holds>
struct PluginContract {
  static_assert(DeclaresStatically<Author>,
                "`help` and `parameters` must be static, as in `static inline const std::tuple "
                "parameters{...}`");

  struct Refused : Plugin {
    static constexpr Kind kind{};
  };
  /// What a macro exports. Leaving a faulty type out spares its author the errors that follow.
  template <class Implementation>
  using Export = std::conditional_t<DeclaresStatically<Author> && Holds, Implementation, Refused>;
};

/// An optional function is absent, or can be called so. A wrong one is never ignored.
template <class Hook, class... Given>
concept AbsentOrTakes = Hook::is_absent || std::invocable<Hook, Given...>;

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
/// Defines `Hook<Author>`, which calls the author's optional function `name`. Whatever that takes,
/// its name makes the one in `Both` ambiguous; only a `final` struct can hide it.
#define TRELLIS_HOOK(Hook, name)                                                              \
  template <class Author>                                                                     \
  struct Hook {                                                                               \
    struct Name {                                                                             \
      int name;                                                                               \
    };                                                                                        \
    struct Both : Name, std::conditional_t<std::is_final_v<Author>, std::tuple<>, Author> {}; \
    static constexpr bool is_absent = requires { &Both::name; };                              \
    template <class Called = Author, class... Given>                                          \
    auto operator()(Given&&... given) const                                                   \
        -> decltype(Called{}.name(std::forward<Given>(given)...)) {                           \
      return Called{}.name(std::forward<Given>(given)...);                                    \
    }                                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)
