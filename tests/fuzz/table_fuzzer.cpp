// Reads the input as one cell, and as a table of numbers, categories and dates. Its first byte
// chooses the format keys. Anything but success or an InputError is a fault.
#include <cmath>

#include "../../plugins/datasets/date_order.hpp"
#include "input_file.hpp"
#include "text/table_cell.hpp"

namespace {

using namespace trellis;

void fuzz_cell(std::string_view text) {
  const auto spelled = spelled_number(text, '.');
  require(std::isfinite(spelled.value_or(0)) &&
          std::isfinite(spelled_number(text, ',').value_or(0)));
  if (const auto plain = parse_number(text)) {
    require(spelled == plain);
  }
}

void fuzz_column(DataTable& table, std::size_t column) {
  try {
    std::vector<std::size_t> rows(table.rows());
    std::iota(rows.begin(), rows.end(), 0);
    sort_by_date(table, column, rows);
  } catch (const InputError&) {
    // Few columns are dates.
  }
  const TableColumn& about = table.columns()[column];
  Words categories;
  std::ranges::transform(about.texts, std::back_inserter(categories), composed);
  const std::vector<double> codes = table.category_codes(column, categories);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (about.row_texts.empty() && std::isfinite(table.number(row, column))) {
      continue;
    }
    require(table.is_missing(row, column) != (table.category(row, column, codes) >= 0));
  }
}

TableFormat format_from(std::uint8_t choice) {
  return {.encoding = choice % 16 == 15 ? "utf-16" : "UTF-8",
          .delimiter = choice % 16 == 14 ? std::optional(' ') : std::nullopt,
          .decimal = choice % 16 == 13 ? std::optional(',') : std::nullopt,
          .header = choice >= 128 ? std::optional(choice >= 192) : std::nullopt,
          .skip = choice % 16 == 12 ? 2U : 0U,
          .missing_marks = choice % 16 == 11 ? std::optional(Words{"-9", "x"}) : std::nullopt,
          .verbatim = [=](const DataTable&) { return ColumnList(choice / 16 % 2); },
          .keeps_empty_rows = choice / 32 % 2 == 1,
          .keeps_bad_lines = choice / 32 % 2 == 1};
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  fuzz_cell({reinterpret_cast<const char*>(bytes), size});
  if (size > 0) {
    DataTable table(input_file(bytes + 1, size - 1), format_from(bytes[0]));
    for (std::size_t column = 0; column < table.columns().size(); ++column) {
      fuzz_column(table, column);
    }
    const ColumnList columns = table.data_columns();
    table.drop_incomplete(columns);
    require(table.copy(columns).size() == table.rows() * columns.size());
  }
  return 0;
} catch (const InputError&) {
  return 0;
}
