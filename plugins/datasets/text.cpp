// Language modelling by characters: the class at each position of a row is the character after it.
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <trellis/characters.hpp>
#include <trellis/dataset.hpp>
#include <trellis/text_file.hpp>

using namespace trellis;

namespace {

constexpr std::size_t most_text_bytes = 100'000'000;

/// With composed accents and one kind of line end, so that it is the same however it was saved.
std::string read_text(const UserFile& file, const Settings& settings) {
  TextFile reader(file, settings.text("encoding"));
  std::string text;
  char last = 0;
  for (std::string_view piece = reader.next(); !piece.empty(); piece = reader.next()) {
    for (const char byte : piece) {
      if (byte != '\n' || last != '\r') {
        text += byte == '\r' ? '\n' : byte;
      }
      last = byte;
    }
    if (text.size() > most_text_bytes) {
      throw file.error("a text may have at most 100 MB");
    }
  }
  return composed(text);
}

/// Calls `visit` with the bytes of each Unicode code point.
void for_each_character(std::string_view text, auto visit) {
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
  while (!text.empty()) {
    const std::size_t size =
        std::find_if(text.begin() + 1, text.end(), starts_character) - text.begin();
    visit(text.substr(0, size));
    text.remove_prefix(size);
  }
}

}  // namespace

struct TextDataset {
  static constexpr auto help =
      "Characters of a file as tokens, with the next one as the class at every position";
  static inline const Parameters parameters{
      Path{"path", "The text, plain or gzipped"}.required(),
      Text{"encoding", "UTF-8", "Its encoding, by any name that iconv knows"},
      Integer{"context", 32, "The characters in a row", at_least_one},
      Integer{"stride", no_default,
              "Characters from one row's start to the next; by default `context`", at_least_one}};
  static inline const Words split_keys{"validation", "test", "cv",        "cv_fold",
                                       "scale",      "seed", "train_size"};

  static void read(Dataset& data, const Settings& settings) {
    const std::string text = read_text({settings.text("path"), settings.key("path")}, settings);
    // UTF-8 sorts as its code points do.
    std::map<std::string_view, double> token_of;
    for_each_character(text, [&](std::string_view each) { token_of[each]; });
    Column next{"next"};
    for (auto& [character, token] : token_of) {
      token = next.categories.size();
      next.categories.push_back(character_name(character));
    }
    const auto tokens = std::make_shared<std::vector<double>>();
    tokens->reserve(text.size());
    for_each_character(text, [&](std::string_view each) { tokens->push_back(token_of[each]); });

    const std::size_t context = settings.count("context");
    const std::size_t stride = settings.has("stride") ? settings.count("stride") : context;
    if (tokens->size() <= context) {
      throw settings.error(
          "context", fmt::format("a row and the character after it need {}, and the text has {}",
                                 counted(context + 1, "character"), tokens->size()));
    }
    if (token_of.size() < 2) {
      throw settings.error("path", "the text has only one kind of character");
    }
    Rows& rows = data.rows;
    rows.count = (tokens->size() - context - 1) / stride + 1;
    check_dataset_size(settings, "stride", rows.count, 2.0 * context);
    rows.shared_features = [tokens, stride](std::size_t row, double* /*room*/) {
      return tokens->data() + row * stride;
    };
    rows.targets.reserve(rows.count * context);
    for (std::size_t row = 0; row < rows.count; ++row) {
      std::copy_n(tokens->data() + row * stride + 1, context, std::back_inserter(rows.targets));
    }

    Schema& schema = data.schema;
    for (std::size_t position = 1; position <= context; ++position) {
      schema.features.push_back({fmt::format("x{}", position)});
    }
    schema.targets = {next};
    schema.positions = context;
    schema.vocabulary = token_of.size();
    schema.has_class_indices = true;
    data.holds_out = true;
    data.overlapping_rows = context / stride;
    data.notes.push_back(counted(tokens->size(), "character"));
  }

  /// A text in pieces of `context` characters, of which the last is filled up with token 0.
  static NewRows read_new_rows(const Settings& settings, const Schema& schema,
                               const NewFile& file) {
    file.refuse_kept_columns();
    std::map<std::string, double> token_of;
    for (const std::string& name : schema.targets[0].categories) {
      token_of.emplace(name, token_of.size());
    }
    const UserFile source{file.path};
    NewRows read{.kept = {{"character"}}};
    std::size_t line = 1;
    for_each_character(read_text(source, settings), [&](std::string_view character) {
      const std::string& name = read.kept[0].cells.emplace_back(character_name(character));
      const auto known = token_of.find(name);
      if (known == token_of.end()) {
        throw source.error(line,
                           fmt::format("the training text lacks the character {}", shown(name)));
      }
      read.inputs.push_back(known->second);
      line += character == "\n" ? 1 : 0;
    });
    if (read.inputs.empty()) {
      throw source.error("it has no text");
    }
    read.spare_positions = round_up(read.inputs.size(), schema.positions) - read.inputs.size();
    read.inputs.resize(read.inputs.size() + read.spare_positions);
    return read;
  }
};

TRELLIS_DATASET(TextDataset, "text")
