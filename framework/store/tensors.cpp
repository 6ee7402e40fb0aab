#include "store/tensors.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/text.hpp>

#include "store/columns.hpp"

namespace trellis::store {

void write_tensors(hid_t file, netcdf::TextWriter& text, const TensorTable& table,
                   const netcdf::Dimension& runs,
                   const std::function<TensorRows(std::size_t run)>& rows_of) {
  const auto group = hdf5::create_group(file, "tensors");
  const auto tensors = netcdf::make_dimension(group, "tensor", table.size());
  const auto write_texts = [&](const char* name, const auto& text_of) {
    KeyColumn column;
    DictionaryEncoder dictionary;
    for (const WeightTensor& tensor : table) {
      column.codes.push_back(dictionary.code(text_of(tensor), column));
    }
    text.write_coded(group, name, tensors, column.values,
                     [&](std::size_t row) { return column.codes[row]; });
  };
  const auto write_integers = [&](const char* name, const auto& rows, const auto& value_of) {
    netcdf::write_column<std::int64_t>(group, name, rows, netcdf::Compression::deflated, value_of);
  };
  write_texts("name", [](const WeightTensor& tensor) { return std::string_view(tensor.name); });
  write_texts("shape", [](const WeightTensor& tensor) {
    return fmt::format("{}", fmt::join(tensor.shape, " "));
  });
  write_integers("offset", tensors, [&](std::size_t row) { return table[row].offset; });
  write_integers("first", runs, [&](std::size_t run) { return rows_of(run).first; });
  write_integers("count", runs, [&](std::size_t run) { return rows_of(run).weights; });
  write_integers("state_count", runs, [&](std::size_t run) { return rows_of(run).state; });
}

TensorTable read_tensors(hid_t file) {
  TextReader names(file, "tensors/name");
  TextReader shapes(file, "tensors/shape");
  ColumnReader<std::uint64_t> offsets(file, "tensors/offset");
  TensorTable table(offsets.dataset().rows());
  for (std::size_t row = 0; row < table.size(); ++row) {
    WeightTensor& tensor = table[row];
    tensor = {.name = std::string(names[row]), .offset = offsets[row], .size = 1};
    for (const std::string& item : split_items(shapes[row])) {
      const double length = parse_number(item).value_or(-1);
      if (std::isnan(length) || length < 0 || length >= 1e18) {
        throw hdf5::Damage(file, "it holds a malformed shape");
      }
      tensor.size *= tensor.shape.emplace_back(static_cast<std::size_t>(length));
    }
  }
  return table;
}

}  // namespace trellis::store
