#pragma once

#include <functional>
#include <string>
#include <vector>

#include "registry/registry.hpp"

namespace trellis {

enum class Verdict { holds, broken, skipped, measured };

struct Finding {
  Verdict verdict = Verdict::holds;
  std::string detail;
};

/// A plugin to be checked.
struct Candidate {
  const LoadedPlugin* plugin = nullptr;
  /// `SECTION.KEY=VALUE`, for the experiments in which it is tried.
  std::vector<std::string> overrides;
  /// The plugin to time it against; if empty, the one whose place it takes.
  std::string rival;
  /// For a layer, such as `(4, kernel=3)`; if empty, those that it requires are guessed.
  std::string arguments;
};

using FindingReport = std::function<void(std::string_view check, const Finding&)>;

/// Runs the checks that suit the plugin's kind. It is tried in the first of the experiments in
/// `share/trellis/checks` that accepts it; if none does, that is an InputError. A layer is tried in
/// all of `checks/layers` that do.
void check_contract(const Candidate& candidate, const Registry& registry,
                    const FindingReport& report);

}  // namespace trellis
