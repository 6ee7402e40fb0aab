// BMP and PNG files through GraphicsMagick. It sees only bytes in memory under one of these two
// formats, never a file name, from which it would choose among all its readers.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include <fmt/format.h>
#include <magick/api.h>

#include <trellis/text_file.hpp>

#include "file_bytes.hpp"

namespace trellis {

struct Picture {
  std::size_t width = 0;
  /// Line by line from the top: +1 is black and -1 is white.
  std::vector<double> ink;

  [[nodiscard]] std::size_t height() const { return ink.size() / width; }
};

class PictureCodec {
 public:
  explicit PictureCodec(UserFile file) : file_(std::move(file)) {
    [[maybe_unused]] static const bool is_started = start_library();
    GetExceptionInfo(&problem_);
    options_.reset(CloneImageInfo(nullptr));
  }
  PictureCodec(const PictureCodec&) = delete;
  PictureCodec& operator=(const PictureCodec&) = delete;
  ~PictureCodec() { DestroyExceptionInfo(&problem_); }

  /// Each pixel, laid over white paper, is ink if it is darker than middle grey.
  Picture read() {
    const FileBytes bytes = read_file_bytes(file_);
    const std::string_view start(reinterpret_cast<const char*>(bytes.data.get()), bytes.size);
    if (!start.starts_with("BM") && !start.starts_with("\x89PNG")) {
      throw file_.error("this is neither a BMP nor a PNG picture");
    }
    fmt::format_to(options_->magick, "{}{}", start[0] == 'B' ? "BMP" : "PNG", '\0');
    const ImagePointer image(BlobToImage(options_.get(), start.data(), start.size(), &problem_),
                             DestroyImageList);
    check(image != nullptr);
    const PixelPacket* pixels =
        AcquireImagePixels(image.get(), 0, 0, image->columns, image->rows, &problem_);
    check(pixels != nullptr);
    Picture picture{image->columns};
    const auto [red, green, blue] = channel_bits(start);
    const std::span all(pixels, image->columns * image->rows);
    // The unused fourth byte of a 32-bit BMP is 0, which reads as a wholly transparent picture.
    const bool has_alpha =
        image->matte != 0 && std::ranges::any_of(all, [](const PixelPacket& pixel) {
          return pixel.opacity != TransparentOpacity;
        });
    for (const PixelPacket& pixel : all) {
      const double light = 0.299 * level(pixel.red, red) + 0.587 * level(pixel.green, green) +
                           0.114 * level(pixel.blue, blue);
      const double clear = has_alpha ? static_cast<double>(pixel.opacity) / MaxRGB : 0;
      picture.ink.push_back(clear + (1 - clear) * light < 0.5 ? 1 : -1);
    }
    return picture;
  }

  /// As PNG or BMP, as the file's name says. Values between -1 and 1 are grey.
  void write(const Picture& picture) {
    const std::string ending = folded(std::filesystem::path(file_.path).extension().string());
    if (!ending.empty() && ending != ".png" && ending != ".bmp") {
      throw file_.error("pictures are written as .png or .bmp");
    }
    std::vector<unsigned char> grey;
    grey.reserve(picture.ink.size());
    for (const double ink : picture.ink) {
      grey.push_back(std::lround(127.5 * (1 - std::clamp(ink, -1.0, 1.0))));
    }
    const ImagePointer image(
        ConstituteImage(picture.width, picture.height(), "I", CharPixel, grey.data(), &problem_),
        DestroyImageList);
    check(image != nullptr);
    fmt::format_to(image->magick, "{}{}", ending == ".png" ? "PNG" : "BMP3", '\0');
    std::size_t size = 0;
    const std::unique_ptr<void, void (*)(void*)> bytes(
        ImageToBlob(options_.get(), image.get(), &size, &problem_), MagickFree);
    check(bytes != nullptr);
    std::ofstream stream(file_.path, std::ios::binary);
    if (!stream.write(static_cast<const char*>(bytes.get()), size).flush()) {
      throw file_.error(std::generic_category().message(errno));
    }
  }

 private:
  using ImagePointer = std::unique_ptr<Image, void (*)(Image*)>;
  static constexpr std::int64_t most_pixels = std::int64_t{1} << 22U;

  /// GraphicsMagick pads the channels of a 16-bit BMP with zeros, which darkens them.
  static std::array<int, 3> channel_bits(std::string_view file) {
    constexpr std::size_t bits_a_pixel = 28;
    constexpr std::size_t compression = 30;
    constexpr std::size_t masks = 54;
    std::array bits{8, 8, 8};
    if (file.starts_with("BM") && file.size() > masks && file[14] >= 40 &&
        file[bits_a_pixel] == 16) {
      for (std::size_t channel = 0; channel < bits.size(); ++channel) {
        const auto ones = [&](std::size_t byte) {
          return std::popcount(static_cast<std::uint8_t>(file[masks + 4 * channel + byte]));
        };
        bits[channel] = file[compression] == 0 || file.size() < masks + 12
                            ? 5
                            : std::clamp(ones(0) + ones(1), 1, 8);
      }
    }
    return bits;
  }

  /// From 0 to 1, rounded to the 256 levels at which it is shown.
  static double level(Quantum value, int bits) {
    const unsigned stored = value >> (QuantumDepth - bits);
    return std::round(255.0 * stored / ((1U << bits) - 1)) / 255;
  }

  static bool start_library() {
    ExceptionInfo ignored;
    GetExceptionInfo(&ignored);
    InitializeMagickEx(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, &ignored);
    DestroyExceptionInfo(&ignored);
    SetMagickResourceLimit(PixelsResource, most_pixels);
    SetMagickResourceLimit(ThreadsResource, 1);
    return true;
  }

  void check(bool has_worked) const {
    if (!has_worked || problem_.severity >= ErrorException) {
      throw file_.error(
          fmt::format("the picture is damaged, or has over {} pixels: {}", most_pixels,
                      problem_.reason != nullptr ? problem_.reason : "no reason given"));
    }
  }

  UserFile file_;
  ExceptionInfo problem_{};
  std::unique_ptr<ImageInfo, void (*)(ImageInfo*)> options_{nullptr, DestroyImageInfo};
};

}  // namespace trellis
