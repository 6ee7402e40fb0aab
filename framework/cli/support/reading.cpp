#include "cli/support/reading.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include <fmt/format.h>

#include "analysis/selection.hpp"

namespace trellis::cli {
namespace {

using analysis::Format;

std::optional<Format> format_of(const Arguments& arguments) {
  if (arguments.has("format")) {
    return static_cast<Format>(arguments.word("format", analysis::format_names));
  }
  constexpr std::array extensions{".txt", ".csv", ".json", ".md", ".tex"};
  const auto* const found = std::find(extensions.begin(), extensions.end(),
                                      runner::extension_of(arguments.get("output")));
  return found == extensions.end() ? std::nullopt
                                   : std::optional(static_cast<Format>(found - extensions.begin()));
}

/// 0 unless standard output is a terminal.
std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

void fill_file(const std::filesystem::path& file, const std::filesystem::path& name,
               const std::function<void(std::ostream&)>& write) {
  const auto failure = [&] {
    return fmt::format("cannot write {}: {}", name.string(), std::strerror(errno));
  };
  std::ofstream stream(file, std::ios::binary);
  if (!stream) {
    throw InputError(failure());
  }
  write(stream);
  stream.close();
  if (!stream) {
    throw std::runtime_error(failure());
  }
}

}  // namespace

std::filesystem::path given_results(const Arguments& arguments) {
  std::filesystem::path file = arguments.operands[0];
  if (file.extension() == ".ini") {
    throw InputError(
        fmt::format("{} is an experiment, not a Trellis results file; `trellis run` trains it into "
                    "results/{}.h5",
                    file.string(), file.stem().string()));
  }
  // A grid that is still running has not made its file yet.
  return runner::past_dangling_links(file);
}

analysis::Query query_of(const Arguments& arguments, const Results& results, std::string metric) {
  return {.rows = analysis::select_rows(results, arguments.all("where")),
          .metric = std::move(metric)};
}

std::filesystem::path output_path(const Arguments& arguments, const Results& results,
                                  Content content, const std::filesystem::path& fallback) {
  return runner::output_path(arguments.runner_options().output.value_or(fallback),
                             {arguments.operands[0], arguments.get("input")}, results, content);
}

void write_file(const std::filesystem::path& path,
                const std::function<void(std::ostream&)>& write) {
  std::error_code missing;
  // A link, a pipe or a device is written through, not replaced.
  if (const auto status = symlink_status(path, missing);
      exists(status) && !is_regular_file(status)) {
    fill_file(path, path, write);
    return;
  }
  const auto draft = fmt::format("{}.{}.tmp", path.string(), ::getpid());
  try {
    fill_file(draft, path, write);
    std::filesystem::rename(draft, path);
  } catch (...) {
    std::filesystem::remove(draft, missing);
    throw;
  }
}

bool asks_for_table(const Arguments& arguments) { return format_of(arguments).has_value(); }

analysis::TableOutput standard_output(Format format) {
  return {&std::cout, &std::cerr, format, terminal_width()};
}

void write_tables(const Arguments& arguments, const Results& results, Format fallback,
                  const std::function<void(const analysis::TableOutput&)>& write) {
  const Format format = format_of(arguments).value_or(fallback);
  if (!arguments.has("output")) {
    write(standard_output(format));
    return;
  }
  write_file(output_path(arguments, results, Content::table), [&](std::ostream& file) {
    write({&file, &std::cerr, format});
  });
}

}  // namespace trellis::cli
