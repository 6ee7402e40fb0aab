#pragma once

#include "analysis/study.hpp"
#include "analysis/table.hpp"
#include "cli/support/command.hpp"
#include "runner/output_path.hpp"

// What the commands that read a results file share: which runs they read, and where they write.
namespace trellis::cli {

using runner::Content;

inline constexpr Option where_option{
    "where", "CONDITION",
    "only the runs with KEY=VALUE[,VALUE], or for which an expression such as "
    "'optimizer.lr < 0.1' holds; may be repeated",
    Option::repeated};
inline constexpr Option output_option{"output,o", "FILE", "the file to write"};
inline constexpr Option format_option{
    "format", "FORMAT",
    "text, csv, json, markdown, latex or binary; by default, from FILE's extension"};

/// The first operand, unless it is an experiment file in the place of its results.
std::filesystem::path given_results(const Arguments& arguments);

/// The runs that `--where` selects, ranked by `metric` unless that is empty.
analysis::Query query_of(const Arguments& arguments, const Results& results, std::string metric);

/// `--output` or else `fallback`, if the command may write there.
std::filesystem::path output_path(const Arguments& arguments, const Results& results,
                                  Content content, const std::filesystem::path& fallback = {});
/// The file keeps what it held unless `write` returns.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

/// Whether `--format` or the output's extension names a format of tables.
bool asks_for_table(const Arguments& arguments);

analysis::TableOutput standard_output(analysis::Format format);

/// Lets `write` fill `--output` or standard output. The format is `--format`, or else the one that
/// the file's extension names, or else `fallback`.
void write_tables(const Arguments& arguments, const Results& results, analysis::Format fallback,
                  const std::function<void(const analysis::TableOutput&)>& write);

}  // namespace trellis::cli
