#include "cli/support/slurm.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>

#include <fmt/format.h>

#include <trellis/error.hpp>

namespace trellis::cli {
namespace {

/// What the program prints, if it ends with status 0. Its complaints go to our standard error.
std::string output_of(std::vector<std::string> words) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  ::close(ends[1]);

  std::string output;
  std::array<char, 256> chunk{};
  for (ssize_t size = 0; (size = ::read(ends[0], chunk.data(), chunk.size())) > 0;) {
    output.append(chunk.data(), size);
  }
  ::close(ends[0]);
  if (error != 0) {
    throw InputError(fmt::format("cannot run {}: {}; is Slurm on this machine's PATH?", words[0],
                                 std::strerror(error)));
  }
  if (int status = 0; ::waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error(words[0] + " did not accept the job");
  }
  return output;
}

}  // namespace

std::string sbatch(std::vector<std::string> words) {
  words.insert(words.begin(), {"sbatch", "--parsable"});
  const std::string answer = output_of(std::move(words));
  std::string job = answer.substr(0, answer.find_first_not_of("0123456789"));
  if (job.empty()) {
    throw std::runtime_error(fmt::format("sbatch gave no job number, but '{}'", answer));
  }
  return job;
}

std::string log_option(const std::filesystem::path& folder, const std::string& pattern) {
  std::string option = "--output=";
  for (const char letter : folder.native()) {
    if (letter == '\\') {
      throw InputError(fmt::format("Slurm cannot write logs to {}, whose name holds a backslash",
                                   folder.string()));
    }
    option.append(letter == '%' ? 2 : 1, letter);
  }
  return option + '/' + pattern;
}

}  // namespace trellis::cli
