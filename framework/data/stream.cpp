#include "data/stream.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "data/stratify.hpp"

namespace trellis {
namespace {

// Positions in `Stream::samples`, beyond those that are the numbers of samples.
constexpr std::uint64_t generated_rows = std::uint64_t{1} << 63U;
constexpr std::uint64_t generated_orders = std::uint64_t{1} << 62U;

/// The training rows of `generate`, which gets the seed's usual numbers until it has added the
/// first of them. So whatever it draws for the whole problem, such as a teacher, stays as it is.
/// Each later row gets numbers of its own, from `position_of(row)`. Nothing if it does not `add`
/// every row.
std::optional<Rows> generate_afresh(const Generator& generator, std::uint64_t seed,
                                    const auto& position_of) {
  Dataset data = *generator.before_drawing;
  Random random(seed, Stream::data);
  std::size_t added = 0;
  data.rows.after_add = [&] {
    random = Random(seed, Stream::samples, generated_rows | position_of(++added));
  };
  generator.plugin->generate(data, *generator.settings, random);
  data.rows.after_add = nullptr;
  return added == data.rows.count ? std::optional(std::move(data.rows)) : std::nullopt;
}

std::span<const double> cells_of(const std::vector<double>& cells, const Rows& rows,
                                 std::size_t row) {
  const std::size_t width = cells.size() / rows.count;
  return std::span(cells).subspan(row * width, width);
}

bool is_same_row(const Rows& some, const Rows& other, std::size_t row) {
  const auto is_same = [](double one, double two) {
    return one == two || (std::isnan(one) && std::isnan(two));
  };
  return std::ranges::all_of(std::array{&Rows::features, &Rows::targets}, [&](auto part) {
    return std::ranges::equal(cells_of(some.*part, some, row), cells_of(other.*part, other, row),
                              is_same);
  });
}

/// Whether each row after the first follows from its own random numbers, and from no other row's:
/// other numbers for every second row must change some of those rows, and none of the rest.
bool draws_row_by_row(const Generator& generator, const Rows& fixed) {
  const auto plain = generate_afresh(generator, 0, [](std::size_t row) { return row; });
  if (!plain || plain->count != fixed.count || !is_same_row(*plain, fixed, 0)) {
    return false;
  }
  bool has_changed = false;
  for (const std::size_t parity : {0, 1}) {
    const auto is_redrawn = [&](std::size_t row) { return row > 0 && row % 2 == parity; };
    const auto mixed = generate_afresh(
        generator, 0, [&](std::size_t row) { return is_redrawn(row) ? fixed.count + row : row; });
    if (!mixed || mixed->count != fixed.count) {
      return false;
    }
    for (std::size_t row = 0; row < fixed.count; ++row) {
      if (!is_same_row(*mixed, *plain, row)) {
        if (!is_redrawn(row)) {
          return false;
        }
        has_changed = true;
      }
    }
  }
  return has_changed;
}

/// Hands out the rows of one `generate_afresh` after another, all but their first. They are
/// shuffled, since a plugin may make them class by class.
class GeneratedRows {
 public:
  GeneratedRows(const Generator& generator, std::uint64_t seed, std::size_t rows)
      : generator_(generator), seed_(seed), fresh_rows_(rows - 1) {}

  void operator()(Rows& into, std::uint64_t number, Random& /*random*/) {
    if (const std::uint64_t round = number / fresh_rows_; round != round_) {
      generate(round);
    }
    const std::size_t row = 1 + order_[number % fresh_rows_];
    into.add(cells_of(rows_.features, rows_, row), cells_of(rows_.targets, rows_, row));
  }

 private:
  void generate(std::uint64_t round) {
    auto rows = generate_afresh(generator_, seed_,
                                [&](std::size_t row) { return round * fresh_rows_ + row; });
    if (!rows || rows->count != fresh_rows_ + 1) {
      throw InputError("dataset.type", "a dataset must have as many rows for every draw");
    }
    rows_ = std::move(*rows);
    order_.resize(fresh_rows_);
    Random(seed_, Stream::samples, generated_orders | round).permute(order_);
    round_ = round;
  }

  Generator generator_;
  std::uint64_t seed_;
  std::size_t fresh_rows_;
  std::optional<std::uint64_t> round_;
  Rows rows_;
  std::vector<std::uint32_t> order_;
};

/// How a sample's features or targets become a network's numbers.
struct CellEncoding {
  CellEncoding(std::vector<Column> of, std::vector<double> missing, Scaling by)
      : columns(std::move(of)), fill(std::move(missing)), scaling(std::move(by)) {
    for (const Column& column : columns) {
      width += column.width();
      has_categories |= !column.categories.empty();
    }
  }

  /// `room` is scratch.
  template <class T>
  void write(const std::vector<double>& cells, std::size_t rows, std::vector<double>& room,
             T* to) const {
    if (cells.size() != rows * columns.size()) {
      throw InputError("dataset.type",
                       "every streamed row must have " + counted(columns.size(), "number"));
    }
    if (!has_categories && fill.empty() && scaling.offset.empty()) {
      std::ranges::copy(cells, to);
      return;
    }
    room.resize(width);
    for (std::size_t row = 0; row < rows; ++row) {
      const double* values = &cells[row * columns.size()];
      if (has_categories) {
        check_categories(values);
        encode_row(columns, values, room.data());
        values = room.data();
      }
      for (std::size_t index = 0; index < width; ++index) {
        const bool is_filled = !fill.empty() && std::isnan(values[index]);
        *to++ = static_cast<T>(scaling.apply(index, is_filled ? fill[index] : values[index]));
      }
    }
  }

  void check_categories(const double* cells) const {
    for (const Column& column : columns) {
      if (const double cell = *cells++;
          !column.categories.empty() && (cell < 0 || cell >= column.width())) {
        throw InputError("dataset.type",
                         fmt::format("a streamed row has {} = {}, which is not the index of a "
                                     "category",
                                     column.name, cell));
      }
    }
  }

  std::vector<Column> columns;
  std::vector<double> fill;
  Scaling scaling;
  std::size_t width = 0;
  bool has_categories = false;
};

/// What the copies of one stream share.
struct StreamRule {
  CellEncoding inputs;
  CellEncoding targets;
  bool targets_are_inputs;
  /// 0 unless the inputs are tokens.
  std::size_t vocabulary;
  double label_noise;
  std::size_t classes;
  std::vector<double> two_values;
  std::uint64_t seed;

  void mislabel(double& target, Random& random) const {
    if (two_values.empty()) {
      target = (static_cast<std::size_t>(target) + 1 + random.below(classes - 1)) % classes;
    } else {
      target = target == two_values[0] ? two_values[1] : two_values[0];
    }
  }

  void check_tokens(const std::vector<double>& features) const {
    for (const double token : features) {
      if (token < 0 || token >= vocabulary || token != std::floor(token)) {
        throw InputError("dataset.type",
                         fmt::format("a streamed row has the token {}, but the fixed rows have "
                                     "only those below {}",
                                     token, vocabulary));
      }
    }
  }
};

template <class T>
struct EncodedStream {
  void operator()(std::uint64_t first, std::size_t count, T* inputs, T* targets) {
    rows.count = 0;
    rows.features.clear();
    rows.targets.clear();
    for (std::uint64_t number = first; number < first + count; ++number) {
      Random random(rule->seed, Stream::samples, number);
      draw(rows, number, random);
      if (rule->label_noise > 0 && !rows.targets.empty() && random.uniform() < rule->label_noise) {
        rule->mislabel(rows.targets.back(), random);
      }
    }
    if (rule->vocabulary > 0 && !rule->inputs.has_categories) {
      rule->check_tokens(rows.features);
    }
    rule->inputs.write(rows.features, count, room, inputs);
    rule->targets.write(rule->targets_are_inputs ? rows.features : rows.targets, count, room,
                        targets);
  }

  std::shared_ptr<const StreamRule> rule;
  SampleDrawer draw;
  Rows rows;
  std::vector<double> room;
};

}  // namespace

void check_can_stream(const Dataset& data, const Generator& generator, bool has_history) {
  const auto refusal = [&](std::string_view reason) {
    return generator.settings->error(
        "stream", fmt::format("the dataset {} has no fresh samples to stream, because {}",
                              generator.settings->text("type"), reason));
  };
  if (data.holds_out) {
    throw refusal("its rows are read from a file");
  }
  if (data.schema.task >= Task::custom) {
    throw refusal("it is one problem, and not a set of samples");
  }
  if (has_history) {
    throw refusal("with `history` its rows are one series in time");
  }
  if (!data.windows.empty() || data.overlapping_rows) {
    throw refusal("its rows are one series in time");
  }
  if (data.draw) {
    return;
  }
  if (generator.before_drawing == nullptr) {
    throw refusal("with these settings none of its rows is random");
  }
  if (data.rows.count < 2 || !draws_row_by_row(generator, data.rows)) {
    throw refusal(
        "its rows are not drawn one by one, each with random numbers of its own (such a plugin "
        "can set `Dataset::draw`)");
  }
}

SampleDrawer drawer_of_generated_rows(const Generator& generator, std::uint64_t seed,
                                      std::size_t rows) {
  return GeneratedRows(generator, seed, rows);
}

template <class T>
SampleStream<T> sample_stream(const Dataset& data, const Data<T>& fixed, double label_noise,
                              std::uint64_t seed) {
  const Schema& schema = data.schema;
  const auto target_fill = data.targets_are_inputs ? fixed.input_fill : std::vector<double>{};
  StreamRule rule{.inputs = {schema.features, fixed.input_fill, fixed.input_scaling},
                  .targets = {schema.targets, target_fill, fixed.target_scaling},
                  .targets_are_inputs = data.targets_are_inputs,
                  .vocabulary = fixed.holds_tokens ? schema.vocabulary : 0,
                  .label_noise = label_noise,
                  .classes = count_classes(schema),
                  .two_values = schema.two_values,
                  .seed = seed};
  return EncodedStream<T>{std::make_shared<const StreamRule>(std::move(rule)), data.draw};
}

template SampleStream<float> sample_stream(const Dataset&, const Data<float>&, double,
                                           std::uint64_t);
template SampleStream<double> sample_stream(const Dataset&, const Data<double>&, double,
                                            std::uint64_t);

}  // namespace trellis
