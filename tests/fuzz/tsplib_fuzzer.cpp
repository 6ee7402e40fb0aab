// Reads the input as a TSPLIB file. Anything but success or an InputError is a fault.
#include "../../plugins/datasets/tsplib.hpp"
#include "input_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  const trellis::TsplibFile file({reinterpret_cast<const char*>(bytes), size}, {});
  const trellis::CityMap map = file.map(size % 2 == 0);
  require(map.distances.size() == map.cities * map.cities);
  require(map.places.empty() || map.places.size() == map.cities);
  map.check({});
  return 0;
} catch (const trellis::InputError&) {
  return 0;
}
