#include <atomic>

#include <trellis/hdf5_reader.hpp>

namespace trellis {
namespace {

std::atomic<const Hdf5Reader*> lent_reader;

}  // namespace

const Hdf5Reader& hdf5_reader() { return *lent_reader; }

void set_hdf5_reader(const Hdf5Reader& reader) { lent_reader = &reader; }

}  // namespace trellis
