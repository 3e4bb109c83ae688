#include "state/lmdb_integrity.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "state/lmdb_table.hpp"

namespace weir::detail::lmdb {
namespace {

// Version 1 of LMDB's data format, in the machine's own byte order and word size.

struct PageHeader {
  static constexpr std::uint16_t branch = 1;
  static constexpr std::uint16_t leaf = 2;
  static constexpr std::uint16_t overflow = 4;

  std::size_t number;
  std::uint16_t unused;
  std::uint16_t flags;
  /// The free room between the offsets of the nodes and the nodes themselves.
  std::uint16_t free_from;
  std::uint16_t free_to;
};

struct NodeHeader {
  static constexpr std::uint16_t overflows = 1;
  static constexpr std::uint16_t is_table = 2;

  /// A leaf's value has this size. In a branch, this and `flags` make up a page's number.
  std::uint32_t size;
  std::uint16_t flags;
  std::uint16_t key_size;
};

struct Tree {
  /// In the tree of free pages only.
  std::uint32_t page_size;
  std::uint16_t flags;
  std::uint16_t depth;
  std::array<std::size_t, 3> page_counts;
  std::size_t entries;
  std::size_t root;
};

struct MetaPage {
  PageHeader header;
  std::uint32_t magic;
  std::uint32_t version;
  std::array<std::size_t, 2> map;
  Tree free_pages;
  Tree tables;
  std::size_t last_page;
  std::size_t transaction;
};

struct Damage {
  std::string what;
};

class Inspection {
 public:
  Inspection(int file, std::size_t bytes) : file_{file}, bytes_{bytes} {}

  void run() {
    const MetaPage first = meta_at(0);
    page_size_ = first.free_pages.page_size;
    if (page_size_ < sizeof first || page_size_ > 1U << 16U) throw Damage{"its header is unsound"};
    const MetaPage second = meta_at(page_size_);
    const MetaPage& newer = second.transaction > first.transaction ? second : first;
    pages_left_ = bytes_ / page_size_;
    check_tree(newer.free_pages);
    check_tree(newer.tables);
  }

 private:
  void read(std::size_t offset, std::span<std::byte> into) const {
    if (offset > bytes_ || into.size() > bytes_ - offset) throw Damage{"it is cut short"};
    if (pread(file_, into.data(), into.size(), static_cast<off_t>(offset)) != std::ssize(into)) {
      throw Damage{"a part of it cannot be read"};
    }
  }

  template <class T>
  [[nodiscard]] T read(std::size_t offset) const {
    T value{};
    read(offset, std::as_writable_bytes(std::span{&value, 1}));
    return value;
  }

  [[nodiscard]] MetaPage meta_at(std::size_t offset) const {
    const auto meta = read<MetaPage>(offset);
    if (meta.magic != 0xbeefc0de) throw Damage{"it is not an LMDB file"};
    return meta;
  }

  static void require(bool is_sound, std::size_t page) {
    if (!is_sound) throw Damage{fmt::format("its page {} is unsound", page)};
  }

  template <class T>
  static T field(std::span<const std::byte> page, std::size_t offset, std::size_t number) {
    require(offset + sizeof(T) <= page.size(), number);
    T value;
    std::memcpy(&value, &page[offset], sizeof value);
    return value;
  }

  void check_tree(const Tree& tree) {
    constexpr std::uint16_t deepest = 32;
    require(tree.depth <= deepest, tree.root);
    require((tree.root == SIZE_MAX ? 0 : count_entries(tree.root, tree.depth)) == tree.entries,
            tree.root);
  }

  std::size_t count_entries(std::size_t number, int depth) {
    // Pages that point at each other must not keep this going.
    require(pages_left_-- > 0 && depth > 0, number);
    std::vector<std::byte> page(page_size_);
    read(number * page_size_, page);
    const auto header = field<PageHeader>(page, 0, number);
    require(header.number == number &&
                (header.flags & (depth == 1 ? PageHeader::leaf : PageHeader::branch)) != 0 &&
                header.free_from > sizeof header && header.free_from <= header.free_to,
            number);
    std::size_t entries = 0;
    for (std::size_t slot = sizeof header; slot < header.free_from; slot += sizeof(std::uint16_t)) {
      const std::size_t start = field<std::uint16_t>(page, slot, number);
      const auto node = field<NodeHeader>(page, start, number);
      const std::size_t value = start + sizeof node + node.key_size;
      require(start >= header.free_to && value <= page.size(), number);
      if (depth > 1) {
        entries += count_entries(node.size | (std::uint64_t{node.flags} << 32U), depth - 1);
        continue;
      }
      ++entries;
      if (node.flags == NodeHeader::overflows) {
        check_overflow(field<std::size_t>(page, value, number), node.size);
      } else if (node.flags == NodeHeader::is_table) {
        check_tree(field<Tree>(page, value, number));
      } else {
        require(node.flags == 0 && node.key_size > 0 && node.size <= page.size() - value, number);
      }
    }
    return entries;
  }

  void check_overflow(std::size_t number, std::size_t size) const {
    const auto header = read<PageHeader>(number * page_size_);
    require(header.number == number && (header.flags & PageHeader::overflow) != 0, number);
    if ((number * page_size_) + sizeof header + size > bytes_) throw Damage{"it is cut short"};
  }

  int file_;
  std::size_t bytes_;
  std::size_t page_size_ = 0;
  std::size_t pages_left_ = 0;
};

}  // namespace

void check_integrity(const std::filesystem::path& directory) {
  const std::filesystem::path file = directory / "data.mdb";
  std::error_code missing;
  const std::size_t bytes = std::filesystem::file_size(file, missing);
  // LMDB starts afresh on an empty file.
  if (missing || bytes == 0) return;
  const int opened = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0) throw Fault{errno};
  const absl::Cleanup closing = [opened] { close(opened); };
  try {
    Inspection{opened, bytes}.run();
  } catch (const Damage& damage) {
    throw DamagedFiles{fmt::format("{} is damaged: {}", file.string(), damage.what)};
  }
}

}  // namespace weir::detail::lmdb
