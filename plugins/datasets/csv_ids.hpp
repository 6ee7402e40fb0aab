// Columns that only tell the rows apart. In a table sorted by its target they give the answer away.
#pragma once

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/ranges.h>

#include <trellis/table.hpp>

namespace trellis {

/// In lower case: `PassengerId` and `passenger_id` are both `passenger` and `id`.
inline Words name_words(std::string_view name) {
  std::string spaced;
  unsigned char last = ' ';
  for (const unsigned char letter : name) {
    const bool starts_word = std::isupper(letter) != 0 && (std::islower(last) != 0 || last > 127);
    spaced += starts_word ? " " : "";
    spaced +=
        std::isalnum(letter) != 0 || letter > 127 ? static_cast<char>(std::tolower(letter)) : ' ';
    last = letter;
  }
  return split_items(spaced);
}

inline bool differs_in_every_row(const DataTable& table, std::size_t column, bool must_be_whole) {
  std::vector<double> numbers;
  std::size_t words = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double number = table.number(row, column);
    if (std::isnan(number)) {
      words += table.is_missing(row, column) ? 0 : 1;
    } else if (must_be_whole && number != std::floor(number)) {
      return false;
    } else if (std::abs(number) < 0x1p53) {  // Longer ids may differ in digits that a double lacks.
      numbers.push_back(number);
    }
  }
  if (!std::ranges::is_sorted(numbers)) {
    std::ranges::sort(numbers);
  }
  const TableColumn& about = table.columns()[column];
  const std::size_t filled = about.numbers + about.words;
  return filled > 1 && std::ranges::adjacent_find(numbers) == numbers.end() &&
         about.texts.size() >= (about.row_texts.empty() ? words : filled);
}

inline bool is_id_column(const DataTable& table, std::size_t column) {
  const auto is_among = [](std::string_view word, std::string_view list) {
    return std::ranges::count(split_items(list), word) > 0;
  };
  constexpr std::string_view things =
      "row record sample subject patient participant respondent student employee user customer "
      "client account passenger person case order item product serial sequence obs s sl sr";
  const Words words = name_words(table.columns()[column].name);
  if (words.empty()) {
    return false;
  }
  if (is_among(words.back(), "id uid uuid guid identifier") || words[0] == "id") {
    return differs_in_every_row(table, column, false);
  }
  // These could be measurements too, as NO and `index` could, or end like one, as `acid` does.
  const std::string name = fmt::format("{}", fmt::join(words, ""));
  bool may_be_id = is_among(name, "index idx rownames record serial no nr 序号 编号");
  for (const std::string_view end : {"id", "no", "nr", "num", "number", "index", "key"}) {
    if (name.ends_with(end)) {
      const std::string stem = name.substr(0, name.size() - end.size());
      may_be_id |= is_among(stem, things) || (words.back() == end && table.counts_rows(column));
    }
  }
  return may_be_id && differs_in_every_row(table, column, true);
}

}  // namespace trellis
