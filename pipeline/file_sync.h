#pragma once

#include <filesystem>
#include <span>
#include <vector>

// Getting files onto the disk, so that they outlast a power cut. The order is: sync the data, give the file its name,
// sync the folder. A file system that cannot sync is no error.

namespace undistort {

// These wait for the disk, and throw Error or DiskFull. Messages speak of `name`.
void sync_file(int descriptor, const std::filesystem::path& name);
// An empty path is the current folder.
void sync_folder(const std::filesystem::path& folder);
// After a file has taken its name. The message says that the file is there.
void sync_folder_of(const std::filesystem::path& name);
// Makes the folder and its missing parents, and syncs the folders that gained one.
void make_synced_folders(const std::filesystem::path& folder);

// Has the system begin to write a finished file out, without waiting, so that a later sync finds little to do.
void start_writeback(const std::filesystem::path& file);

// Syncs files or folders side by side, which lets the file system serve them with one commit of its journal. Unlike
// syncfs(), it does not wait for what other programs have written. Returns 0 or the error's number for each.
std::vector<int> try_to_sync(std::span<const std::filesystem::path> paths);

}  // namespace undistort
