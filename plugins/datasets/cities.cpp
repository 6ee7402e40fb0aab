#include <numbers>

#include <trellis/dataset.hpp>
#include <trellis/table.hpp>

#include "../shared/tours.hpp"
#include "tsplib.hpp"

using namespace trellis;

namespace {

/// The text of the file if it is in TSPLIB's format.
std::optional<std::string> tsplib_text(const UserFile& file, const Settings& settings) {
  constexpr std::size_t most_bytes = 250'000'000;
  TextFile source(file, settings.text("encoding"));
  std::string text(source.next());
  if (text.find("_SECTION") == std::string::npos && text.find("DIMENSION") == std::string::npos) {
    return std::nullopt;
  }
  for (std::string_view piece = source.next(); !piece.empty(); piece = source.next()) {
    if (text.append(piece).size() > most_bytes) {
      throw file.error("a TSPLIB file may have at most 250 MB");
    }
  }
  return text;
}

class CityTable {
 public:
  explicit CityTable(const Settings& settings)
      : settings_(settings), table_(settings, "path", true) {
    for (const std::size_t column : table_.data_columns()) {
      const TableColumn& about = table_.columns()[column];
      if (!name_column_ && about.words > about.numbers) {
        name_column_ = column;
      }
      if (about.numbers >= about.words) {
        numeric_.push_back(column);
      }
    }
  }

  [[nodiscard]] const Words& notes() const { return table_.notes(); }

  /// From the first column of words, if there is one.
  [[nodiscard]] Words names() const {
    Words found;
    for (std::size_t city = 0; name_column_ && city < table_.rows(); ++city) {
      found.push_back(table_.text(city, *name_column_));
    }
    return found;
  }

  [[nodiscard]] CityMap map() const {
    if (!table_.bad_lines().empty()) {
      ColumnList columns;
      Problems().check([&] { columns = coordinate_columns(); });  // Bad lines may be the cause.
      table_.require_complete_numbers(columns);
    }
    CityMap map(table_.rows(), table_.file());
    if (is_matrix()) {
      map.distances = table_.complete_numbers(numeric_);
      map.note = "a table of distances";
      return map;
    }
    const ColumnList columns = coordinate_columns();
    const std::vector<double> cells = table_.complete_numbers(columns);
    const std::string kind = coordinate_kind(columns, cells);
    for (std::size_t city = 0; city < map.cities; ++city) {
      Place& place = map.places.emplace_back(Place{cells[2 * city], cells[2 * city + 1]});
      if (kind == "latlon") {
        std::swap(place[0], place[1]);
      }
      if (kind != "plane" && (std::abs(place[0]) > 360 || std::abs(place[1]) > 90)) {
        throw table_.file().error(
            table_.line(city), fmt::format("longitude {} and latitude {} are not on Earth; check "
                                           "`coordinates`",
                                           place[0], place[1]));
      }
    }
    if (kind == "plane") {
      map.measure(plane_distance);
      map.note = "distances in the plane";
    } else {
      map.measure(kilometres);
      map.is_on_globe = true;
      map.note = "great-circle kilometres";
    }
    return map;
  }

 private:
  static double kilometres(Place from, Place to) {
    constexpr double mean_radius = 6371;
    constexpr double degree = std::numbers::pi / 180;
    return mean_radius *
           great_circle({from[0] * degree, from[1] * degree}, {to[0] * degree, to[1] * degree});
  }

  [[nodiscard]] bool is_matrix() const {
    bool is_square = !settings_.has("columns") && numeric_.size() == table_.rows();
    for (std::size_t city = 0; is_square && city < numeric_.size(); ++city) {
      is_square = table_.number(city, numeric_[city]) == 0;
    }
    return is_square;
  }

  [[nodiscard]] std::optional<std::size_t> longitude() const {
    return table_.find_any({"longitude", "lon", "lng", "long", "经度"});
  }
  [[nodiscard]] std::optional<std::size_t> latitude() const {
    return table_.find_any({"latitude", "lat", "纬度"});
  }

  [[nodiscard]] ColumnList coordinate_columns() const {
    ColumnList columns = numeric_;
    if (settings_.has("columns")) {
      columns = table_.select(settings_, "columns");
    } else if (longitude() && latitude()) {
      columns = {*longitude(), *latitude()};
    } else if (table_.find("x") && table_.find("y")) {
      columns = {*table_.find("x"), *table_.find("y")};
    } else if (columns.size() == 3 && table_.counts_rows(columns[0])) {
      columns.erase(columns.begin());
    }
    if (columns.size() != 2) {
      throw settings_.error("columns", fmt::format("two columns must hold the coordinates, not {}; "
                                                   "name them with `columns`",
                                                   columns.size()));
    }
    return columns;
  }

  [[nodiscard]] std::string coordinate_kind(const ColumnList& columns,
                                            const std::vector<double>& cells) const {
    const std::string& asked = settings_.text("coordinates");
    if (asked != "plane" && longitude() && latitude() &&
        std::ranges::is_permutation(columns, std::array{*longitude(), *latitude()})) {
      return columns[0] == longitude() ? "lonlat" : "latlon";
    }
    if (asked != "auto") {
      return asked;
    }
    // Only named places with fractions, in the range of degrees, may be on the globe.
    Place reach{};
    bool has_fraction = false;
    for (std::size_t at = 0; at < cells.size(); ++at) {
      reach[at % 2] = std::max(reach[at % 2], std::abs(cells[at]));
      has_fraction = has_fraction || cells[at] != std::floor(cells[at]);
    }
    const auto [least, most] = std::ranges::minmax(reach);
    if (!name_column_ || !has_fraction || table_.find("x") || most > 180 || most <= 1 ||
        least > 90) {
      return "plane";
    }
    if (most <= 90) {
      throw settings_.error("coordinates",
                            "these could be degrees or points in a plane; set `coordinates` to "
                            "`lonlat`, `latlon` or `plane`");
    }
    return reach[0] > 90 ? "lonlat" : "latlon";
  }

  const Settings& settings_;
  DataTable table_;
  ColumnList numeric_;
  std::optional<std::size_t> name_column_;
};

}  // namespace

struct Cities {
  static constexpr auto help =
      "Cities for a tour: a TSPLIB file, or a table of places or distances";
  static inline const Parameters parameters = with_table_parameters({
      Path{"path", "The file, plain or gzipped"}.required(),
      Text{"columns", no_default, "A table's two columns of coordinates", Parameter::Type::names},
      Choice{"coordinates",
             {"auto", "plane", "lonlat", "latlon"},
             "What a table's coordinates are: points in a plane, or degrees in either order"},
      Flag{"rounded", true,
           "Round a TSPLIB file's distances to integers, as its published optima assume"},
  });
  static inline const Words split_keys{};

  static void read(Dataset& data, const Settings& settings) {
    const UserFile file{settings.text("path"), settings.key("path")};
    const std::optional<std::string> text = tsplib_text(file, settings);
    const auto table = text ? std::nullopt : std::make_optional<CityTable>(settings);
    CityMap map = text ? TsplibFile(*text, file).map(settings.flag("rounded")) : table->map();
    map.check(file);
    data.schema.task = tour_task;
    data.schema.task_name = tour_task_name;
    data.schema.row_names = table ? table->names() : Words{};
    data.rows = {.count = map.cities, .targets = std::move(map.distances)};
    for (const Place& place : map.places) {
      data.rows.features.insert(data.rows.features.end(), place.begin(), place.end());
    }
    if (map.is_on_globe) {
      data.schema.features = {{"longitude"}, {"latitude"}};
    }
    data.notes = table ? table->notes() : Words{};
    data.notes.insert(data.notes.begin(), {fmt::format("{} cities", map.cities), map.note});
  }

  static NewRows read_new_rows(const Settings& /*settings*/, const Schema& /*schema*/,
                               const NewFile& /*file*/) {
    throw InputError(
        "a tour is found for its own cities and predicts nothing; `trellis report` draws it");
  }
};

TRELLIS_DATASET(Cities, "cities")
