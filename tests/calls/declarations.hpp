// Plugins that only declare arguments, of every type, and a list that calls them.
#pragma once

#include <map>

#include <trellis/plugin.hpp>

namespace trellis::testing_calls {

template <Kind Of>
struct Declared : Plugin {
  static constexpr Kind kind = Of;
  explicit Declared(const Parameters& declared = {}) { parameters = declared; }
};

struct Gain : Declared<Kind::layer> {
  Gain() : Declared({Real{"factor", 1, "Multiplies the outputs", positive}}) {}
};

struct Block : Declared<Kind::layer> {
  Block()
      : Declared({Integer{"width", no_default, "Units", at_least_one}.required(),
                  Integer{"size", 3, "", at_least_one}, Flag{"bias", true, ""},
                  Choice{"mode", {"plain", "strided"}, ""},
                  Integer{"stride", 2, ""}.when("mode", {"strided"}),
                  Real{"scale", no_default, ""}.or_words({"auto"})}) {}
};

struct View : Declared<Kind::layer> {
  View()
      : Declared({Text{"shape", no_default, "", Parameter::Type::numbers},
                  Text{"note", no_default, ""}, Text{"hidden", "4", "", Parameter::Type::layers},
                  Text{"more", no_default, "", Parameter::Type::numbers}}) {}
};

struct Nest : Declared<Kind::layer> {
  Nest() : Declared({Calls{"layers", {}, "none", "What it holds"}}) {}
};

inline Calls list_of_calls() {
  return Calls{"calls", {Kind::layer, Kind::activation}, "gain( factor = 2.0 )", "The steps"}
      .with_arguments({PluginName{"init", Kind::initialiser, no_default, "How it starts"},
                       Real{"lr_scale", 1, "A factor on the rate", non_negative},
                       Text{"learn", no_default, "What is learned", Parameter::Type::names}});
}

/// Needs no library.
class TestCatalog final : public Catalog {
 public:
  [[nodiscard]] const Plugin& find(Kind kind, std::string_view name) const override {
    return *plugins_.at({kind, std::string(name)});
  }
  [[nodiscard]] bool contains(Kind kind, std::string_view name) const override {
    return plugins_.contains({kind, std::string(name)});
  }
  [[nodiscard]] Words names(Kind kind) const override {
    Words found;
    for (const auto& entry : plugins_) {
      if (entry.first.first == kind) {
        found.push_back(entry.first.second);
      }
    }
    return found;
  }

 private:
  using Any = Declared<Kind::layer>;
  static std::shared_ptr<Plugin> with(const Parameters& parameters) {
    return std::make_shared<Any>(parameters);
  }

  std::map<std::pair<Kind, std::string>, std::shared_ptr<Plugin>> plugins_{
      {{Kind::layer, "gain"}, std::make_shared<Gain>()},
      {{Kind::layer, "block"}, std::make_shared<Block>()},
      {{Kind::layer, "view"}, std::make_shared<View>()},
      {{Kind::layer, "nest"}, std::make_shared<Nest>()},
      {{Kind::layer, "gate"},
       with({Calls{"layers", {}, "relu", ""}, PluginName{"by", Kind::activation, "leaky", ""}})},
      {{Kind::layer, "endless"}, with({Calls{"layers", {}, "endless", ""}})},
      {{Kind::activation, "gain"}, with({})},
      {{Kind::activation, "relu"}, with({})},
      {{Kind::activation, "leaky"}, with({Real{"slope", 0.01, ""}})},
      {{Kind::activation, "formula"}, with({Text{"expression", "x", ""}})},
      {{Kind::initialiser, "normal"}, with({Real{"std", 1, "", non_negative}})},
      {{Kind::initialiser, "given"}, with({Path{"path", ""}})}};
};

}  // namespace trellis::testing_calls
