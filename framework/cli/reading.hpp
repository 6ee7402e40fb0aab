#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

#include "analysis/study.hpp"
#include "analysis/table.hpp"
#include "cli/command.hpp"

// What the commands that read a results file have in common.
namespace trellis::cli {

/// `--where` and `--output`.
void declare_reading(options::options_description& description);
void declare_format(options::options_description& description);

/// The runs that `--where` selects, ranked by `--metric`.
analysis::Question question_of(const Arguments& arguments, const Results& results);

/// The place in `words` of the option's value, else an InputError.
std::size_t chosen_word(const Arguments& arguments, const std::string& option,
                        std::span<const std::string_view> words);

/// The values of an option that may be repeated, each of which may be a list with commas.
std::vector<std::string> listed(const Arguments& arguments, const std::string& option);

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
