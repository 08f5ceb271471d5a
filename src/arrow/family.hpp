#pragma once

#include <vector>

#include "headrace/arrow_abi.hpp"

namespace headrace::detail {

/// The children and dictionary of an exported schema or array. Each is released on its own, since
/// a consumer may move one out and keep it longer than its parent.
template <class Struct>
struct Family {
  std::vector<arrow::Owned<Struct>> children;
  arrow::Owned<Struct> dictionary;
  std::vector<Struct*> pointers;

  /// This object must not move afterwards.
  void attach_to(Struct& parent) {
    pointers.reserve(children.size());
    for (arrow::Owned<Struct>& child : children) pointers.push_back(child.get());
    parent.n_children = std::ssize(pointers);
    parent.children = pointers.data();
    parent.dictionary = dictionary.released() ? nullptr : dictionary.get();
  }
};

/// The release callback of a struct whose private data is a `Private` from new.
template <class Private, class Struct>
void release_private(Struct* exported) {
  delete static_cast<Private*>(exported->private_data);
  exported->release = nullptr;
}

}  // namespace headrace::detail
