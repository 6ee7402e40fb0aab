// Reads the input as an IDX file, plain or gzipped. Anything but success or an InputError is a
// fault.
#include <numeric>

#include "../../plugins/datasets/idx_file.hpp"
#include "input_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) try {
  const trellis::IdxFile file(input_file(bytes, size));
  const std::size_t count = file.shape[0] * file.width;
  require(count == std::accumulate(file.shape.begin(), file.shape.end(), 1UL, std::multiplies{}));
  require(std::accumulate(file.values.get(), file.values.get() + count, 0UL) <= 255 * count);
  return 0;
} catch (const trellis::InputError&) {
  return 0;
}
