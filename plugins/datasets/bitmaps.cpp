#include <filesystem>

#include <fnmatch.h>

#include "picture_file.hpp"
#include "probes.hpp"

using namespace trellis;

struct Bitmaps {
  static constexpr auto help = "Pictures as patterns for a Hopfield memory: dark is +1, light -1";
  static inline const Parameters parameters = with_probe_parameters(
      {Text{"images", no_default, "BMP or PNG files of one size; a name may hold * and ?",
            Parameter::Type::paths}
           .required(),
       Text{"probes", no_default, "Pictures of your own to recall from", Parameter::Type::paths}});
  static inline const Words split_keys{"seed"};

  /// The files that `pattern` names, sorted. Only its last part is a pattern.
  static std::vector<UserFile> matching_files(const UserFile& pattern) {
    const std::filesystem::path path(pattern.path);
    std::error_code ignored;
    if (path.filename().string().find_first_of("*?[") == std::string::npos ||
        std::filesystem::exists(path, ignored)) {
      return {pattern};
    }
    std::vector<UserFile> files;
    const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
      if (fnmatch(path.filename().c_str(), entry.path().filename().c_str(), FNM_PERIOD) == 0) {
        files.push_back({entry.path(), pattern.key});
      }
    }
    if (files.empty()) {
      throw pattern.error("no file matches");
    }
    std::ranges::sort(files, {}, &UserFile::path);
    return files;
  }

  /// The first picture sets the size in `schema`, and all others must have it.
  static std::vector<std::vector<double>> read_pictures(const UserFile& pattern, Schema& schema) {
    std::vector<std::vector<double>> pictures;
    for (const UserFile& file : matching_files(pattern)) {
      Picture picture = PictureCodec(file).read();
      if (schema.picture_width == 0) {
        schema.picture_width = picture.width;
        schema.inputs = picture.ink.size();
      }
      if (picture.width != schema.picture_width || picture.ink.size() != schema.inputs) {
        throw file.error(fmt::format(
            "pictures must have one size: this is {} x {} pixels, and the first stored is {} x {}",
            picture.width, picture.height(), schema.picture_width,
            schema.inputs / schema.picture_width));
      }
      pictures.push_back(std::move(picture.ink));
    }
    return pictures;
  }

  static void read(Dataset& data, const Settings& settings) {
    for (const auto& [key, add] :
         {std::pair{"images", &store_pattern}, {"probes", &add_given_probe}}) {
      for (const std::string& pattern : settings.items(key)) {
        for (const auto& picture : read_pictures({pattern, settings.key(key)}, data.schema)) {
          check_dataset_size(settings, key, data.rows.count + data.test.count, 2 * picture.size());
          add(data, picture);
        }
      }
      if (data.rows.count == 0) {
        throw settings.error(key, "no picture is given");
      }
    }
  }

  static constexpr auto generate = make_probes;

  static std::vector<double> read_inputs(const Settings& /*settings*/, const Schema& schema,
                                         const std::string& path) {
    Schema size{.inputs = schema.inputs, .picture_width = schema.picture_width};
    std::vector<double> inputs;
    for (const auto& picture : read_pictures({path}, size)) {
      inputs.insert(inputs.end(), picture.begin(), picture.end());
    }
    return inputs;
  }

  /// Several pictures are written one below the other.
  static void write_outputs(const Settings& /*settings*/, const Schema& schema,
                            std::span<const double> outputs, const std::string& path) {
    PictureCodec({path}).write({schema.picture_width, {outputs.begin(), outputs.end()}});
  }
};

TRELLIS_DATASET(Bitmaps, "bitmaps")
