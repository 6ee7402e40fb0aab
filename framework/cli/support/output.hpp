#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

#include "analysis/table.hpp"
#include "cli/support/output_path.hpp"

// Where the commands that read a results file write.
namespace trellis::cli {

void declare_output(options::options_description& description);
void declare_format(options::options_description& description);

/// The file keeps what it held unless `write` returns.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

/// Whether `--format` or the output's extension names a format of tables.
bool asks_for_table(const Arguments& arguments);

/// Lets `write` fill `--output` or standard output. The format is `--format`, or else the one that
/// the file's extension names, or else `fallback`.
void write_tables(const Arguments& arguments, const Results& results, analysis::Format fallback,
                  const std::function<void(const analysis::TableOutput&)>& write);

}  // namespace trellis::cli
