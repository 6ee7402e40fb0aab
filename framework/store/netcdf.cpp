#include "store/netcdf.hpp"

#include <bit>
#include <cstring>
#include <limits>
#include <memory>

#include <fmt/format.h>
#include <hdf5_hl.h>
#include <libdeflate.h>

namespace trellis::netcdf {
namespace {

using hdf5::check;
using hdf5::Handle;

int deflate_level(Compression compression) { return compression == Compression::deflated ? 1 : 0; }

}  // namespace

std::vector<std::byte> deflate(std::span<const std::byte> bytes, Compression compression) {
  using Compressor = std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)>;
  thread_local const std::array by_level{
      Compressor(libdeflate_alloc_compressor(0), libdeflate_free_compressor),
      Compressor(libdeflate_alloc_compressor(1), libdeflate_free_compressor)};
  libdeflate_compressor* compressor = by_level.at(deflate_level(compression)).get();
  if (compressor == nullptr) {
    throw std::bad_alloc();
  }
  std::vector<std::byte> deflated(libdeflate_zlib_compress_bound(compressor, bytes.size()));
  deflated.resize(libdeflate_zlib_compress(compressor, bytes.data(), bytes.size(), deflated.data(),
                                           deflated.size()));
  return deflated;
}

Dimension make_dimension(hid_t group, const std::string& name, std::size_t size) {
  // netCDF recognises such a dimension by this exact text.
  const auto mark = fmt::format("This is a netCDF dimension but not a netCDF variable.{:10}", size);
  // No chunk is ever written, but a program that reads the whole file pays for each.
  return Variable(group, name, H5T_IEEE_F32BE, {size}, {chunk_length(size, 1 << 16)},
                  Compression::none)
      .into_dimension(mark, size);
}

std::size_t chunk_length(std::size_t size, std::size_t most) {
  const std::size_t chunks = (size + most - 1) / most;
  return chunks == 0 ? 1 : (size + chunks - 1) / chunks;
}

Variable::Variable(hid_t group, const std::string& name, hid_t type, const Shape& shape,
                   const Shape& chunk, Compression compression)
    : compression_(compression) {
  const auto rank = static_cast<int>(shape.size());
  Shape limits = shape;
  std::ranges::replace(limits, hsize_t{0}, H5S_UNLIMITED);
  const Handle space(H5Screate_simple(rank, shape.data(), limits.data()));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_chunk(creation, rank, chunk.data()));
  check(H5Pset_obj_track_times(creation, false));
  check(H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED));
  if (compression != Compression::none) {
    check(H5Pset_deflate(creation, deflate_level(compression)));
  }
  if (rank == 2 && H5Tget_class(type) == H5T_FLOAT) {
    const double missing = std::numeric_limits<double>::quiet_NaN();
    check(H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &missing));
  }
  dataset_ =
      Handle(H5Dcreate2(group, name.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

void Variable::attach(unsigned axis, const Dimension& dimension) {
  check(H5DSattach_scale(dataset_, dimension.scale, axis));
}

Dimension Variable::into_dimension(const std::string& name, std::size_t size) && {
  check(H5DSset_scale(dataset_, name.c_str()));
  return {std::move(dataset_), size};
}

void Variable::grow(hsize_t rows) { check(H5Dset_extent(dataset_, &rows)); }

void Variable::write_chunk(std::array<hsize_t, 2> corner, std::span<const std::byte> bytes) {
  if (compression_ != Compression::none) {
    if (last_chunk_.empty() || std::memcmp(bytes.data(), last_chunk_.data(), bytes.size()) != 0) {
      last_chunk_.assign(bytes.begin(), bytes.end());
      last_deflated_ = deflate(bytes, compression_);
    }
    bytes = last_deflated_;
  }
  write_encoded_chunk(corner, bytes);
}

void Variable::write_encoded_chunk(std::array<hsize_t, 2> corner,
                                   std::span<const std::byte> bytes) {
  check(H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, corner.data(), bytes.size(), bytes.data()));
}

void TextWriter::write(hid_t group, const std::string& name, const Dimension& rows,
                       const Texts& texts) {
  constexpr std::size_t chunk_bytes = 1 << 15;
  const std::size_t width = std::bit_ceil(std::max<std::size_t>(texts.longest, 8));
  if (!widths_.contains(width)) {
    widths_[width] = make_dimension(file_, fmt::format("chars{}", width), width);
  }
  const std::size_t height = chunk_length(rows.size, std::max<std::size_t>(chunk_bytes / width, 1));
  Variable variable(group, name, H5T_C_S1, {rows.size, width}, {height, width}, texts.compression);
  variable.attach(0, rows);
  variable.attach(1, widths_[width]);
  hdf5::write_attribute(variable.id(), "_Encoding", "utf-8");

  std::vector<char> chunk;
  for (std::size_t first = 0; first < rows.size; first += height) {
    if (first == 0 || !texts.is_constant) {
      chunk.assign(height * width, '\0');
      for (std::size_t row = first; row < std::min(first + height, rows.size); ++row) {
        texts.of_row(row).copy(&chunk[(row - first) * width], width);
      }
    }
    variable.write_chunk({first, 0}, std::as_bytes(std::span(chunk)));
  }
}

}  // namespace trellis::netcdf
