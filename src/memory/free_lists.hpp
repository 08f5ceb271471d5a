#pragma once

#include <array>
#include <bit>

#include "memory/node.hpp"

namespace headrace::detail {

/// Free nodes by size, as in TLSF: a row for each power of two, cut into equal columns, and bitmaps
/// that find the next occupied list in a few instructions.
class FreeLists {
 public:
  void insert(Node* node) {
    const auto [row, column] = list_for(node->size);
    Node*& head = heads_[row][column];
    node->previous = nullptr;
    node->next = head;
    if (head != nullptr) head->previous = node;
    head = node;
    occupied_rows_ |= std::uint64_t{1} << row;
    occupied_columns_[row] |= std::uint64_t{1} << column;
    bytes_ += node->size;
  }

  void remove(Node* node) {
    bytes_ -= node->size;
    if (node->next != nullptr) node->next->previous = node->previous;
    if (node->previous != nullptr) {
      node->previous->next = node->next;
      return;
    }
    const auto [row, column] = list_for(node->size);
    heads_[row][column] = node->next;
    if (node->next == nullptr && (occupied_columns_[row] &= ~(std::uint64_t{1} << column)) == 0) {
      occupied_rows_ &= ~(std::uint64_t{1} << row);
    }
  }

  /// A node of at least `size`, or null. Of the one list whose nodes may or may not fit, it tries
  /// only the latest, which is what a loop that frees and allocates one size needs.
  Node* find(std::uint64_t size) const {
    auto [row, column] = list_for(size);
    if (Node* head = heads_[row][column]; head != nullptr && head->size >= size) return head;
    std::uint64_t larger = occupied_columns_[row] & (~std::uint64_t{1} << column);
    if (larger == 0) {
      const std::uint64_t higher = occupied_rows_ & (~std::uint64_t{1} << row);
      if (higher == 0) return nullptr;
      row = std::countr_zero(higher);
      larger = occupied_columns_[row];
    }
    return heads_[row][std::countr_zero(larger)];
  }

  std::uint64_t bytes() const { return bytes_; }

  std::uint64_t largest() const {
    if (occupied_rows_ == 0) return 0;
    const auto row = std::bit_width(occupied_rows_) - 1;
    std::uint64_t size = 0;
    const Node* node = heads_[row][std::bit_width(occupied_columns_[row]) - 1];
    for (; node != nullptr; node = node->next) size = std::max(size, node->size);
    return size;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint64_t r = occupied_rows_; r != 0; r &= r - 1) {
      const int row = std::countr_zero(r);
      for (std::uint64_t c = occupied_columns_[row]; c != 0; c &= c - 1) {
        for (Node* node = heads_[row][std::countr_zero(c)]; node != nullptr; node = node->next) {
          visit(node);
        }
      }
    }
  }

 private:
  static constexpr unsigned column_bits = 5;
  static constexpr unsigned columns = 1 << column_bits;
  // A range of addresses, and so a node, may be twice the largest block.
  static constexpr unsigned rows =
      std::bit_width(2 * max_block_bytes / block_alignment) - column_bits + 1;

  struct List {
    unsigned row;
    unsigned column;
  };

  // Row 0 has a column for each of the smallest sizes.
  static List list_for(std::uint64_t size) {
    const std::uint64_t units = size / block_alignment;
    if (units < columns) return {0, static_cast<unsigned>(units)};
    const auto shift = static_cast<unsigned>(std::bit_width(units)) - column_bits - 1;
    return {shift + 1, static_cast<unsigned>(units >> shift) - columns};
  }

  std::uint64_t bytes_ = 0;
  std::uint64_t occupied_rows_ = 0;
  std::array<std::uint64_t, rows> occupied_columns_{};
  std::array<std::array<Node*, columns>, rows> heads_{};
};

}  // namespace headrace::detail
