// Builds a user's source so that the driver tells its kernels' parameters.
#pragma once

#include <optional>

#include "opencl/compile_options.hpp"
#include "opencl/signatures.hpp"

namespace headrace::plugin::opencl {

class SourceBuild {
 public:
  // `headers` is a digest of all that the source includes, where that is known. Borrows the rest.
  SourceBuild(Hardware& hardware, const hr_compile_request& request, const CompileOptions& options,
              const std::optional<std::string>& headers);

  // Null if the source or the options are wrong.
  cl::Program program() const { return build_.program.get(); }
  // In terms of the user's files and lines.
  std::string log() const;
  std::vector<KernelSignature> signatures() const;

 private:
  void build_salted(const std::string& salt);
  void build_stand_in();
  cl::Program described() const { return stand_in_ != nullptr ? stand_in_.get() : program(); }

  Hardware& hardware_;
  const hr_compile_request& request_;
  const CompileOptions& options_;
  std::string source_;
  Build build_;
  // Where the program cannot tell its parameters: one that can, in which `bare_` have one each.
  Owned<cl::Program> stand_in_;
  std::vector<std::string> bare_;
};

}  // namespace headrace::plugin::opencl
