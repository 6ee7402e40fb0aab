#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace trellis {

enum class Kind : std::uint32_t {
  dataset,
  model,
  optimizer,
  activation,
  loss,
  schedule,
  initialiser,
  layer,
  transform,
  monitor,
  metric,
};

std::string_view kind_name(Kind kind);

/// The numbers that a parameter accepts.
struct Range {
  static constexpr double unbounded = std::numeric_limits<double>::infinity();

  double low = -unbounded;
  double high = unbounded;
  bool excludes_low = false;
  bool excludes_high = false;

  [[nodiscard]] bool contains(double value) const;
  /// As "at least 0 and below 1"; empty if any number will do.
  [[nodiscard]] std::string text() const;
};

inline constexpr Range non_negative{.low = 0};
inline constexpr Range positive{.low = 0, .excludes_low = true};
inline constexpr Range at_least_one{.low = 1};
inline constexpr Range zero_to_one{.low = 0, .high = 1};
inline constexpr Range below_one{.low = 0, .high = 1, .excludes_high = true};

/// What a key is to the run's id, and to the commands that rank and compare. A plugin may declare
/// `replicate`. The keys of a dataset or a loss take its role without saying so.
enum class Role : std::uint8_t {
  tunable,         ///< its values compete
  data,            ///< runs that differ in it solve different problems
  loss,            ///< runs that differ in it compete only by metrics other than their losses
  recording,       ///< changes only what is recorded, so it stays out of the id
  label,           ///< a section's label or a variable, which names runs and stays out of the id
  replicate,       ///< like the seed: its runs are pooled and paired, and never tuned
  data_replicate,  ///< a replicate that takes other rows of the data, as a fold does
};

/// The one declaration of a key: validation, help, stored columns and the reference come from it.
///
/// A name with a section, such as `train.batch`, declares a key of that section.
struct Parameter {
  enum class Type {
    real,     ///< may differ between the lanes of a pack
    integer,  ///< this type and all below are equal in a pack
    flag,     ///< `true` or `false`
    choice,   ///< one of `words`
    text,
    path,     ///< made absolute; a run's id holds the content, not the path
    layers,   ///< `16`, `32x32` or `none`
    numbers,  ///< this type and the two below are lists by nature
    names,
    paths,
    plugin,  ///< the name of a plugin of `kind`, whose parameters are then `KEY.NAME`
    calls,   ///< such as `dense(32) relu`, which `read_calls` reads
  };

  Parameter();
  // Out of line, which spares every plugin's build their code.
  Parameter(const Parameter& other);
  Parameter(Parameter&& other) noexcept;
  Parameter& operator=(const Parameter& other);
  Parameter& operator=(Parameter&& other) noexcept;
  ~Parameter();

  std::string name;
  Type type = Type::text;
  /// The default. Without one the key is absent unless the user or the dataset sets it.
  std::optional<std::string> fallback;
  std::string help;
  Range range;
  /// The choices, or the words accepted beside numbers, paths or plugin names.
  std::vector<std::string> words;
  Kind kind = Kind::activation;
  bool is_required = false;
  Role role = Role::tunable;
  /// False for a key that is newer than the results files whose run ids must stay.
  bool is_default_in_id = true;
  /// If set, the key applies only while this earlier sibling holds one of `condition_words`.
  static constexpr auto unset = "not set";  ///< as the only word: while the user leaves it out
  std::string condition_key;
  std::vector<std::string> condition_words;
  /// What `Calls` declares.
  std::vector<Kind> call_kinds;
  std::vector<Parameter> call_arguments;
  bool is_one_list = false;

  [[nodiscard]] Parameter required() const;
  [[nodiscard]] Parameter as(Role meaning) const;
  /// It enters a run's id only where it differs from its default.
  [[nodiscard]] Parameter in_id_if_changed() const;
  /// Accepts `accepted` too, the first of them being the default if there is none yet.
  [[nodiscard]] Parameter or_words(std::vector<std::string> accepted) const;
  [[nodiscard]] Parameter when(std::string sibling, std::vector<std::string> accepted) const;

  /// Whether the results hold it as a number rather than as text.
  [[nodiscard]] bool is_numeric() const;
};

using Parameters = std::vector<Parameter>;
using Words = std::vector<std::string>;
inline constexpr std::nullopt_t no_default = std::nullopt;

/// A formula receives these three by their types, so their modifiers keep them.
template <class Self>
struct TypedParameter : Parameter {
  explicit TypedParameter(Parameter declared) : Parameter(std::move(declared)) {}

  [[nodiscard]] Self required() const { return Self(Parameter::required()); }
  [[nodiscard]] Self as(Role meaning) const { return Self(Parameter::as(meaning)); }
  [[nodiscard]] Self in_id_if_changed() const { return Self(Parameter::in_id_if_changed()); }
  [[nodiscard]] Self when(std::string sibling, Words accepted) const {
    return Self(Parameter::when(std::move(sibling), std::move(accepted)));
  }
};
struct Real : TypedParameter<Real> {
  using TypedParameter::TypedParameter;
  Real(std::string key, std::optional<double> value, std::string about, Range valid = {});
};
struct Integer : TypedParameter<Integer> {
  using TypedParameter::TypedParameter;
  Integer(std::string key, std::optional<double> value, std::string about, Range valid = {});
};
struct Flag : TypedParameter<Flag> {
  using TypedParameter::TypedParameter;
  Flag(std::string key, bool value, std::string about);
};
/// The first of `choices` is the default.
struct Choice : Parameter {
  Choice(std::string key, Words choices, std::string about);
};
/// For the types whose default is written as text: `Text{"hidden", "16", "...", Type::layers}`.
struct Text : Parameter {
  Text(std::string key, std::optional<std::string> value, std::string about,
       Type form = Type::text);
};
struct Path : Parameter {
  Path(std::string key, std::string about);
};
struct PluginName : Parameter {
  PluginName(std::string key, Kind of, std::optional<std::string> value, std::string about);
};

/// A list of calls. A name means the plugin of the first of `kinds` that has it. Where a called
/// plugin declares one, as `residual` does, it has the kinds and arguments of the outer list.
struct Calls : TypedParameter<Calls> {
  using TypedParameter::TypedParameter;
  Calls(std::string key, std::vector<Kind> kinds, std::optional<std::string> value,
        std::string about);

  /// Every call in the list takes these too, by name.
  [[nodiscard]] Calls with_arguments(Parameters shared) const;
  /// It is never an axis, so commas between its calls are refused.
  [[nodiscard]] Calls as_one_list() const;
};

/// `own`, then those of `shared` that `own` does not declare itself.
Parameters combine(Parameters own, const Parameters& shared);

/// What a plugin's struct declares as `parameters`: a tuple, a `Parameters`, or nothing.
template <class Author>
Parameters parameters_of() {
  if constexpr (requires { Parameters(Author::parameters); }) {
    return Author::parameters;
  } else if constexpr (requires { Author::parameters; }) {
    return std::apply([](const auto&... each) { return Parameters{each...}; }, Author::parameters);
  } else {
    return {};
  }
}

}  // namespace trellis
