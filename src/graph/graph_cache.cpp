#include "graph/graph_cache.hpp"

#include <algorithm>

namespace headrace::detail {
namespace {

// Below this, launching a graph costs more than it saves.
constexpr std::size_t min_commands = 4;

}  // namespace

GraphCache::Sequence& GraphCache::sequence_of(const CommandList& commands) {
  scratch_.clear();
  for (std::size_t index = 0; index < commands.size(); ++index) {
    const CommandList::Words identity = commands.identity(index);
    scratch_.insert(scratch_.end(), identity.begin(), identity.end());
  }
  const auto found = std::ranges::find(sequences_, scratch_, &Sequence::identities);
  if (found != sequences_.end()) {
    sequences_.splice(sequences_.begin(), sequences_, found);
  } else {
    if (sequences_.size() == max_sequences) sequences_.pop_back();
    sequences_.push_front({scratch_});
  }
  return sequences_.front();
}

const NativeGraph* GraphCache::graph_for(const CommandList& commands) {
  if (commands.size() < min_commands || device_.api.graphs.patch == nullptr) return nullptr;
  Sequence& sequence = sequence_of(commands);
  // Building costs as much as several replays, so a sequence that comes only once gets no graph.
  if (++sequence.uses == 1 || sequence.refused) return nullptr;
  Executable& executable = sequence.executables[sequence.uses % 2];
  if (executable.graph == nullptr || !executable.graph->patch(executable.commands, commands)) {
    executable.graph = NativeGraph::build(device_, commands);
    sequence.refused = executable.graph == nullptr;
  }
  executable.commands = commands;
  return executable.graph.get();
}

}  // namespace headrace::detail
