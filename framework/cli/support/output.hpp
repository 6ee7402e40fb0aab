#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

#include "analysis/table.hpp"
#include "cli/support/command.hpp"

// Where the commands that read a results file write.
namespace trellis::cli {

void declare_output(options::options_description& description);
void declare_format(options::options_description& description);

/// Refuses a `path` that would overwrite results, or a file that the command reads.
void check_output(const Arguments& arguments, const std::filesystem::path& path);

/// The file keeps what it held unless `write` returns.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

/// Whether `--format` or the output's extension names a format of tables.
bool asks_for_table(const Arguments& arguments);

/// Lets `write` fill `--output` or standard output. The format is `--format`, or else the one that
/// the file's extension names, or else `fallback`.
void write_tables(const Arguments& arguments, analysis::Format fallback,
                  const std::function<void(const analysis::Sink&)>& write);

}  // namespace trellis::cli
