#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <fmt/format.h>

#include <trellis/portable_maths.hpp>
#include <trellis/text_file.hpp>

namespace trellis {

using Place = std::array<double, 2>;

struct CityMap {
  std::size_t cities = 0;
  /// Empty, or where to draw each city.
  std::vector<Place> places;
  bool is_on_globe = false;
  /// [from][to]
  std::vector<double> distances;
  /// How distances are measured, for the user.
  std::string note;

  CityMap(double count, const UserFile& file) {
    constexpr double most_cities = 5000;
    if (count < 3 || count > most_cities || count != std::floor(count)) {
      throw file.error(fmt::format("a tour needs 3 to {} cities, not {}", most_cities, count));
    }
    cities = static_cast<std::size_t>(count);
  }

  void measure(auto distance) {
    distances.assign(cities * cities, 0);
    for (std::size_t from = 0; from < cities; ++from) {
      for (std::size_t to = 0; to < from; ++to) {
        distances[from * cities + to] = distances[to * cities + from] =
            distance(places[from], places[to]);
      }
    }
  }

  void check(const UserFile& file) const {
    for (std::size_t from = 0; from < cities; ++from) {
      for (std::size_t to = 0; to < from; ++to) {
        const double there = distances[from * cities + to];
        const double back = distances[to * cities + from];
        if (there != back || !(there >= 0) || std::isinf(there)) {
          throw file.error(fmt::format(
              "from city {} to {} is {}, and back is {}; distances must be equal both ways, finite "
              "and not negative",
              from + 1, to + 1, there, back));
        }
      }
    }
    if (std::ranges::max(distances) == 0) {
      throw file.error("all cities are in one place");
    }
  }
};

inline double squared_distance(Place from, Place to) {
  return (from[0] - to[0]) * (from[0] - to[0]) + (from[1] - to[1]) * (from[1] - to[1]);
}

inline double plane_distance(Place from, Place to) { return std::sqrt(squared_distance(from, to)); }

/// The angle between two places given as longitude and latitude, all in radians (haversine).
inline double great_circle(Place from, Place to) {
  const double across = portable::sin((to[0] - from[0]) / 2);
  const double along = portable::sin((to[1] - from[1]) / 2);
  const double haversine = std::clamp(
      along * along + portable::cos(from[1]) * portable::cos(to[1]) * across * across, 0.0, 1.0);
  return 2 * portable::atan2(std::sqrt(haversine), std::sqrt(1 - haversine));
}

}  // namespace trellis
