#include "state/lmdb_integrity.hpp"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "state/lmdb_table.hpp"

namespace weir::detail::lmdb {
namespace {

// Version 1 of LMDB's data format, in the machine's own byte order and word size.

struct PageHeader {
  static constexpr std::uint16_t branch = 1;
  static constexpr std::uint16_t leaf = 2;
  static constexpr std::uint16_t overflow = 4;

  static constexpr std::uint16_t meta = 8;

  std::size_t number;
  std::uint16_t unused;
  std::uint16_t flags;
  /// The free room between the offsets of the nodes and the nodes themselves. In the first page of
  /// a large value, these two count its pages.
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

void require(bool is_sound, std::size_t page) {
  if (!is_sound) throw Damage{fmt::format("its page {} is unsound", page)};
}

template <class T>
T field(std::string_view bytes, std::size_t offset, std::size_t page) {
  require(offset + sizeof(T) <= bytes.size(), page);
  T value;
  std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

/// The way through one tree, in order of its keys.
struct Walk {
  enum class Of { free_pages, tables, metadata, store };

  /// The keys in branches are in the same order, and may equal the next.
  void pass(std::string_view key, bool is_in_branch, std::size_t page) {
    std::string number;
    if (of == Of::free_pages) {
      require(key.size() == sizeof(std::size_t), page);
      append_big_endian(field<std::size_t>(key, 0, page), number);
      key = number;
    }
    require(key > last_key || (was_in_branch && key == last_key), page);
    last_key = key;
    was_in_branch = is_in_branch;
  }

  Of of;
  std::string last_key = {};
  bool was_in_branch = false;
};

/// A store's leaves, in order of their keys, which wait to be read in order of their pages.
class WaitingLeaves {
 public:
  /// `least_key` is the key in a branch that leads to it.
  void add(std::size_t page, std::string_view least_key) {
    keys_ += least_key;
    leaves_.push_back({page, keys_.size()});
  }
  [[nodiscard]] bool is_full() const { return keys_.size() + (size() * sizeof(Leaf)) > 12U << 20U; }
  [[nodiscard]] std::size_t size() const { return leaves_.size(); }
  [[nodiscard]] std::size_t page(std::size_t index) const { return leaves_[index].page; }
  [[nodiscard]] std::string_view least_key(std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : leaves_[index - 1].key_end;
    return std::string_view{keys_}.substr(start, leaves_[index].key_end - start);
  }

 private:
  struct Leaf {
    std::size_t page;
    std::size_t key_end;
  };

  std::vector<Leaf> leaves_;
  std::string keys_;
};

class Inspection {
 public:
  Inspection(int file, std::size_t bytes, Depth depth)
      : file_{file}, bytes_{bytes}, depth_{depth} {}

  Contents run() {
    read_header();
    if (depth_ == Depth::all) check_tree(newer_.free_pages, Walk::Of::free_pages);
    check_tree(newer_.tables, Walk::Of::tables);
    // Only free pages can lie past the end of the file.
    if (depth_ == Depth::all && newer_.last_page >= (bytes_ / page_size_) + free_pages_)
      throw Damage{"it is cut short"};
    return tables_.empty() ? Contents::none : check_sums();
  }
  [[nodiscard]] std::string metadata() const { return metadata_.value_or(""); }

 private:
  [[nodiscard]] std::string read(std::size_t offset, std::size_t size) const {
    if (offset > bytes_ || size > bytes_ - offset) throw Damage{"it is cut short"};
    std::string bytes(size, '\0');
    if (pread(file_, bytes.data(), size, static_cast<off_t>(offset)) != std::ssize(bytes))
      throw Damage{"a part of it cannot be read"};
    return bytes;
  }

  [[nodiscard]] MetaPage meta_at(std::size_t page) const {
    const auto meta = field<MetaPage>(read(page * page_size_, sizeof(MetaPage)), 0, page);
    if (meta.magic != 0xbeefc0de) throw Damage{"it is not an LMDB file"};
    require(meta.version == 1 && meta.header.flags == PageHeader::meta, page);
    return meta;
  }

  void read_header() {
    const MetaPage first = meta_at(0);
    page_size_ = first.free_pages.page_size;
    require(std::has_single_bit(page_size_) && page_size_ > sizeof first && page_size_ <= 1U << 16U,
            0);
    const MetaPage second = meta_at(1);
    // Transactions take turns with the two, and LMDB finds the newer one by that rule.
    const auto [older, newer] = std::minmax(first.transaction, second.transaction);
    require(second.free_pages.page_size == page_size_ &&
                (newer == 0 || (newer - older == 1 && first.transaction % 2 == 0)),
            1);
    newer_ = second.transaction > first.transaction ? second : first;
    if (newer_.last_page / 1024 > bytes_ / page_size_) throw Damage{"it is cut short"};
    is_used_.resize(newer_.last_page + 1);
    use(0, 2);
  }

  /// LMDB would write one thing over another in a page that has two uses.
  void use(std::size_t first, std::size_t count) {
    require(first < is_used_.size() && count <= is_used_.size() - first, first);
    for (std::size_t page = first; page < first + count; ++page) {
      require(!is_used_[page], page);
      is_used_[page] = true;
    }
  }

  void check_tree(const Tree& tree, Walk::Of of) {
    constexpr std::uint16_t deepest = 32;
    const bool is_empty = tree.root == SIZE_MAX;
    require(tree.depth <= deepest && is_empty == (tree.depth == 0) &&
                tree.flags == (of == Walk::Of::free_pages ? MDB_INTEGERKEY : 0),
            tree.root);
    Walk walk{of};
    std::size_t entries = is_empty ? 0 : count_entries(tree.root, tree.depth, walk);
    if (of == Walk::Of::store) entries += count_in_waiting_leaves(std::nullopt);
    require(entries == tree.entries, tree.root);
  }

  /// It leaves out those of the leaves that still wait.
  std::size_t count_entries(std::size_t number, int depth, Walk& walk) {
    use(number, 1);
    if (depth > 1 || walk.of != Walk::Of::store)
      return count_in_page(read(number * page_size_, page_size_), number, depth, walk);
    const std::size_t entries = waiting_.is_full() ? count_in_waiting_leaves(walk.last_key) : 0;
    waiting_.add(number, walk.last_key);
    return entries;
  }

  /// `next_key` is the least of the leaf after them, if there is one.
  std::size_t count_in_waiting_leaves(std::optional<std::string_view> next_key) {
    const WaitingLeaves leaves = std::exchange(waiting_, {});
    std::vector<std::uint32_t> order(leaves.size());
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::sort(order, {}, [&](std::uint32_t leaf) { return leaves.page(leaf); });
    std::size_t entries = 0;
    for (auto leaf = order.begin(); leaf != order.end();) {
      // A disk reads through a short gap sooner than it skips it.
      constexpr std::size_t longest_gap = 16;
      constexpr std::size_t most_pages = 256;
      const std::size_t first = leaves.page(*leaf);
      const auto is_far = [&](std::uint32_t one, std::uint32_t next) {
        return leaves.page(next) - leaves.page(one) > longest_gap ||
               leaves.page(next) - first >= most_pages;
      };
      const auto last = std::min(std::adjacent_find(leaf, order.end(), is_far), order.end() - 1);
      const std::string pages =
          read(first * page_size_, (leaves.page(*last) - first + 1) * page_size_);
      for (; leaf <= last; ++leaf) {
        const std::size_t number = leaves.page(*leaf);
        Walk walk{Walk::Of::store, std::string{leaves.least_key(*leaf)}, true};
        entries +=
            count_in_page(std::string_view{pages}.substr((number - first) * page_size_, page_size_),
                          number, 1, walk);
        const auto bound = *leaf + 1 < leaves.size() ? leaves.least_key(*leaf + 1) : next_key;
        if (bound) walk.pass(*bound, true, number);
      }
    }
    return entries;
  }

  std::size_t count_in_page(std::string_view page, std::size_t number, int depth, Walk& walk) {
    const auto header = field<PageHeader>(page, 0, number);
    require(header.number == number &&
                header.flags == (depth == 1 ? PageHeader::leaf : PageHeader::branch) &&
                header.free_from > sizeof header && header.free_from <= header.free_to &&
                header.free_from % 2 == 0,
            number);

    std::size_t entries = 0;
    std::size_t filled = header.free_to;
    for (std::size_t slot = sizeof header; slot < header.free_from; slot += sizeof(std::uint16_t)) {
      const std::size_t start = field<std::uint16_t>(page, slot, number);
      const auto node = field<NodeHeader>(page, start, number);
      const std::size_t held = depth > 1                             ? 0
                               : node.flags == NodeHeader::overflows ? sizeof(std::size_t)
                                                                     : node.size;
      const std::size_t size = sizeof node + node.key_size + held;
      require(start >= header.free_to && size <= page.size() - start, number);
      filled += size + (size % 2);
      const std::string_view key = page.substr(start + sizeof node, node.key_size);
      if (depth == 1 || slot > sizeof header) walk.pass(key, depth > 1, number);
      if (depth > 1) {
        entries += count_entries(node.size | (std::uint64_t{node.flags} << 32U), depth - 1, walk);
      } else {
        ++entries;
        check_leaf(node, key, page.substr(start + size - held, held), walk.of, number);
      }
    }
    require(filled == page.size(), number);
    return entries;
  }

  void check_leaf(const NodeHeader& node, std::string_view key, std::string_view value, Walk::Of of,
                  std::size_t page) {
    if (of == Walk::Of::tables) {
      require(node.flags == NodeHeader::is_table && value.size() == sizeof(Tree), page);
      tables_.append(key) += ' ';
      const auto table = field<Tree>(value, 0, page);
      if (key == metadata_table) return check_tree(table, Walk::Of::metadata);
      if (depth_ == Depth::all) check_tree(table, Walk::Of::store);
      return;
    }
    require(node.flags == 0 || node.flags == NodeHeader::overflows, page);
    std::string large;
    if (node.flags != 0) value = large = read_large(field<std::size_t>(value, 0, page), node.size);
    if (of == Walk::Of::free_pages) return check_free_pages(key, value, page);
    if (of == Walk::Of::metadata) {
      require(key == metadata_key || key == metadata_checksum_key, page);
      (key == metadata_key ? metadata_ : metadata_checksum_) = value;
    } else if (!is_intact(key, value)) {
      changed_page_ = page;
    }
  }

  std::string read_large(std::size_t number, std::size_t size) {
    use(number, 1);
    const std::string start = read(number * page_size_, sizeof(PageHeader));
    const auto header = field<PageHeader>(start, 0, number);
    const std::size_t pages = field<std::uint32_t>(start, offsetof(PageHeader, free_from), number);
    require(header.number == number && header.flags == PageHeader::overflow &&
                sizeof header + size <= pages * page_size_,
            number);
    if (pages > 1) use(number + 1, pages - 1);
    return read((number * page_size_) + sizeof header, size);
  }

  /// The key is the transaction that has freed them, and the value their count and numbers.
  void check_free_pages(std::string_view key, std::string_view value, std::size_t page) {
    const auto transaction = field<std::size_t>(key, 0, page);
    const auto count = field<std::size_t>(value, 0, page);
    require(
        transaction > 0 && transaction <= newer_.transaction && count < value.size() / sizeof count,
        page);
    for (std::size_t place = 1; place <= count; ++place)
      use(field<std::size_t>(value, place * sizeof count, page), 1);
    free_pages_ += count;
  }

  [[nodiscard]] Contents check_sums() const {
    if (tables_.find(metadata_table) == std::string::npos) throw Damage{"its metadata is missing"};
    if (!metadata_checksum_) return Contents::without_checksums;
    if (metadata_checksum_ != checksum_of_metadata(tables_, metadata_.value_or("")))
      throw Damage{"the checksum of its metadata is wrong"};
    if (changed_page_)
      throw Damage{fmt::format("a checksum in its page {} is wrong", *changed_page_)};
    return Contents::with_checksums;
  }

  int file_;
  std::size_t bytes_;
  Depth depth_;
  std::size_t page_size_ = 0;
  MetaPage newer_{};
  std::vector<bool> is_used_;
  WaitingLeaves waiting_;
  std::size_t free_pages_ = 0;
  std::string tables_;
  std::optional<std::string> metadata_;
  std::optional<std::string> metadata_checksum_;
  std::optional<std::size_t> changed_page_;
};

/// Other versions lay their pages out differently, so sound files would seem damaged.
void check_version() {
  static_assert(MDB_VERSION_MAJOR == 0 && MDB_VERSION_MINOR == 9, "Weir needs LMDB 0.9");
  constexpr int first_preview_of_1_0 = 90;
  int major = 0;
  int minor = 0;
  int patch = 0;
  mdb_version(&major, &minor, &patch);
  if (major == 0 && minor == 9 && patch < first_preview_of_1_0) return;
  throw EnvironmentError{
      fmt::format("Weir needs LMDB 0.9, but {}.{}.{} has been loaded. No local files were changed",
                  major, minor, patch)};
}

}  // namespace

Contents inspect(const std::filesystem::path& directory, Depth depth, std::string* metadata) {
  check_version();
  const std::filesystem::path file = directory / "data.mdb";
  std::error_code missing;
  const std::size_t bytes = std::filesystem::file_size(file, missing);
  // LMDB starts afresh on an empty file.
  if (missing || bytes == 0) return Contents::none;

  const int opened = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (opened < 0) throw Fault{errno};
  const absl::Cleanup closing = [opened] { close(opened); };
  try {
    Inspection inspection{opened, bytes, depth};
    const Contents contents = inspection.run();
    if (metadata != nullptr) *metadata = inspection.metadata();
    return contents;
  } catch (const Damage& damage) {
    throw DamagedFiles{fmt::format("{} is damaged: {}", file.string(), damage.what)};
  }
}

}  // namespace weir::detail::lmdb
