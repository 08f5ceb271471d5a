#include "common/failure.hpp"

#include <new>

#include "common/core.hpp"

namespace headrace::plugin {

hr_status report_current_exception() noexcept {
  try {
    throw;
  } catch (const Failure& failure) {
    core().set_error(failure.what());
    return failure.status();
  } catch (const std::bad_alloc&) {
    core().set_error("the process has run out of host memory");
    return HR_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    core().set_error(error.what());
    return HR_FAILED;
  } catch (...) {
    core().set_error("the plug-in threw an exception of an unknown type");
    return HR_FAILED;
  }
}

}  // namespace headrace::plugin
