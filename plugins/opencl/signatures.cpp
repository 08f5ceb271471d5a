#include "opencl/signatures.hpp"

namespace headrace::plugin::opencl {
namespace {

// A parameter, as far as the driver tells.
struct Declared {
  Space space;
  bool is_const;
  std::string type_name;  // Without qualifiers: "float*".

  // The type of the value, or of what the pointer leads to; of an array, that of its elements.
  std::string element() const {
    std::string name = type_name;
    if (space != Space::value) name.pop_back();
    name.erase(std::min(name.find('['), name.size()));
    return name.erase(name.find_last_not_of(' ') + 1);
  }
  bool is_checked() const { return space != Space::local && space != Space::unsupported; }
};

Space space_of(uint32_t address_space, const std::string& type_name) {
  if (address_space == cl::KERNEL_ARG_ADDRESS_PRIVATE) {
    return type_name == "sampler_t" || type_name == "queue_t" ? Space::unsupported : Space::value;
  }
  if (!type_name.ends_with('*')) return Space::unsupported;
  if (address_space == cl::KERNEL_ARG_ADDRESS_LOCAL) return Space::local;
  return address_space == cl::KERNEL_ARG_ADDRESS_CONSTANT ? Space::constant : Space::global;
}

// Drivers leave qualifiers in the name of a pointer to an array.
std::string unqualified(std::string name) {
  for (const std::string_view word :
       {"const ", "volatile ", "__global ", "__constant ", "__local ", "__private "}) {
    if (name.starts_with(word)) return unqualified(name.substr(word.size()));
  }
  return name;
}

Declared read_declared(cl::Kernel kernel, uint32_t index) {
  const char* action = "learn a kernel's parameters";
  const auto info = driver.clGetKernelArgInfo;
  const std::string name =
      unqualified(ask<std::string>(action, info, kernel, index, cl::KERNEL_ARG_TYPE_NAME));
  const auto qualifiers = ask<uint64_t>(action, info, kernel, index, cl::KERNEL_ARG_TYPE_QUALIFIER);
  const Space space =
      (qualifiers & cl::KERNEL_ARG_TYPE_PIPE) != 0
          ? Space::unsupported
          : space_of(ask<uint32_t>(action, info, kernel, index, cl::KERNEL_ARG_ADDRESS_QUALIFIER),
                     name);
  return {space, space == Space::constant || (qualifiers & cl::KERNEL_ARG_TYPE_CONST) != 0, name};
}

KernelParameter complete(const Declared& declared, const std::map<std::string, Parameter>& types) {
  Parameter parameter = declared.is_checked()
                            ? types.at(declared.element())
                            : Parameter{.type = HR_TYPE_UINT, .size = 4, .alignment = 4};
  Space space = declared.space;
  const char* prefix = "";
  if (space == Space::local) prefix = "__local ";
  if (space == Space::constant) prefix = "__constant ";
  if (space == Space::global) prefix = declared.is_const ? "__global const " : "__global ";
  parameter.type_name = prefix + declared.type_name;
  if (space == Space::global || space == Space::constant) {
    parameter.passing = HR_PASS_POINTER;
    if (declared.is_const) parameter.flags |= HR_PARAMETER_CONST;
  }
  if (space == Space::value && parameter.size == 0) space = Space::unsupported;
  return {space, parameter};
}

}  // namespace

bool tells_parameters(cl::Program program) {
  return std::ranges::all_of(kernel_names(program), [program](const std::string& name) {
    const Owned<cl::Kernel> kernel = create_kernel(program, name);
    size_t size = 0;
    return parameter_count(kernel.get()) == 0 ||
           driver.clGetKernelArgInfo(kernel.get(), 0, cl::KERNEL_ARG_TYPE_NAME, 0, nullptr,
                                     &size) == cl::SUCCESS;
  });
}

std::vector<KernelSignature> read_signatures(Hardware& hardware, cl::Program program,
                                             const BuildWith& build_with) {
  std::vector<KernelSignature> kernels;
  std::vector<std::vector<Declared>> declared;
  std::set<std::string> names;
  for (const std::string& name : kernel_names(program)) {
    const Owned<cl::Kernel> kernel = create_kernel(program, name);
    kernels.push_back({name, kernel_limit(hardware, kernel.get(), cl::KERNEL_LOCAL_MEM_SIZE)});
    std::vector<Declared>& list = declared.emplace_back();
    for (uint32_t i = 0, count = parameter_count(kernel.get()); i < count; ++i) {
      const Declared& each = list.emplace_back(read_declared(kernel.get(), i));
      if (each.is_checked()) names.insert(each.element());
    }
  }
  const std::map<std::string, Parameter> types = resolve_types(hardware, names, build_with);
  for (size_t i = 0; i < kernels.size(); ++i) {
    for (const Declared& each : declared[i]) kernels[i].parameters.push_back(complete(each, types));
  }
  return kernels;
}

}  // namespace headrace::plugin::opencl
