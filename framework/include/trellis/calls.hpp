#pragma once

#include <string>
#include <vector>

#include <trellis/plugin.hpp>

namespace trellis {

/// One of a list of calls, such as `dense(32)` in `dense(32) relu dropout(p=0.1)`.
struct Call {
  Kind kind{};
  std::string name;
  const Plugin* plugin = nullptr;
  /// Canonical, for messages only: it holds real values, which may differ between lanes.
  std::string text;
  /// From 0, in the order of writing with every `repeat` written out; an outer call comes before
  /// those inside it.
  std::size_t position = 0;
  /// The calls that it was given, if its plugin declares a `Calls` parameter, as `residual` does.
  std::vector<Call> inner;
};

struct CallList {
  std::vector<Call> calls;
  /// The given view, with every argument (defaults too) as a key `NAME.POSITION.ARGUMENT`, so that
  /// a call's plugin sees `settings.under("NAME.POSITION")`. `init=normal(0.02)` gives the keys
  /// `init` and `init.std`. A refusal of such a key, or of `NAME.POSITION`, is shown with its call.
  Settings settings;
};

/// Reads the key `name`, which `declared` describes. Throws an InputError that names the call and
/// the argument.
CallList read_calls(const Settings& settings, const Parameter& declared, const Catalog& catalog);

}  // namespace trellis
