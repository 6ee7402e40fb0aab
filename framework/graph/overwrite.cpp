#include <algorithm>
#include <set>

#include "graph/program.hpp"

namespace trellis {
namespace {

using Places = std::set<std::pair<std::int64_t, Shape>>;

class Overwriter {
 public:
  explicit Overwriter(Program& program) : arrays_(program.arrays), users_(arrays_.size()) {
    for (const auto* operations : {&program.forward, &program.backward, &program.finish}) {
      for (const Operation& operation : *operations) {
        for_each_view(operation, [&](std::size_t owner, const View&) {
          users_[owner].push_back({&operation, operations == &program.backward});
        });
      }
    }
    users_[owner_of(program.output, arrays_)].emplace_back();  // the caller reads it afterwards
  }

  void overwrite_an_input(const Operation& map, std::size_t result) {
    if (!is_plain_work(arrays_[result]) || arrays_[result].replaces ||
        users_[result].front().operation != &map) {
      return;
    }
    // From the last, since the gradient above is sure to be read.
    for (auto input = map.inputs.rbegin(); input != map.inputs.rend(); ++input) {
      const std::size_t owner = owner_of(input->array, arrays_);
      if (owner != result && is_plain_work(arrays_[owner]) &&
          arrays_[owner].size == arrays_[result].size &&
          arrays_[owner].row == arrays_[result].row && is_last_reader(map, owner) &&
          places_of(map, owner) == places_of(map, result)) {
        arrays_[result].replaces = owner;
        users_[owner].insert(users_[owner].end(), users_[result].begin(), users_[result].end());
        return;
      }
    }
  }

 private:
  struct User {
    const Operation* operation = nullptr;
    bool is_backward = false;
  };

  template <class Visit>
  void for_each_view(const Operation& operation, Visit visit) const {
    const auto if_there = [&](const View& view) {
      if (view.array != no_array) {
        visit(owner_of(view.array, arrays_), view);
      }
    };
    std::ranges::for_each(operation.inputs, if_there);
    std::ranges::for_each(operation.results, if_there);
  }

  [[nodiscard]] Places places_of(const Operation& operation, std::size_t owner) const {
    Places places;
    for_each_view(operation, [&](std::size_t used, const View& view) {
      if (used == owner) {
        places.emplace(view.offset, view.strides);
      }
    });
    return places;
  }

  /// The other operations of its scan run again after it.
  [[nodiscard]] bool is_last_reader(const Operation& map, std::size_t owner) const {
    const auto follows = [&](const User& user) {
      const auto reads = [&](const View& input) { return owner_of(input.array, arrays_) == owner; };
      return map.scan != 0 && user.operation != nullptr && user.operation != &map &&
             user.operation->scan == map.scan &&
             (map.kind == Operation::Kind::map ? std::ranges::any_of(user.operation->inputs, reads)
                                               : user.is_backward);
    };
    const auto writes = [&](const Result& result) {
      return result.array != no_array && owner_of(result.array, arrays_) == owner;
    };
    return users_[owner].back().operation == &map && std::ranges::none_of(users_[owner], follows) &&
           std::ranges::none_of(map.results, writes);
  }

  std::vector<Array>& arrays_;
  /// Of each array's memory, in order.
  std::vector<std::vector<User>> users_;
};

}  // namespace

void overwrite_inputs(Program& program) {
  Overwriter overwriter(program);
  for (const auto* operations : {&program.forward, &program.backward}) {
    for (const Operation& map : *operations) {
      for (const Result& result : map.results) {
        if (map.formula && result.array != no_array && own_shape(result, map.shape) == map.shape) {
          overwriter.overwrite_an_input(map, result.array);
        }
      }
    }
  }
}

}  // namespace trellis
