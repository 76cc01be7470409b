#include "pipeline/batch/folder_content.h"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "pipeline/batch/own_process.h"
#include "pipeline/content/content_guess.h"
#include "pipeline/content/content_judge.h"

namespace undistort {

namespace fs = std::filesystem;

std::vector<Content> contents_of_stills(std::span<const fs::path> stills, const Sampling& sampling,
                                        const Corrector& corrector) {
  std::vector<Content> contents(stills.size(), sampling.content);
  if (!needs_content_guess(sampling, corrector)) return contents;

  std::map<std::tuple<std::string, std::string, Content>, std::vector<std::size_t>> sets;
  for (std::size_t i = 0; i < stills.size(); ++i) {
    contents[i] = Content::picture;
    if (const std::optional<std::string> format = format_to_judge(stills[i])) {
      sets[{stills[i].parent_path().lexically_normal(), *format, content_by_name(stills[i])}].push_back(i);
    }
  }
  for (const auto& [kind, members] : sets) {
    std::vector<fs::path> files;
    files.reserve(members.size());
    for (const std::size_t i : members) files.push_back(stills[i]);
    std::ranges::sort(files, {}, [](const fs::path& file) -> const std::string& { return file.native(); });
    // If one of them crashes its decoder, the name is all that is left to go by.
    const std::optional<Content> guess =
        in_own_process([&] { return guess_stills(files); }).value_or(std::get<Content>(kind));
    const std::string subject =
        files.front().string() + (files.size() > 1 ? fmt::format(" and {} like it", files.size() - 1) : "");
    const Content content = with_guessed_content(sampling, guess, corrector, subject).content;
    for (const std::size_t i : members) contents[i] = content;
  }
  return contents;
}

}  // namespace undistort
