#include <trellis/table.hpp>

#include "probes.hpp"
#include "written_rows.hpp"

using namespace trellis;

struct Patterns {
  static constexpr auto help = "Patterns of ±1 for a Hopfield memory, written out or in a table";
  static inline const Parameters parameters = with_table_parameters(with_probe_parameters({
      Text{"patterns", no_default, "The patterns, as `1 -1 1 | -1 1 -1`; 0 is read as -1"},
      Path{"path", "Instead of `patterns`: a table with one pattern per row"},
      Text{"probes", no_default, "Probes of your own, written like `patterns`"},
  }));
  static inline const Words split_keys{"seed"};

  static void make_bipolar(std::vector<double>& units, const std::string& key) {
    for (double& unit : units) {
      if (unit != 1 && unit != -1 && unit != 0) {
        throw InputError(key, fmt::format("a pattern holds only 1, -1 and 0, not {}", unit));
      }
      unit = unit == 1 ? 1 : -1;
    }
  }

  static void read(Dataset& data, const Settings& settings) {
    if (settings.has("path") == settings.has("patterns")) {
      throw settings.error("type", "give either `patterns` or `path`");
    }
    if (settings.has("path")) {
      const DataTable table(settings, "path", true);
      const ColumnList columns = table.data_columns();
      std::vector<double> cells = table.complete_numbers(columns);
      data.notes = table.notes();
      make_bipolar(cells, settings.key("path"));
      data.rows.reserve(table.rows(), columns.size(), columns.size());
      for (std::size_t row = 0; row < table.rows(); ++row) {
        store_pattern(data, row_of(cells, row, columns.size()));
      }
    } else {
      for (std::vector<double>& pattern : written_rows(settings, "patterns")) {
        make_bipolar(pattern, settings.key("patterns"));
        store_pattern(data, pattern);
      }
    }
    const std::size_t units = data.rows.features.size() / data.rows.count;
    for (auto& probe : settings.has("probes") ? written_rows(settings, "probes") : NumberRows{}) {
      if (probe.size() != units) {
        throw settings.error("probes", fmt::format("a probe has {}, and a pattern {}",
                                                   counted(probe.size(), "unit"), units));
      }
      make_bipolar(probe, settings.key("probes"));
      add_given_probe(data, probe);
    }
  }

  static constexpr auto generate = make_probes;

  static NewRows read_new_rows(const Settings& settings, const Schema& schema,
                               const NewFile& file) {
    NewRows probes = read_table_rows(settings, schema, file);
    for (const auto& [row, reason] : probes.unanswered) {
      std::fill_n(&probes.inputs[row * schema.inputs], schema.inputs, 1);
    }
    make_bipolar(probes.inputs, "");
    return probes;
  }
};

TRELLIS_DATASET(Patterns, "patterns")
