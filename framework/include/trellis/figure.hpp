#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace trellis {

/// Points, or a line through them in order.
struct Series {
  std::string name;
  bool is_line = false;
  std::vector<double> x;
  std::vector<double> y;
  /// Empty, or a name to write beside each point.
  std::vector<std::string> labels;
};

/// Cells of colour, the first line at the top.
struct Raster {
  enum class Palette {
    ink,      ///< -1 is paper and +1 is ink
    classes,  ///< value k has the colour of the figure's k-th series
    heat,     ///< a scale from the least value to the greatest
  };

  std::string name;
  Palette palette = Palette::ink;
  std::size_t width = 0;
  std::vector<double> values;
};

/// A picture of what a run learned, as plain numbers: the report draws it.
///
/// With series it is a plot, over its first raster if it has one, which spans the axes' limits.
/// Without series it is a sheet of rasters, `columns` to a line.
struct Figure {
  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
  std::vector<Raster> rasters;
  /// Empty, or the left, right, bottom and top of the axes.
  std::vector<double> limits;
  std::size_t columns = 0;
  /// Whether a unit is as long on both axes, as on a map.
  bool is_map = false;
};

}  // namespace trellis
