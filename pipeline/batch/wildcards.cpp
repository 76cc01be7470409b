#include "pipeline/batch/wildcards.h"

#include <dirent.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <memory>
#include <span>
#include <string>

#include "config/document/text.h"
#include "warp/error.h"

namespace undistort {
namespace {

namespace fs = std::filesystem;

// How many patterns its braces stand for, at most.
double count_brace_names(std::string_view pattern) {
  struct Level {
    double before = 0;   // From the alternatives that have ended.
    double current = 1;  // From the one that has not.
  };
  std::vector<Level> open(1);
  const auto close = [&] {
    const Level inner = open.back();
    open.pop_back();
    open.back().current *= inner.before + inner.current;
  };
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\') {
      ++i;
    } else if (pattern[i] == '{') {
      open.emplace_back();
    } else if (pattern[i] == ',' && open.size() > 1) {
      open.back() = {open.back().before + open.back().current};
    } else if (pattern[i] == '}' && open.size() > 1) {
      close();
    }
  }
  while (open.size() > 1) close();
  return open.back().current;
}

// The functions that glob() calls take no argument of ours.
thread_local Wildcards::Allowance* running_allowance = nullptr;

glob_t counting_glob(Wildcards::Allowance& allowance) {
  running_allowance = &allowance;
  glob_t state{};
  state.gl_opendir = [](const char* path) -> void* {
    return --running_allowance->folders < 0 ? nullptr : opendir(path);
  };
  state.gl_readdir = [](void* folder) {
    return --running_allowance->entries < 0 ? nullptr : readdir(static_cast<DIR*>(folder));
  };
  state.gl_closedir = [](void* folder) { closedir(static_cast<DIR*>(folder)); };
  state.gl_stat = stat;
  state.gl_lstat = lstat;
  return state;
}

}  // namespace

std::vector<fs::path> Wildcards::expand(const fs::path& base, const fs::path& pattern) {
  std::error_code unreachable;
  if (fs::exists(base / pattern, unreachable)) return {pattern};
  const std::string text = pattern;
  const auto refuse = [&](const std::string& cause) {
    throw UsageError(printable(text, 200) + ": " + cause +
                     "; name the folder, which is searched to any depth, or use a list");
  };
  if (text.find("**") != std::string::npos) refuse("** is not supported");
  // Each of these is a level of recursion in glob().
  constexpr int max_levels = 100;
  if (text.size() > PATH_MAX || std::ranges::count(text, '{') + std::ranges::count(text, '/') > max_levels) {
    refuse("a pattern may have 4096 bytes, and 100 slashes and pairs of braces");
  }
  if (text.find('{') != std::string::npos) allowance_.brace_names -= count_brace_names(text);
  if (allowance_.brace_names < 0) refuse("the braces of a manifest may stand for 100,000 names");

  const bool is_in_home = text.starts_with("~/");
  std::string literal_base;
  for (const char c : base.string()) literal_base += c == '/' ? std::string("/") : std::string{'\\', c};
  glob_t found = counting_glob(allowance_);
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  const int result = glob((is_in_home ? pattern : literal_base / pattern).c_str(),
                          GLOB_BRACE | GLOB_ALTDIRFUNC | (is_in_home ? GLOB_TILDE_CHECK : 0), nullptr, &found);
  if (allowance_.folders < 0 || allowance_.entries < 0) {
    refuse("the patterns of a manifest may search 100,000 folders and 10 million names");
  }
  if (result != 0) throw UsageError((base / pattern).string() + ": no file has this name or fits it as a pattern");
  std::vector<fs::path> paths;
  for (const fs::path match : std::span(found.gl_pathv, found.gl_pathc)) {
    paths.push_back(pattern.is_absolute() || is_in_home ? match : match.lexically_relative(base));
  }
  return paths;
}

}  // namespace undistort
