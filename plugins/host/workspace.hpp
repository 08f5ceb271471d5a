// One compile's private folder, and the compiler's command lines for each of its steps.
#pragma once

#include <headrace/plugin.h>

#include "host/compile_log.hpp"
#include "host/options.hpp"
#include "host/toolchain.hpp"

namespace headrace::host {

struct Step {
  bool succeeded;
  std::string output;   // As the compiler printed it.
  std::string product;  // The file that the step made.
};

class Workspace {
 public:
  explicit Workspace(const hr_compile_request& request);

  // The source with macros expanded and `__global__` left standing.
  Step preprocess() const;
  // Makes the prelude's int64_t and uint64_t agree with a source that declares its own.
  void use_long_long_for_int64();
  // The source by itself, for errors that no generated code can have a part in.
  Step check() const;
  Step compile(std::string_view generated) const;
  // Links what compile() made.
  Step link(std::string_view stub) const;

  std::string clean(const Step& step) const { return clean_log(step.output, paths_); }
  const std::string& file_name() const { return file_name_; }

 private:
  Arguments front_end(std::initializer_list<const char*> prelude_headers) const;
  Step run(Arguments command, const Arguments& more, const char* product) const;

  Options options_;
  const Toolchain& toolchain_;
  std::string architecture_;
  std::string file_name_;
  TemporaryFolder folder_;
  std::string source_;
  LogPaths paths_;
};

}  // namespace headrace::host
