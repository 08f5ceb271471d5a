// Downloads columns. Buffers that were packed together come back in one transfer.
#include <algorithm>
#include <cstring>
#include <map>
#include <new>

#include "arrow/column_data.hpp"
#include "arrow/export.hpp"
#include "arrow/packing.hpp"
#include "headrace/scope.hpp"
#include "order/allocation.hpp"

namespace headrace::arrow {

using namespace detail;

namespace {

std::shared_ptr<std::byte> fetch(const Buffer& buffer, const Stream& stream) {
  constexpr std::align_val_t alignment{arrow_alignment};
  const std::size_t size = buffer.nbytes();
  const std::size_t capacity = padded(std::max<std::size_t>(size, 1));
  std::shared_ptr<std::byte> memory(static_cast<std::byte*>(::operator new(capacity, alignment)),
                                    [](std::byte* bytes) { ::operator delete(bytes, alignment); });
  buffer.copy_to({memory.get(), size}, stream);
  std::memset(memory.get() + size, 0, capacity - size);
  return memory;
}

class Download {
 public:
  /// The node's buffers are set by run(). A column that is added again gives the same node.
  std::shared_ptr<const ExportNode> add(const Column& column) {
    const ColumnData& data = column.data();
    std::shared_ptr<ExportNode>& node = nodes_[&data];
    if (node != nullptr) return node;
    node = std::make_shared<ExportNode>(ExportNode{data.length, data.null_count, data.offset});
    node->buffers.resize(data.storage.buffer_count());
    for (std::size_t i = 0; i < node->buffers.size(); ++i) {
      if (data.buffers[i]) wanted_.push_back({&*data.buffers[i], &node->buffers[i]});
    }
    for (const Column& child : data.children) node->children.push_back(add(child));
    if (data.dictionary) node->dictionary = add(*data.dictionary);
    return node;
  }

  void run(const Stream& stream) {
    std::ranges::sort(wanted_, {}, [](const Wanted& wanted) {
      return std::pair(reinterpret_cast<std::uintptr_t>(&wanted.buffer->allocation()),
                       wanted.buffer->offset());
    });
    for (auto first = wanted_.begin(); first != wanted_.end();) {
      const Buffer& start = *first->buffer;
      std::size_t size = 0;
      auto last = first;
      for (; last != wanted_.end() && continues(start, size, *last->buffer); ++last)
        size = std::max(size, last->buffer->offset() - start.offset() + last->buffer->nbytes());
      const Buffer all(start.allocation().shared_from_this(), start.offset(), size, true);
      const std::shared_ptr<std::byte> memory = fetch(all, stream);
      for (; first != last; ++first)
        *first->slot = {memory, memory.get() + (first->buffer->offset() - start.offset())};
    }
  }

 private:
  struct Wanted {
    const Buffer* buffer;
    std::shared_ptr<const void>* slot;
  };

  // Whether only padding lies between `next` and the `size` bytes from `start` on.
  static bool continues(const Buffer& start, std::size_t size, const Buffer& next) {
    const std::size_t distance = next.offset() - start.offset();
    return &next.allocation() == &start.allocation() && distance <= padded(size) &&
           distance % arrow_alignment == 0;
  }

  std::map<const ColumnData*, std::shared_ptr<ExportNode>> nodes_;
  std::vector<Wanted> wanted_;
};

}  // namespace

HostArray Column::to_host(const std::optional<Stream>& stream) const {
  Download download;
  HostArray array(field(), download.add(*this));
  download.run(choose_stream(device(), stream));
  return array;
}

HostTable Table::to_host(const std::optional<Stream>& stream) const {
  Download download;
  std::vector<HostArray> batches;
  batches.reserve(batches_.size());
  for (const Batch& batch : batches_) batches.emplace_back(schema_, download.add(batch.rows()));
  download.run(choose_stream(device_, stream));
  return {schema_, std::move(batches)};
}

}  // namespace headrace::arrow
