#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "stream/command.hpp"

namespace headrace::detail {

/// Copies of launches, copies and fills, packed into words. Equal commands have equal words, and
/// a list that is cleared and filled again allocates nothing.
class CommandList {
 public:
  using Words = std::span<const std::uint64_t>;

  /// False, with nothing added, for a command of any other kind.
  bool add(const Command& command);
  void clear();

  std::size_t size() const { return ends_.size(); }

  Words words(std::size_t index) const;
  /// The part of a launch's words that patching cannot change: which kernel it is.
  Words identity(std::size_t index) const;

  /// The command is valid during the call.
  void visit(std::size_t index, const std::function<void(const Command&)>& use) const;
  void visit_all(const std::function<void(const Command&)>& use) const;

 private:
  std::vector<std::uint64_t> words_;
  std::vector<std::size_t> ends_;
};

}  // namespace headrace::detail
