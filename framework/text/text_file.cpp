#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <utf8proc.h>
#include <zlib.h>

#include <trellis/text_file.hpp>

#include "text/table_other_formats.hpp"

namespace trellis {
namespace {

constexpr std::size_t text_piece_bytes = std::size_t{1} << 18U;

bool is_ascii(std::string_view text) {
  std::uint64_t seen = 0;
  for (; text.size() >= sizeof seen; text.remove_prefix(sizeof seen)) {
    std::uint64_t word = 0;
    text.copy(reinterpret_cast<char*>(&word), sizeof word);
    seen |= word;
  }
  for (const char byte : text) {
    seen |= static_cast<unsigned char>(byte);
  }
  return (seen & 0x8080808080808080U) == 0;
}

std::string map_unicode(std::string_view text, unsigned options) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), text.size(), &mapped,
                   static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<char*>(mapped), size);
}

/// The bytes of a file, unpacked if it is gzipped. zlib's `gzread` would take anything between two
/// members for the end of the file.
class UnpackedFile {
 public:
  explicit UnpackedFile(const UserFile& file)
      : file_(file), stream_(std::fopen(file.path.c_str(), "rbe"), std::fclose) {
    if (!stream_) {
      throw file.error(std::generic_category().message(errno));
    }
    refill();
    is_packed_ = stored_.starts_with("\x1F\x8B");
    constexpr int gzip_only = 16;
    if (is_packed_ && inflateInit2(&inflater_, MAX_WBITS + gzip_only) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  UnpackedFile(const UnpackedFile&) = delete;
  UnpackedFile& operator=(const UnpackedFile&) = delete;
  ~UnpackedFile() { inflateEnd(&inflater_); }

  /// Fewer than `room` only at the end.
  std::size_t read(char* into, std::size_t room) {
    if (!is_packed_) {
      const std::size_t first = std::exchange(inflater_.avail_in, 0);
      return stored_.copy(into, first) + read_stored(into + first, room - first);
    }
    inflater_.next_out = reinterpret_cast<Bytef*>(into);
    inflater_.avail_out = room;
    while (inflater_.avail_out > 0) {
      const bool has_more = inflater_.avail_in > 0 || refill();
      if (is_between_members_ && !has_more) {
        break;
      }
      if (is_between_members_ && *inflater_.next_in == 0) {  // padding
        ++inflater_.next_in;
        --inflater_.avail_in;
        continue;
      }
      const int status = inflate(&inflater_, Z_NO_FLUSH);
      is_between_members_ = status == Z_STREAM_END;
      if (is_between_members_) {
        inflateReset(&inflater_);
      } else if (status != Z_OK) {
        throw file_.error("the gzip data is damaged, cut short, or followed by other data");
      }
    }
    return room - inflater_.avail_out;
  }

 private:
  std::size_t read_stored(char* into, std::size_t room) {
    const std::size_t count = std::fread(into, 1, room, stream_.get());
    if (std::ferror(stream_.get()) != 0) {
      throw file_.error(std::generic_category().message(errno));
    }
    return count;
  }

  bool refill() {
    stored_.resize(text_piece_bytes / 4);
    stored_.resize(read_stored(stored_.data(), stored_.size()));
    inflater_.next_in = reinterpret_cast<Bytef*>(stored_.data());
    inflater_.avail_in = stored_.size();
    return !stored_.empty();
  }

  const UserFile& file_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
  std::string stored_;
  z_stream inflater_{};
  bool is_packed_ = false;
  bool is_between_members_ = false;
};

}  // namespace

struct TextFile::State {
  UserFile file;
  std::string encoding;
  bool is_utf8 = false;
  std::unique_ptr<UnpackedFile> stream;
  std::unique_ptr<void, int (*)(iconv_t)> converter{nullptr, iconv_close};
  /// The bytes read, of which the last `unconverted` are the start of a character.
  std::string bytes;
  std::size_t unconverted = 0;
  std::string converted;
  bool has_started = false;

  /// False at the end of the file.
  bool read() {
    bytes.erase(0, bytes.size() - unconverted);
    bytes.resize(unconverted + text_piece_bytes);
    const std::size_t count = stream->read(bytes.data() + unconverted, text_piece_bytes);
    bytes.resize(unconverted + count);
    return count > 0;
  }

  [[nodiscard]] InputError not_text(std::string_view sign = "") const {
    refuse_binary_formats(bytes, file);
    return file.error(fmt::format(
        "this is not {} text{}; name its encoding, such as `encoding = windows-1252`, `gbk` or, "
        "for a spreadsheet's \"Unicode text\", `utf-16`",
        encoding, sign));
  }

  std::string_view convert() {
    if (is_utf8 && is_ascii(bytes)) {
      return bytes;
    }
    converted.resize(4 * bytes.size());
    char* from = bytes.data();
    char* to = converted.data();
    std::size_t room = converted.size();
    unconverted = bytes.size();
    if (iconv(converter.get(), &from, &unconverted, &to, &room) == static_cast<std::size_t>(-1) &&
        errno == EILSEQ) {
      throw not_text();
    }
    return {converted.data(), to};
  }
};

TextFile::TextFile(UserFile file, const std::string& encoding)
    : state_(std::make_unique<State>(State{std::move(file), encoding})) {
  const std::string name = folded(encoding);
  state_->is_utf8 = name == "utf-8" || name == "utf8";
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InputError("dataset.encoding",
                     fmt::format("{} is not an encoding; `iconv -l` lists them", shown(encoding)));
  }
  state_->converter.reset(converter);
  state_->stream = std::make_unique<UnpackedFile>(state_->file);
}

TextFile::~TextFile() = default;

std::string_view TextFile::next() {
  while (state_->read()) {
    std::string_view text = state_->convert();
    if (!std::exchange(state_->has_started, true) && text.starts_with("\uFEFF")) {
      text.remove_prefix(3);
    }
    if (text.find('\0') != std::string_view::npos) {
      throw state_->not_text(", for it holds NUL bytes");
    }
    if (!text.empty()) {
      return text;
    }
  }
  if (state_->unconverted > 0) {
    throw state_->not_text();
  }
  return {};
}

std::string composed(std::string_view text) {
  return is_ascii(text) ? std::string(text) : map_unicode(text, UTF8PROC_COMPOSE);
}

std::string folded(std::string_view text) {
  std::string name = map_unicode(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                                           UTF8PROC_IGNORE | UTF8PROC_STRIPCC);
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '_'; });
  if (name.ends_with('.')) {
    name.pop_back();
  }
  return name;
}

}  // namespace trellis
