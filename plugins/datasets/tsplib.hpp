// Symmetric problems in the format of TSPLIB 95 (Reinelt), with its rules for rounding.
#pragma once

#include <map>

#include <trellis/settings.hpp>

#include "city_map.hpp"

namespace trellis {

class TsplibFile {
 public:
  TsplibFile(std::string_view text, UserFile file) : file_(std::move(file)) {
    std::vector<double>* section = nullptr;
    for (std::size_t number = 1; !text.empty(); ++number) {
      const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
      const std::string_view line = trim_spaces(text.substr(0, end));
      text.remove_prefix(
          std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
      if (line == "EOF") {
        break;
      }
      const std::size_t colon = std::min(line.find(':'), line.size());
      const std::string key(trim_spaces(line.substr(0, colon)));
      if (key.ends_with("_SECTION")) {
        section = &sections_[key];
      } else if (colon < line.size()) {
        fields_[key] = trim_spaces(line.substr(colon + 1));
      } else {
        add_numbers(line, number, section);
      }
    }
  }

  [[nodiscard]] CityMap map(bool is_rounded) const {
    if (fields_.contains("TYPE") && field("TYPE").substr(0, field("TYPE").find(' ')) != "TSP") {
      throw file_.error(fmt::format("its TYPE is {}; only TSP is read", shown(field("TYPE"))));
    }
    CityMap map(parse_number(field("DIMENSION")).value_or(0), file_);
    const std::string& type = field("EDGE_WEIGHT_TYPE");
    map.note = "TSPLIB " + type + (is_rounded ? "" : ", not rounded");
    if (type == "EXPLICIT") {
      read_matrix(map);
      for (const char* name : {"DISPLAY_DATA_SECTION", "NODE_COORD_SECTION"}) {
        if (sections_.contains(name)) {
          map.places = places(name, map.cities);
        }
      }
      return map;
    }
    const auto measure = [&](auto exact, auto round) {
      map.places = places("NODE_COORD_SECTION", map.cities);
      map.measure([&](Place a, Place b) { return is_rounded ? round(exact(a, b)) : exact(a, b); });
    };
    const auto up = [](double length) { return std::ceil(length); };
    if (type == "EUC_2D") {
      measure(plane_distance, [](double length) { return std::floor(length + 0.5); });
    } else if (type == "CEIL_2D") {
      measure(plane_distance, up);
    } else if (type == "ATT") {
      measure([](Place a, Place b) { return std::sqrt(squared_distance(a, b) / 10); }, up);
    } else if (type == "GEO") {
      constexpr double radius = 6378.388;
      measure(
          [](Place a, Place b) { return radius * great_circle(geo_radians(a), geo_radians(b)); },
          [](double length) { return std::floor(length + 1); });
      for (Place& place : map.places) {
        place = geo_degrees(place);
      }
    } else {
      throw file_.error(fmt::format(
          "the EDGE_WEIGHT_TYPE {} is unknown; EUC_2D, CEIL_2D, ATT, GEO and EXPLICIT are read",
          shown(type)));
    }
    return map;
  }

 private:
  void add_numbers(std::string_view line, std::size_t number, std::vector<double>* section) const {
    while (!(line = trim_spaces(line)).empty()) {
      const std::string_view word = line.substr(0, line.find_first_of(" \t"));
      const std::optional<double> value = parse_number(word);
      if (section == nullptr || !value) {
        throw file_.error(number, shown(word) + (section == nullptr ? " is not `KEY : VALUE`"
                                                                    : " is not a number"));
      }
      section->push_back(*value);
      line.remove_prefix(word.size());
    }
  }

  [[nodiscard]] const std::string& field(const std::string& key) const {
    if (!fields_.contains(key)) {
      throw file_.error("it has no " + key);
    }
    return fields_.at(key);
  }

  [[nodiscard]] const std::vector<double>& section(const std::string& name,
                                                   std::size_t size) const {
    if (!sections_.contains(name)) {
      throw file_.error("it has no " + name);
    }
    if (sections_.at(name).size() != size) {
      throw file_.error(fmt::format("its {} has {}, and a DIMENSION of {} needs {}", name,
                                    counted(sections_.at(name).size(), "number"),
                                    field("DIMENSION"), size));
    }
    return sections_.at(name);
  }

  [[nodiscard]] std::vector<Place> places(const std::string& name, std::size_t cities) const {
    const std::vector<double>& numbers = section(name, 3 * cities);
    std::map<double, Place> by_number;
    for (std::size_t at = 0; at < numbers.size(); at += 3) {
      if (!by_number.try_emplace(numbers[at], Place{numbers[at + 1], numbers[at + 2]}).second) {
        throw file_.error(fmt::format("its {} has city {} twice", name, numbers[at]));
      }
    }
    std::vector<Place> ordered;
    ordered.reserve(cities);
    for (const auto& [number, place] : by_number) {
      ordered.push_back(place);
    }
    return ordered;
  }

  void read_matrix(CityMap& map) const {
    const std::string& format = field("EDGE_WEIGHT_FORMAT");
    const bool is_full = format == "FULL_MATRIX";
    const bool has_diagonal = format.find("_DIAG_") != std::string::npos;
    const std::string middle = has_diagonal ? "_DIAG_" : "_";
    // One triangle by columns is the other by rows.
    const bool is_upper = format == "UPPER" + middle + "ROW" || format == "LOWER" + middle + "COL";
    const bool is_lower = format == "LOWER" + middle + "ROW" || format == "UPPER" + middle + "COL";
    if (!is_full && !is_upper && !is_lower) {
      throw file_.error(fmt::format("the EDGE_WEIGHT_FORMAT {} is unknown", shown(format)));
    }
    const std::size_t cities = map.cities;
    const std::size_t triangle = cities * (has_diagonal ? cities + 1 : cities - 1) / 2;
    auto next = section("EDGE_WEIGHT_SECTION", is_full ? cities * cities : triangle).begin();
    map.distances.assign(cities * cities, 0);
    for (std::size_t from = 0; from < cities; ++from) {
      for (std::size_t to = 0; to < cities; ++to) {
        if (from == to) {
          next += is_full || has_diagonal ? 1 : 0;
        } else if (is_full) {
          map.distances[from * cities + to] = *next++;
        } else if (is_upper == (to > from)) {
          map.distances[from * cities + to] = map.distances[to * cities + from] = *next++;
        }
      }
    }
  }

  /// GEO gives latitude, then longitude, each as DEGREES.MINUTES.
  static Place geo_degrees(Place place) {
    const auto degrees = [](double value) {
      return std::trunc(value) + 5 * (value - std::trunc(value)) / 3;
    };
    return {degrees(place[1]), degrees(place[0])};
  }

  static Place geo_radians(Place place) {
    constexpr double tsplib_pi = 3.141592;
    const auto [longitude, latitude] = geo_degrees(place);
    return {tsplib_pi * longitude / 180, tsplib_pi * latitude / 180};
  }

  UserFile file_;
  std::map<std::string, std::string> fields_;
  std::map<std::string, std::vector<double>> sections_;
};

}  // namespace trellis
