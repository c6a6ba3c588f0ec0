// The numbers that name things in a run. Each is a type of its own, so none passes for another.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace weft {

// Times are nanoseconds in an int64_t, which converts to none of these.
constexpr int64_t never = INT64_MAX;

enum ThreadId : uint32_t { no_thread = UINT32_MAX };
enum ProcessId : uint32_t { no_process = UINT32_MAX };
enum CommId : uint32_t { unknown_comm = UINT32_MAX };
enum SiteId : uint32_t { no_site };    // A call's place in the source, with its path.
enum StackId : uint32_t { no_stack };  // The same of a sample.
enum FileId : uint32_t { no_file };
enum LabelId : uint32_t { no_label };  // The name of a region, a value or a type of task.
enum ActivityId : uint32_t {};
enum Rank : int32_t { no_rank = -1 };  // In answers; see Process::world_rank.

// For fmt, which takes no enum by itself from version 10 on.
template <class Id>
requires std::is_enum_v<Id> && std::is_convertible_v<Id, int64_t> int64_t format_as(Id id) {
  return id;
}

// Ids from `first` up to, and without, `last`.
template <class Id>
struct Range {
  Id first{}, last{};

  // Clang before 16 cannot compile libstdc++'s views.
  struct Iterator {
    using difference_type = std::ptrdiff_t;
    using value_type = Id;
    uint32_t number = 0;

    Id operator*() const { return Id{number}; }
    Iterator& operator++() { return ++number, *this; }
    Iterator operator++(int) { return {number++}; }
    bool operator==(const Iterator&) const = default;
  };
  Iterator begin() const { return {first}; }
  Iterator end() const { return {last}; }
  size_t size() const { return last - first; }
  bool contains(Id id) const { return id - first < last - first; }
};

[[gnu::noinline]] void lengthen(auto& items, size_t size) { items.resize(size); }

// The item at an index, made if the list is shorter.
auto& grown(auto& items, size_t index) {
  if (index >= items.size()) [[unlikely]]
    lengthen(items, index + 1);
  return items[index];
}

// An item for each id of a range.
template <class Id, class Item>
class Table {
 public:
  Table() = default;
  explicit Table(Range<Id> ids) : first_(ids.first), items_(ids.size()) {}
  Table(Range<Id> ids, const Item& item) : first_(ids.first), items_(ids.size(), item) {}

  decltype(auto) operator[](Id id) {
    assert(ids().contains(id));
    return items_[id - first_];
  }
  decltype(auto) operator[](Id id) const {
    assert(ids().contains(id));
    return items_[id - first_];
  }
  Range<Id> ids() const { return {first_, static_cast<Id>(first_ + items_.size())}; }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }

  Id add(Item item) {
    const Id id = ids().last;
    items_.push_back(std::move(item));
    return id;
  }
  // Takes the items of the range that follows this one.
  void merge(Table& next) {
    assert(next.first_ == ids().last);
    for (auto&& item : next) items_.push_back(std::move(item));
  }
  void serialize(auto& archive) { archive(first_, items_); }

 private:
  Id first_{};
  std::vector<Item> items_;
};

}  // namespace weft
