#pragma once

#include <trellis/contract.hpp>
#include <trellis/random.hpp>

namespace trellis {

struct Dataset;
TRELLIS_HOOK(ReadHook, read);
TRELLIS_HOOK(GenerateHook, generate);

// A function that would take a temporary too works on a copy, and what it does is lost.
template <class Author>
concept Reads = requires(Dataset& data, const Settings& settings) {
  Author::read(data, settings);
} && !std::invocable<ReadHook<Author>, Dataset, const Settings&>;
template <class Author>
concept Generates =
    requires(Dataset& data, const Settings& settings, Random& random) {
      Author::generate(data, settings, random);
    } && !std::invocable<GenerateHook<Author>, Dataset, const Settings&, Random&> &&
    !std::invocable<GenerateHook<Author>, Dataset&, const Settings&, Random>;
template <class Author>
concept DatasetSource =
    (Reads<Author> || Generates<Author>)&&(Reads<Author> || ReadHook<Author>::is_absent) &&
    (Generates<Author> || GenerateHook<Author>::is_absent);

template <class Author>
struct DatasetContract : PluginContract<Author, DatasetSource<Author>> {
  static_assert(DatasetSource<Author>,
                "a dataset needs `static void read(Dataset&, const Settings&)`, `static void "
                "generate(Dataset&, const Settings&, Random&)`, or both");
};

}  // namespace trellis
