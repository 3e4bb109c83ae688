#include "snapshot/snapshot_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/format_version.hpp"
#include "base/record_blocks.hpp"
#include "base/text.hpp"
#include "weir/detail/packing.hpp"

namespace weir::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t snapshot_format = 1;
constexpr const char* manifest_file = "manifest";
constexpr const char* unfinished_manifest_file = "manifest.new";

fs::path file_of_part(const fs::path& folder, int part) {
  return folder / fmt::format("{}.data", part);
}

void check_file_call(bool has_worked, std::string_view verb, const fs::path& path) {
  if (has_worked) return;
  throw EnvironmentError{
      fmt::format("cannot {} {}: {}", verb, path.string(), std::generic_category().message(errno))};
}

OpenFile open_for_reading(const fs::path& path) {
  OpenFile file{std::fopen(path.c_str(), "rbe"), std::fclose};
  check_file_call(file != nullptr, "read", path);
  return file;
}

OpenFile create_private_file(const fs::path& path) {
  const int made = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  OpenFile file{made < 0 ? nullptr : fdopen(made, "wb"), std::fclose};
  check_file_call(file != nullptr, "create", path);
  return file;
}

void write_bytes(const OpenFile& file, std::string_view bytes, const fs::path& path) {
  check_file_call(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size(), "write",
                  path);
}

void sync_and_close(OpenFile file, const fs::path& path) {
  check_file_call(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0, "write", path);
}

[[noreturn]] void refuse_snapshot(const fs::path& file, std::string_view fault) {
  throw Error{fmt::format("the snapshot is damaged: {} {}", file.string(), fault)};
}

std::string read_bytes(const OpenFile& file, std::size_t size, const fs::path& path) {
  std::string bytes(size, '\0');
  if (std::fread(bytes.data(), 1, size, file.get()) != size)
    refuse_snapshot(path, "cannot be read");
  return bytes;
}

OpenFile lock_new_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  errno = error.value();
  check_file_call(!error, "create the folder", folder);
  OpenFile lock = open_for_reading(folder);
  if (flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error{fmt::format("another process is writing a snapshot to {}", folder.string())};
  return lock;
}

}  // namespace

SnapshotWriter::SnapshotWriter(fs::path folder)
    : folder_{std::move(folder)}, lock_{lock_new_folder(folder_)} {
  if (fs::exists(folder_ / manifest_file))
    throw Error{fmt::format("{} holds a snapshot already; name a new folder", folder_.string())};
  const std::vector<fs::path> leftovers{fs::directory_iterator{folder_}, {}};
  // It is made first, and so shows the rest to be ours.
  const bool is_unfinished = fs::exists(folder_ / unfinished_manifest_file);
  for (const fs::path& file : leftovers) {
    const bool is_part = file.extension() == ".data" && parse_number<int>(file.stem().string());
    if (is_unfinished && (is_part || file.filename() == unfinished_manifest_file)) continue;
    throw Error{fmt::format("{} is not empty: it holds {}. Name a new folder", folder_.string(),
                            in_quotes(file.filename().string()))};
  }
  for (const fs::path& file : leftovers) {
    if (file.filename() != unfinished_manifest_file) fs::remove(file);
  }
  // Not every file system has modes, and each file has its own.
  fchmod(fileno(lock_.get()), 0700);
  if (!is_unfinished) create_private_file(folder_ / unfinished_manifest_file);
}

void SnapshotWriter::begin_part(const TopicPartition& place, std::int64_t end, bool has_headers) {
  end_part();
  format::Snapshot::Part& part = *manifest_.add_parts();
  part.set_topic(place.topic);
  part.set_partition(place.partition);
  part.set_end(end);
  part.set_has_headers(has_headers);
}

void SnapshotWriter::add(RecordBuffer::View record, const Headers& headers) {
  format::Snapshot::Part& part = *manifest_.mutable_parts()->rbegin();
  part.set_records(part.records() + 1);
  if (part.has_headers()) {
    value_.clear();
    pack(record.value, value_);
    pack_headers(headers, value_);
    record.value = value_;
  }
  append_record(record, block_);
  if (constexpr std::size_t block_bytes = 256U << 10U; block_.size() >= block_bytes) write_block();
}

void SnapshotWriter::write_block() {
  format::Snapshot::Part& part = *manifest_.mutable_parts()->rbegin();
  const fs::path path = file_of_part(folder_, manifest_.parts_size() - 1);
  if (!file_) file_ = create_private_file(path);
  std::string length;
  append_big_endian(static_cast<std::uint32_t>(block_.size()), length);
  write_bytes(file_, length, path);
  write_bytes(file_, block_, path);
  part.set_bytes(part.bytes() + length.size() + block_.size());
  part.set_checksum(XXH3_64bits_withSeed(block_.data(), block_.size(), part.checksum()));
  block_.clear();
}

void SnapshotWriter::end_part() {
  if (!block_.empty()) write_block();
  if (file_) sync_and_close(std::move(file_), file_of_part(folder_, manifest_.parts_size() - 1));
}

void SnapshotWriter::finish() {
  end_part();
  manifest_.set_format(snapshot_format);
  std::string bytes = manifest_.SerializeAsString();
  append_big_endian(std::uint64_t{XXH3_64bits(bytes.data(), bytes.size())}, bytes);
  const fs::path path = folder_ / unfinished_manifest_file;
  OpenFile file{std::fopen(path.c_str(), "wbe"), std::fclose};
  check_file_call(file != nullptr, "write", path);
  write_bytes(file, bytes, path);
  sync_and_close(std::move(file), path);
  check_file_call(std::rename(path.c_str(), (folder_ / manifest_file).c_str()) == 0 &&
                      fsync(fileno(lock_.get())) == 0,
                  "write", folder_);
}

std::pair<format::Snapshot, std::uint64_t> read_snapshot_manifest(const fs::path& folder) {
  const fs::path path = folder / manifest_file;
  std::error_code error;
  const std::size_t size = fs::file_size(path, error);
  if (error) {
    throw Error{fmt::format("{} is no snapshot, or an unfinished one: cannot read {}: {}",
                            folder.string(), path.string(), error.message())};
  }
  constexpr std::size_t checksum_size = 8;
  constexpr std::size_t largest = 1U << 30U;
  if (size < checksum_size || size > largest) refuse_snapshot(path, "has a wrong size");
  const OpenFile file = open_for_reading(path);
  const std::string bytes = read_bytes(file, size - checksum_size, path);
  const auto checksum = load_big_endian<std::uint64_t>(read_bytes(file, checksum_size, path));
  format::Snapshot manifest;
  if (checksum != XXH3_64bits(bytes.data(), bytes.size()) || !manifest.ParseFromString(bytes))
    refuse_snapshot(path, "has changed");
  check_format("the snapshot in " + folder.string(), manifest.format(), snapshot_format);
  return {std::move(manifest), checksum};
}

void read_snapshot_part(const fs::path& folder, const format::Snapshot& manifest, int part,
                        const std::function<bool(std::string_view block)>& use) {
  std::uint64_t left = manifest.parts(part).bytes();
  if (left == 0) return;
  const fs::path path = file_of_part(folder, part);
  std::error_code error;
  const std::size_t size = fs::file_size(path, error);
  if (error == std::errc::no_such_file_or_directory) refuse_snapshot(path, "is missing");
  const OpenFile file = open_for_reading(path);
  if (size != left) refuse_snapshot(path, fmt::format("has {} bytes, and not {}", size, left));
  // A block holds at most one large value besides its usual size.
  constexpr std::size_t largest_block = 256U << 20U;
  std::uint64_t checksum = 0;
  while (left > 0) {
    const std::size_t length = load_big_endian<std::uint32_t>(read_bytes(file, 4, path));
    if (length > largest_block || length + 4 > left) refuse_snapshot(path, "has changed");
    const std::string block = read_bytes(file, length, path);
    checksum = XXH3_64bits_withSeed(block.data(), block.size(), checksum);
    left -= length + 4;
    if (!use(block)) return;
  }
  if (checksum != manifest.parts(part).checksum()) refuse_snapshot(path, "has changed");
}

}  // namespace weir::detail
