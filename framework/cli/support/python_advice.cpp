#include "cli/support/python_advice.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "text/table_other_formats.hpp"

namespace trellis::cli {

std::string with_own_python_call(std::string message, const std::string& command,
                                 const Arguments& arguments) {
  if (arguments.operands.empty() || arguments.operands[0] == "-") {
    return message;
  }
  std::string call = python_text(arguments.operands[0]);
  if (command == "predict") {
    boost::replace_all(message, python_call_start,
                       fmt::format("print(trellis.load({}).predict(", call));
    boost::replace_all(message, "predict(data=data)", "predict(data))");
    return message;
  }
  if (arguments.has("output")) {
    call += ", out=" + python_text(arguments.get("output"));
  }
  for (const auto& [option, keyword] : {std::pair{"set", "set"}, {"plugin-path", "plugin_path"}}) {
    if (Words values = arguments.all(option); !values.empty()) {
      std::ranges::transform(values, values.begin(), python_text);
      call += fmt::format(", {}=[{}]", keyword, fmt::join(values, ", "));
    }
  }
  if (command == "run") {
    boost::replace_all(message, python_call_start, fmt::format("trellis.run({}, ", call));
  }
  return message;
}

}  // namespace trellis::cli
