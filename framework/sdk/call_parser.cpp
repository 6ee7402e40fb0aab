#include "sdk/call_parser.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include <boost/container/small_vector.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/text_file.hpp>

#include "sdk/call_syntax.hpp"
#include "sdk/parsed_value.hpp"

namespace trellis {
namespace {

/// Gives written calls their plugins, and their arguments the types that those declare.
class CallBinder {
 public:
  CallBinder(const Parameter& list, const Catalog& catalog, const CallSource& source)
      : list_(list), catalog_(catalog), source_(source) {}

  void append_calls(std::string_view text, ParsedCalls& calls) {
    const std::vector<WrittenCall> list = split_calls(text);
    if (calls.empty()) {
      calls.reserve(list.size());
    }
    for (const WrittenCall& written : list) {
      if (written.name == "repeat") {
        append_repeats(written, calls);
      } else if (written.name != "none") {
        calls.push_back(bind(written, list_.call_kinds, list_.call_arguments));
        count(1, 0);
      } else if (!written.arguments.empty()) {
        throw refusal(written, "`none` takes no arguments");
      }
    }
  }

 private:
  using Type = Parameter::Type;
  using Texts = boost::container::small_vector<std::string_view, 1>;

  /// A parameter of a call, and what was written for it.
  struct Place {  // NOLINT(bugprone-exception-escape): moving `given` allocates nothing
    const Parameter* parameter = nullptr;
    Texts given;
  };
  using Places = boost::container::small_vector<Place, 12>;

  static InputError refusal(const WrittenCall& call, std::string_view message) {
    return InputError(fmt::format("in {}: {}", shown(call.text), message));
  }

  void count(std::size_t calls, std::size_t characters) {
    calls_ += calls;
    characters_ += characters;
    if (calls_ > most_calls || characters_ > longest_call_list) {
      throw InputError(fmt::format(
          "a list holds at most {} calls and {} characters, with every `repeat` written out",
          most_calls, longest_call_list));
    }
  }

  void append_repeats(const WrittenCall& written, ParsedCalls& calls) {
    static const Parameter times = Integer{"N", no_default, "", {.low = 0, .high = most_calls}};
    if (written.arguments.size() < 2 ||
        std::ranges::any_of(written.arguments, [](auto& each) { return !each.name.empty(); })) {
      throw refusal(written, "write repeat(N, CALLS), as in repeat(3, dense(16) relu)");
    }
    const auto copies = std::stoul(scalar(written, times, written.arguments[0].value));
    const std::size_t calls_before = calls_;
    const std::size_t characters_before = characters_;
    ParsedCalls once;
    for (const WrittenArgument& argument : std::span(written.arguments).subspan(1)) {
      append_calls(argument.value, once);
    }
    const std::size_t more = std::max<std::size_t>(copies, 1) - 1;
    count(more * (calls_ - calls_before), more * (characters_ - characters_before));
    for (std::size_t copy = 0; copy < copies && !once.empty(); ++copy) {
      calls.insert(calls.end(), once.begin(), once.end());
    }
  }

  ParsedCall call_named(const WrittenCall& written, std::span<const Kind> kinds) const {
    for (const Kind kind : kinds) {
      if (catalog_.contains(kind, written.name)) {
        return {kind, written.name, &catalog_.find(kind, written.name)};
      }
    }
    Words known;
    Words kind_names;
    for (const Kind kind : kinds) {
      std::ranges::move(catalog_.names(kind), std::back_inserter(known));
      kind_names.emplace_back(kind_name(kind));
    }
    const std::string listed = joined(known);
    known.insert(known.end(), {"repeat", "none"});
    throw InputError(fmt::format("there is no {} {} (--plugin-path loads your own; known: {}){}",
                                 fmt::join(kind_names, " or "), shown(written.name), listed,
                                 parse_number(written.name)
                                     ? "; arguments go in parentheses after their call's name"
                                     : did_you_mean(written.name, known)));
  }

  /// Matches the written arguments to the plugin's parameters, and then to the `shared` ones.
  static Places places_of(const WrittenCall& written, const Parameters& own,
                          const Parameters& shared) {
    Places places;
    const auto named = [&](std::string_view name) {
      return std::ranges::find_if(places, [&](auto& each) { return each.parameter->name == name; });
    };
    const auto add = [&](const Parameter& parameter) {
      if (!names_section(parameter.name) && named(parameter.name) == places.end()) {
        places.push_back({&parameter});
      }
    };
    const auto names_of = [&](std::size_t count) {
      Words names;
      for (const Place& place : std::span(places.data(), count)) {
        names.push_back(place.parameter->name);
      }
      return names;
    };
    std::ranges::for_each(own, add);
    const std::size_t positional = places.size();
    std::ranges::for_each(shared, add);

    std::size_t next = 0;
    bool has_named = false;
    for (const auto& [name, value] : written.arguments) {
      if (!name.empty()) {
        const auto place = named(name);
        if (place == places.end()) {
          const Words known = names_of(places.size());
          throw refusal(written,
                        fmt::format("there is no argument {} ({} takes {}){}", shown(name),
                                    written.name, joined(known), did_you_mean(name, known)));
        }
        if (!place->given.empty()) {
          throw refusal(written, fmt::format("`{}` is given twice", name));
        }
        place->given.push_back(value);
        has_named = true;
      } else if (has_named) {
        throw refusal(written, fmt::format("{} needs a name, as it follows a named argument; a "
                                           "named list is written in parentheses",
                                           shown(value)));
      } else if (next == positional) {
        throw refusal(written,
                      fmt::format("{} is one argument too many (by position, {} takes {})",
                                  shown(value), written.name, joined(names_of(positional))));
      } else {
        places[next].given.push_back(value);
        const Type type = places[next].parameter->type;
        const bool takes_the_rest =
            type == Type::numbers || (type == Type::calls && next + 1 == positional);
        next += takes_the_rest ? 0 : 1;
      }
    }
    return places;
  }

  static std::string joined(const Words& names) {
    return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
  }

  ParsedCall bind(const WrittenCall& written, std::span<const Kind> kinds,
                  const Parameters& shared) {
    // Parentheses are counted before, but a default may call its own plugin.
    if (++depth_ > 2 * deepest_nesting) {
      throw refusal(written, "its default arguments call it again");
    }
    ParsedCall call = call_named(written, kinds);
    const Places places = places_of(written, call.plugin->parameters, shared);
    call.arguments.reserve(places.size());
    for (const auto& [parameter, given] : places) {
      if (!applies(*parameter, call)) {
        if (!given.empty()) {
          throw refusal(written, fmt::format("`{}` applies only where `{}` is {}", parameter->name,
                                             parameter->condition_key,
                                             fmt::join(parameter->condition_words, " or ")));
        }
      } else if (!given.empty()) {
        CallArgument& argument = call.arguments.emplace_back(read(written, *parameter, given));
        if (parameter->fallback && is_default(written, argument)) {
          argument.spelling.clear();
        }
      } else if (parameter->fallback) {
        call.arguments.push_back(default_of(written, *parameter));
      } else if (parameter->is_required) {
        throw refusal(written,
                      fmt::format("`{}` is needed ({})", parameter->name, parameter->help));
      }
    }
    spell(call);
    --depth_;
    return call;
  }

  static bool applies(const Parameter& parameter, const ParsedCall& call) {
    return parameter.condition_key.empty() ||
           std::ranges::any_of(call.arguments, [&](const CallArgument& sibling) {
             return sibling.parameter->name == parameter.condition_key &&
                    std::ranges::count(parameter.condition_words, sibling.value) > 0;
           });
  }

  static bool holds_calls(const Parameter& parameter) {
    return parameter.type == Type::plugin || parameter.type == Type::calls;
  }

  CallArgument default_of(const WrittenCall& written, const Parameter& parameter) {
    CallArgument argument = holds_calls(parameter) ? read(written, parameter, {*parameter.fallback})
                                                   : CallArgument{&parameter, *parameter.fallback};
    argument.spelling.clear();
    return argument;
  }

  bool is_default(const WrittenCall& written, const CallArgument& argument) const {
    const Parameter& parameter = *argument.parameter;
    if (!holds_calls(parameter)) {
      return argument.value == *parameter.fallback;
    }
    CallBinder uncounted = *this;
    uncounted.calls_ = uncounted.characters_ = 0;
    return argument.spelling == uncounted.read(written, parameter, {*parameter.fallback}).spelling;
  }

  /// The first argument, and those after it that have no default, stand by position.
  void spell(ParsedCall& call) {
    call.text = call.name;
    const Parameters& own = call.plugin->parameters;
    std::size_t next = 0;
    std::size_t counted_before = 0;
    for (const auto& [parameter, value, spelling, calls] : call.arguments) {
      if (spelling.empty()) {
        continue;
      }
      call.text += call.text.size() == call.name.size() ? "(" : ", ";
      const bool is_positional =
          next < own.size() && parameter == &own[next] && (next == 0 || !parameter->fallback);
      const bool is_list = parameter->type == Type::numbers;
      next = is_positional && !is_list ? next + 1 : own.size();
      const bool is_wrapped = !is_positional && is_list && spelling.find(',') != std::string::npos;
      call.text += is_positional ? "" : parameter->name + '=';
      call.text += is_wrapped ? '(' + spelling + ')' : spelling;
      counted_before += calls.empty() ? 0 : spelling.size();
    }
    call.text += call.text.size() == call.name.size() ? "" : ")";
    count(0, call.text.size() + 1 - counted_before);
  }

  CallArgument read(const WrittenCall& written, const Parameter& parameter, const Texts& given) {
    CallArgument argument{&parameter};
    if (auto word = word_of(parameter, unquoted(given[0])); word && given.size() == 1) {
      argument.value = std::move(*word);
      argument.spelling = quoted_if_needed(argument.value);
      return argument;
    }
    switch (parameter.type) {
      case Type::calls:
        for (const std::string_view text : given) {
          append_calls(text, argument.calls);
        }
        argument.spelling = canonical_text(argument.calls);
        break;
      case Type::plugin: {
        const auto calls = split_calls(unquoted(given[0]));
        if (calls.size() != 1) {
          throw refusal(
              written, fmt::format("`{}` takes one {}", parameter.name, kind_name(parameter.kind)));
        }
        const ParsedCall& call =
            argument.calls.emplace_back(bind(calls[0], {&parameter.kind, 1}, {}));
        argument.value = call.name;
        argument.spelling = call.text;
        break;
      }
      case Type::numbers:
      case Type::names:
      case Type::paths:
        read_items(written, given, argument);
        break;
      default:
        argument.value = scalar(written, parameter, given[0]);
        argument.spelling = quoted_if_needed(argument.value);
    }
    return argument;
  }

  void read_items(const WrittenCall& written, const Texts& given, CallArgument& argument) const {
    const Parameter& parameter = *argument.parameter;
    Words items;
    for (const std::string_view text : given) {
      for (const std::string_view item : split_list(text)) {
        items.push_back(scalar(written, parameter, item));
        argument.spelling += items.size() == 1 ? "" : parameter.type == Type::numbers ? ", " : " ";
        argument.spelling += quoted_if_needed(items.back());
      }
    }
    if (items.empty()) {
      throw refusal(written, fmt::format("`{}` is an empty list", parameter.name));
    }
    argument.value = join_items(items);
  }

  /// A value, or an item of a list.
  std::string scalar(const WrittenCall& written, const Parameter& parameter,
                     std::string_view text) const {
    std::string bare = without_quotes(text);
    if (takes_whole_numbers(parameter) && is_computed(text)) {
      bare = with_numbers_rounded(bare);
    }
    ParsedValue value = parse_value(parameter, bare);
    if (!value.problem.empty()) {
      throw refusal(written,
                    fmt::format("{} = {}: {}", parameter.name, abridged(bare), value.problem));
    }
    const bool is_path = parameter.type == Type::path || parameter.type == Type::paths;
    return is_path && source_.path ? source_.path(value.text) : std::move(value.text);
  }

  [[nodiscard]] bool is_computed(std::string_view text) const {
    constexpr std::less<> before;
    const auto part = std::ranges::partition_point(source_.computed, [&](std::string_view each) {
      return !before(text.data(), each.data() + each.size());
    });
    return part != source_.computed.end() && before(part->data(), text.data() + text.size());
  }

  /// One number, or widths such as `5.3x8`.
  static std::string with_numbers_rounded(std::string_view text) {
    Words pieces;
    for (const std::string_view piece : split_outside(text, "x")) {
      const auto number = parse_number(piece);
      pieces.push_back(number ? number_text(std::round(*number)) : std::string(piece));
    }
    return fmt::format("{}", fmt::join(pieces, "x"));
  }

  const Parameter& list_;
  const Catalog& catalog_;
  const CallSource& source_;
  std::size_t calls_ = 0;
  std::size_t characters_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

ParsedCalls parse_calls(std::string_view text, const Parameter& declared, const Catalog& catalog,
                        const CallSource& source) {
  ParsedCalls calls;
  if (std::ranges::count(declared.words, text) == 0) {
    check_call_syntax(text);
    CallBinder(declared, catalog, source).append_calls(text, calls);
  }
  return calls;
}

ParsedCalls parse_calls(const Settings& settings, std::string_view name, const Parameter& declared,
                        const Catalog& catalog, const CallSource& source) {
  const std::string key = settings.key(name);
  try {
    return parse_calls(settings.values().at(key), declared, catalog, source);
  } catch (const InputError& error) {
    throw InputError(key, error.what());
  }
}

std::string canonical_text(const ParsedCalls& calls) {
  std::string text;
  for (const ParsedCall& call : calls) {
    text.append(text.empty() ? "" : " ").append(call.text);
  }
  return text.empty() ? "none" : text;
}

}  // namespace trellis
