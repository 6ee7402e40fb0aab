// Reads the input as a list of calls. It must be refused, or have a canonical text that reads back
// as the same calls with the same arguments.
#include <cstdint>
#include <cstdlib>

#include <trellis/calls.hpp>

#include "../calls/declarations.hpp"
#include "sdk/call_parser.hpp"

namespace {

using namespace trellis;

void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

Words arguments_of(const ParsedCalls& calls) {
  Words values;
  for_each_call(calls, [&](const ParsedCall& call) {
    for (const CallArgument& argument : call.arguments) {
      values.push_back(argument.value);
    }
  });
  return values;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const testing_calls::TestCatalog catalog;
  static const Calls declared = testing_calls::list_of_calls();
  const std::string_view text(reinterpret_cast<const char*>(bytes), size);
  const std::string_view computed = text.substr(size / 2);
  ParsedCalls calls;
  try {
    calls = parse_calls(text, declared, catalog, {{&computed, 1}});
  } catch (const InputError& error) {
    require(*error.what() != '\0');
    return 0;
  }
  const std::string canonical = canonical_text(calls);
  const ParsedCalls again = parse_calls(canonical, declared, catalog);
  require(canonical_text(again) == canonical && pattern_of(again) == pattern_of(calls) &&
          arguments_of(again) == arguments_of(calls));
  const Settings settings(Settings::Values{{declared.name, canonical}});
  require(read_calls(settings, declared, catalog).calls.size() == calls.size());
  std::ignore = with_call_named({"calls.1.width", "too wide"}, "calls", calls);
  return 0;
}
