#include "kernel/build.hpp"

#include <algorithm>

#include "headrace/detail/text.hpp"
#include "headrace/error.hpp"

namespace headrace::detail {

ModuleBuild::ModuleBuild(Compile compile, std::vector<std::string>& names, bool can_instantiate)
    : compile_(std::move(compile)),
      names_(names),
      can_instantiate_(can_instantiate),
      programs_{compile_(names)} {}

SharedProgram ModuleBuild::with_kernel(const std::string& name) {
  for (const SharedProgram& program : programs_) {
    if (program->kernel(name) != nullptr) return program;
  }
  const std::string wanted = canonical_name(name);
  const std::size_t bracket = wanted.find('<');
  if (!can_instantiate_ || bracket == std::string::npos || !wanted.ends_with('>') ||
      wanted.find('\0') != std::string::npos) {
    refuse_kernel(name);
  }
  try {
    return instantiate(name);
  } catch (const CompileError&) {
    // It was worth a try, since a compiler need not list a template that a macro made.
    if (std::ranges::count(main()->templates, wanted.substr(0, bracket)) == 0) refuse_kernel(name);
    throw;
  }
}

SharedProgram ModuleBuild::instantiate(const std::string& name) {
  std::vector<std::string> names = open() ? names_ : std::vector<std::string>();
  const auto same = [&](const std::string& each) {
    return canonical_name(each) == canonical_name(name);
  };
  if (std::ranges::none_of(names, same)) names.push_back(name);
  SharedProgram program = compile_(names);
  refuse_other_headers(*program, name);
  if (program->kernel(name) == nullptr) refuse_kernel(name);
  if (open()) {
    names_ = std::move(names);
    return programs_.front() = std::move(program);
  }
  refuse_second_copies(*program, name);
  return programs_.emplace_back(std::move(program));
}

// Kernels of one module share types and constants, so they must come from one text.
void ModuleBuild::refuse_other_headers(const Program& instance, const std::string& name) const {
  const std::optional<Dependencies>& before = main()->dependencies;
  if (!before) return;
  const Dependencies::File* changed = instance.dependencies
                                          ? before->first_not_in(*instance.dependencies)
                                          : before->first_changed();
  if (changed == nullptr) return;
  throw Error(concat("Instantiating '", name,
                     "' now would compile it with other headers than the "
                     "module's kernels: ",
                     changed->path,
                     " has changed, or the working directory has. "
                     "Make the RawModule again."));
}

void ModuleBuild::refuse_second_copies(const Program& instance, const std::string& name) const {
  std::vector<std::string> copies = instance.state_names();
  std::erase_if(copies, [this](const std::string& variable) {
    return std::ranges::none_of(programs_, [&](const SharedProgram& other) {
      return std::ranges::count(other->state_names(), variable) != 0;
    });
  });
  if (copies.empty()) return;
  throw Error(concat("Instantiating '", name,
                     "' now would give it a second copy of the module's variables (", join(copies),
                     "). List it in RawModule's name_expressions."));
}

SharedProgram ModuleBuild::with_variable(const std::string& name) const {
  std::vector<std::string> known;
  for (const SharedProgram& program : programs_) {
    if (program->variable(name) != nullptr) return program;
    for (const Variable& variable : program->variables) known.push_back(variable.name);
  }
  throw Error(concat(
      "The module has no variable named '", name, "'. ",
      known.empty() ? "It has no __device__ or __constant__ variable that is not const."
                    : concat("It has: ", join(known), ". A const variable cannot be reached.")));
}

void ModuleBuild::refuse_kernel(const std::string& name) const {
  const Program& program = *main();
  std::string message = concat("The module has no kernel named '", name, "'. ");
  message += program.kernels.empty() ? "It has no plain kernel."
                                     : concat("It has: ", join(names_of(program.kernels)), ".");
  if (can_instantiate_ && !program.templates.empty()) {
    message += concat(" These are templates or overloads: ", join(program.templates),
                      ". Name a template with its arguments, as in '", program.templates[0],
                      "<float>', and an overload by a cast in name_expressions.");
  }
  throw Error(message);
}

}  // namespace headrace::detail
