#include "headrace/mr/adaptor.hpp"

#include "memory/refusals.hpp"

namespace headrace::mr {

ResourceAdaptor::ResourceAdaptor(const std::shared_ptr<MemoryResource>& upstream)
    : MemoryResource(detail::require_upstream(upstream).device(),
                     detail::require_upstream(upstream).kind()),
      upstream_(upstream) {}

}  // namespace headrace::mr
