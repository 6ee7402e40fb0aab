#include <trellis/dataset.hpp>

#include "classes.hpp"
#include "idx_file.hpp"

using namespace trellis;

struct Idx {
  static constexpr auto help = "Pictures and labels in MNIST's format; bytes are divided by 255";
  static inline const Parameters parameters{
      Path{"images", "The pictures, plain or gzipped"}.required(),
      Path{"labels", "Their classes; needed unless `target = inputs`"},
      Path{"test_images", "Pictures for the test set"},
      Path{"test_labels", "The class labels of those pictures"}, autoencoder_parameter()};

  static constexpr std::size_t most_pixels = std::size_t{1} << 22U;

  static IdxFile read_rows(Rows& rows, const Settings& settings, const char* images_key,
                           const char* labels_key) {
    IdxFile images({settings.text(images_key), settings.key(images_key)});
    std::optional<IdxFile> labels;
    if (!settings.has("target")) {
      if (!settings.has(labels_key)) {
        throw settings.error(labels_key, "the pictures need labels, or `target = inputs`");
      }
      labels.emplace(UserFile{settings.text(labels_key), settings.key(labels_key)});
    }
    if (labels && labels->width != 1) {
      throw settings.error(labels_key, "this file holds pictures, not labels");
    }
    if (images.shape.size() == 1) {
      throw settings.error(images_key, "this file holds labels, not pictures");
    }
    if (images.width > most_pixels) {
      throw settings.error(images_key, fmt::format("a picture may have {} values", most_pixels));
    }
    if (labels && labels->shape[0] != images.shape[0]) {
      throw settings.error(labels_key,
                           fmt::format("it has {} for {}", counted(labels->shape[0], "label"),
                                       counted(images.shape[0], "picture")));
    }
    rows.count = images.shape[0];
    rows.bytes = images.values;
    if (labels) {
      rows.targets.assign(labels->values.get(), labels->values.get() + rows.count);
    }
    return images;
  }

  static void read(Dataset& data, const Settings& settings) {
    const IdxFile images = read_rows(data.rows, settings, "images", "labels");
    if (settings.has("test_images") || settings.has("test_labels")) {
      const IdxFile test = read_rows(data.test, settings, "test_images", "test_labels");
      if (test.width != images.width) {
        throw settings.error("test_images",
                             fmt::format("these pictures have {}, and those for training {}",
                                         counted(test.width, "value"), images.width));
      }
    }
    for (std::size_t pixel = 1; pixel <= images.width; ++pixel) {
      data.schema.features.push_back({fmt::format("x{}", pixel)});
    }
    if (settings.has("target")) {
      make_autoencoder(data, settings);
    } else {
      number_classes(data, "label");
    }
    data.schema.picture_width = images.shape.size() == 3 ? images.shape[2] : 0;
    data.holds_out = true;
  }

  static std::vector<double> read_inputs(const Settings& /*settings*/, const Schema& schema,
                                         const std::string& path) {
    const UserFile file{path};
    const IdxFile images(file);
    if (images.width != schema.inputs) {
      throw file.error(fmt::format("these pictures have {}, and the network has {}",
                                   counted(images.width, "value"),
                                   counted(schema.inputs, "input")));
    }
    std::vector<double> inputs(images.shape[0] * images.width);
    std::transform(images.values.get(), images.values.get() + inputs.size(), inputs.begin(),
                   [](std::uint8_t byte) { return byte / 255.0; });
    return inputs;
  }
};

TRELLIS_DATASET(Idx, "idx")
