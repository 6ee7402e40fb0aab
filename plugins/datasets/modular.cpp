// a ∘ b mod p for all pairs, the task on which grokking was found (Power et al. 2022).
#include <numeric>

#include <trellis/dataset.hpp>

#include "classes.hpp"

using namespace trellis;

struct Modular {
  static constexpr auto help = "Arithmetic on two tokens; the class is the result's remainder";
  static inline const Parameters parameters{
      Integer{"modulus", 97, "The number of tokens, and of classes", {.low = 2}},
      Choice{"operation",
             {"add", "subtract", "multiply", "divide"},
             "Of a and b; `divide` has only the b that have an inverse"},
      Choice{"coding", {"tokens", "one_hot"}, "Two whole numbers, or two one-hot vectors"},
      Real{"test", 0.5, "Share of the pairs held out for testing", below_one}};
  static inline const Words split_keys{"validation", "cv",         "cv_fold",    "scale",
                                       "seed",       "train_size", "label_noise"};

  static void read(Dataset& data, const Settings& settings) {
    const bool is_one_hot = settings.is("coding", "one_hot");
    const double size = settings.real("modulus");
    check_dataset_size(settings, "modulus", size * size, is_one_hot ? 3 * size : size + 2);
    const std::size_t modulus = settings.count("modulus");
    for (const char* name : {"a", "b"}) {
      data.schema.features.push_back(numbered_classes(name, is_one_hot ? modulus : 0));
    }
    data.schema.targets = {numbered_classes("result", modulus)};

    const std::string& operation = settings.text("operation");
    for (std::size_t a = 0; a < modulus; ++a) {
      for (std::size_t b = 0; b < modulus; ++b) {
        if (operation == "divide" && std::gcd(b, modulus) != 1) {
          continue;
        }
        const std::size_t result = operation == "add"        ? a + b
                                   : operation == "subtract" ? a + modulus - b
                                   : operation == "multiply" ? a * b
                                                             : a * inverse(b, modulus);
        data.rows.add({static_cast<double>(a), static_cast<double>(b)},
                      {static_cast<double>(result % modulus)});
      }
    }
  }

  static std::size_t inverse(std::size_t number, std::size_t modulus) {
    std::size_t found = 1;
    while (found * number % modulus != 1) {
      ++found;
    }
    return found;
  }
};

TRELLIS_DATASET(Modular, "modular")
