#include "areas.hpp"

NB_MODULE(_core, m) {
  using namespace headrace::python;
  m.doc() = "The compiled part of Headrace. Import its names from headrace.";
  bind_errors(m);
  bind_interpreter(m);
  bind_devices(m);
  bind_streams(m);
  bind_buffer(m);
  bind_array(m);
  bind_creation(m);
  bind_pointer_wrappers(m);
  bind_kernels(m);
}
