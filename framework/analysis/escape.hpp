#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

// Users' text, spelled so that each format shows it and never obeys it.
namespace trellis::analysis {

/// On one line, without the control characters that a terminal would act on.
std::string plain_text(std::string_view text);
/// Quoted if need be. Text that a spreadsheet would take for a formula gets an apostrophe first.
std::string csv_text(std::string_view text);
/// Text that is not UTF-8 is replaced.
std::string json_text(const nlohmann::json& value);
std::string markdown_text(std::string_view text);
std::string latex_text(std::string_view text);

}  // namespace trellis::analysis
