#include <algorithm>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include <trellis/initialiser.hpp>
#include <trellis/text_file.hpp>

using namespace trellis;

class Given final : public InitialiserPlugin {
 public:
  Given() {
    help = "The weights that you give, in the order in which results store them";
    parameters = {
        Text{"values", no_default, "The weights, separated by spaces", Parameter::Type::numbers},
        Path{"path", "A text file of the weights, separated by spaces, commas or line breaks"}};
  }

  void check(const Settings& settings, std::size_t weights) const override {
    if (settings.has("values") == settings.has("path")) {
      throw InputError("model.init", "`given` needs either init.values or init.path");
    }
    if (const std::size_t count = values(settings).size(); count != weights) {
      throw settings.error(
          settings.has("path") ? "path" : "values",
          fmt::format("{} {} given, but the model has {}", counted(count, "weight"),
                      count == 1 ? "is" : "are", weights));
    }
  }

  void fill(const Settings& settings, std::span<const LayerStart> /*layers*/,
            std::span<double> weights) const override {
    std::ranges::copy(values(settings), weights.begin());
  }

 private:
  std::vector<double> values(const Settings& settings) const {
    if (!settings.has("path")) {
      return settings.numbers("values");
    }
    // Read once, so that every run starts from the weights that were checked.
    const std::scoped_lock lock(mutex_);
    const std::string& path = settings.text("path");
    if (!files_.contains(path)) {
      files_[path] = read(settings);
    }
    return files_[path];
  }

  static std::vector<double> read(const Settings& settings) {
    const std::string key = settings.key("path");
    TextFile file({settings.text("path"), key}, "UTF-8");
    std::string text;
    for (std::string_view piece; !(piece = file.next()).empty();) {
      text += piece;
    }
    std::ranges::replace(text, ',', ' ');
    return Settings(Settings::Values{{key, text}}).numbers(key);
  }

  mutable std::mutex mutex_;
  mutable std::map<std::string, std::vector<double>> files_;
};
TRELLIS_PLUGIN(Given, "given")
