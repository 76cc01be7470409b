#include <spdlog/fmt/fmt.h>
#include <zip.h>

#include "config/document/npy.h"
#include "config/document/parsers.h"
#include "warp/error.h"

namespace undistort {

bool parse_npz(std::string_view bytes, Field& root) {
  const std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> source(
      zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  const std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open_from_source(source.get(), ZIP_RDONLY, nullptr),
                                                         zip_discard);
  if (!archive) throw UsageError("the zip archive is damaged");
  zip_source_keep(source.get());  // The archive has taken one reference.

  bool has_pickles = false;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    if (zip_stat_index(archive.get(), i, 0, &entry) != 0) throw UsageError("the zip archive is damaged");
    std::string_view name = entry.name;
    if (!name.ends_with(".npy") || entry.size > largest_wanted_array) continue;
    name.remove_suffix(4);
    Field& field = root.add(name);

    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file(zip_fopen_index(archive.get(), i, 0), zip_fclose);
    std::string content(entry.size + 1, '\0');
    // Only a read that reaches the end checks the checksum.
    if (!file || zip_fread(file.get(), content.data(), content.size()) != static_cast<zip_int64_t>(entry.size) ||
        zip_fread(file.get(), &content.back(), 1) != 0) {
      field.fail("cannot be unpacked: the archive is damaged");
    }
    content.pop_back();
    const NpyArray array(content);
    std::string text = array.text();
    for (std::size_t n = 0; array.has_numbers() && n < array.count(); ++n) text += fmt::format("{} ", array.number(n));
    field.set_text(text);
    has_pickles = has_pickles || array.is_pickled();
  }
  return has_pickles;
}

}  // namespace undistort
