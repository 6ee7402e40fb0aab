#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/plugin.hpp>

namespace trellis {

/// Of one list, with every `repeat` written out.
inline constexpr std::size_t most_calls = 10'000;
inline constexpr std::size_t longest_call_list = 1'000'000;
/// Of parentheses.
inline constexpr std::size_t deepest_nesting = 32;

struct ParsedCall;
using ParsedCalls = std::vector<ParsedCall>;

struct CallArgument {
  const Parameter* parameter = nullptr;
  /// As a key of its type would hold it.
  std::string value;
  /// As it stands in the canonical call; empty if it has its default.
  std::string spelling;
  /// The list of a `Calls` parameter, or the one call of a `PluginName` parameter.
  ParsedCalls calls;
};

struct ParsedCall {
  Kind kind{};
  std::string name;
  const Plugin* plugin = nullptr;
  /// Every argument that has a value, in the declared order.
  std::vector<CallArgument> arguments;
  std::string text;
};

/// What the text of calls does not say about itself.
struct CallSource {
  /// The parts of the text that `${...}` gave. Whole-number arguments in them are rounded.
  std::span<const std::string_view> computed;
  /// What to put in the place of a path.
  std::function<std::string(std::string_view)> path;
};

/// Throws an InputError, without a key, that names the call and the argument.
ParsedCalls parse_calls(std::string_view text, const Parameter& declared, const Catalog& catalog,
                        const CallSource& source = {});
/// The value of the key `name`. It does not count as read, since a grid tells cells apart by their
/// `pattern_of` anyway.
ParsedCalls parse_calls(const Settings& settings, std::string_view name, const Parameter& declared,
                        const Catalog& catalog, const CallSource& source = {});

/// The one spelling of these calls.
std::string canonical_text(const ParsedCalls& calls);

/// A text that is equal for lists that differ only in real-valued arguments.
std::string shape_of(const ParsedCalls& calls);
/// Like `shape_of`, but it also tells which real-valued arguments have their defaults, and which
/// `check_rounding` would refuse.
std::string pattern_of(const ParsedCalls& calls);

/// Visits every call, also those that are arguments.
void for_each_call(const ParsedCalls& calls, const std::function<void(const ParsedCall&)>& visit);

/// Refuses an argument that `precision` would round out of its range.
void check_rounding(const ParsedCalls& calls, const std::string& key, std::string_view precision);

/// If `error` refuses a call of the list `key`, or an argument of one, it is reworded as a refusal
/// of `key` that names them.
InputError with_call_named(const InputError& error, const std::string& key,
                           const ParsedCalls& calls);

}  // namespace trellis
