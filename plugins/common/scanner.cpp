#include "common/scanner.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "common/tokens.hpp"

namespace headrace::plugin {
namespace {

using Tokens = std::span<const std::string_view>;

bool contains(Tokens tokens, std::string_view token) {
  return std::find(tokens.begin(), tokens.end(), token) != tokens.end();
}

// Words that take parentheses and name nothing.
bool is_annotation(std::string_view token) {
  static constexpr std::string_view words[] = {
      "__attribute__", "__attribute", "__launch_bounds__", "__cluster_dims__", "__block_size__",
      "__maxnreg__",   "__declspec",  "__align__",         "alignas",          "decltype",
      "noexcept",      "throw",       "__asm__",           "_Pragma"};
  return contains(words, token);
}

// The index after the bracket that closes the one at `open`.
size_t past_group(Tokens tokens, size_t open) {
  int depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    if (tokens[i] == "(" || tokens[i] == "[") ++depth;
    if ((tokens[i] == ")" || tokens[i] == "]") && --depth == 0) return i + 1;
  }
  return tokens.size();
}

// The first of `wanted` from `start` on that lies in no brackets, or the end.
size_t find_at_top(Tokens tokens, size_t start, std::initializer_list<std::string_view> wanted) {
  int angles = 0;
  size_t i = start;
  while (i < tokens.size() && (angles > 0 || !contains(wanted, tokens[i]))) {
    angles += (tokens[i] == "<") - (tokens[i] == ">");
    i = tokens[i] == "(" || tokens[i] == "[" ? past_group(tokens, i) : i + 1;
  }
  return i;
}

std::vector<std::string_view> without_annotations(Tokens tokens) {
  std::vector<std::string_view> kept;
  for (size_t i = 0; i < tokens.size();) {
    const std::string_view next = i + 1 < tokens.size() ? tokens[i + 1] : "";
    if (next == "(" && is_annotation(tokens[i])) {
      i = past_group(tokens, i + 1);
    } else if (tokens[i] == "[" && next == "[") {
      i = past_group(tokens, i);
    } else {
      kept.push_back(tokens[i++]);
    }
  }
  return kept;
}

// The name, perhaps qualified, that ends `tokens`; empty if they end with something else.
std::string trailing_name(Tokens tokens) {
  std::string name;
  while (!tokens.empty() && is_identifier(tokens.back()) && tokens.back() != "void") {
    name.insert(0, tokens.back());
    tokens = tokens.first(tokens.size() - 1);
    if (tokens.empty() || tokens.back() != "::") break;
    name.insert(0, "::");
    tokens = tokens.first(tokens.size() - 1);
  }
  return name;
}

// As an initialiser in parentheses may, and no function's parameters do.
bool starts_with_number(Tokens tokens) {
  return !tokens.empty() && tokens[0] != "." && tokens[0] != "..." &&
         tokens[0].find_first_of("0123456789.-") == 0;
}

// Where a function's parameters open. The last group is taken, since an earlier one is a macro's.
size_t find_parameters(Tokens head) {
  size_t found = head.size();
  for (size_t i = 0; i < head.size() && head[i] != "->";) {
    if (head[i] == "requires" && found + 1 < i && head[i - 1] == ")") break;
    if (head[i] == "(") found = i;
    i = head[i] == "(" ? past_group(head, i) : i + 1;
  }
  return found;
}

class Scanner {
 public:
  explicit Scanner(std::string_view marker) : marker_(marker) {}

  // Cuts the text at every `;`, `{` and `}` outside brackets. Each piece is the head of at most one
  // declaration.
  Scan run(Tokens tokens) {
    size_t start = 0;
    for (size_t i = 0; i < tokens.size();) {
      const std::string_view token = tokens[i];
      if (token == "(" || token == "[") {
        i = past_group(tokens, i);
        continue;
      }
      if (token == ";" || token == "{") declaration(tokens.subspan(start, i - start), token == "{");
      if (token == "}") close_scope();
      ++i;
      if (token == ";" || token == "{" || token == "}") start = i;
    }
    return finish();
  }

 private:
  struct Scope {
    std::string prefix;
    bool has_variables;  // A namespace or a class, as against a function or an initialiser.
    bool is_namespace = true;
    bool within_variables = false;  // Its braces lie in a declaration of marked variables.
  };

  struct Sightings {
    int definitions = 0;
    bool is_template = false;
  };

  Scope current() const { return scopes_.empty() ? Scope{"", true} : scopes_.back(); }

  std::string qualified(const std::string& name) const {
    return name.starts_with("::") ? name.substr(2) : current().prefix + name;
  }

  void declaration(Tokens annotated, bool opens) {
    const std::vector<std::string_view> head = without_annotations(annotated);
    bool declares_variables = false;
    if (contains(head, marker_)) {
      kernel(head, opens);
    } else if (current().has_variables) {
      constant(head);
      declares_variables = current().is_namespace && variables(head, opens);
    }
    resumes_variables_ = false;
    if (!opens) return;
    scopes_.push_back(scope_opened_by(head));
    scopes_.back().within_variables = declares_variables;
  }

  void close_scope() {
    resumes_variables_ = current().within_variables;
    if (!scopes_.empty()) scopes_.pop_back();
  }

  // False if `head` is not part of a declaration of marked variables.
  bool variables(Tokens head, bool opens) {
    const bool marked = contains(head, "__device__") || contains(head, "__constant__") ||
                        contains(head, "__managed__");
    if (!marked && !resumes_variables_) return false;
    for (const char* word : {"template", "typedef", "operator", "__shared__"}) {
      if (contains(head, word)) return false;
    }
    const bool defines_type =
        head.size() >= 2 && (head.back() == "struct" || head[head.size() - 2] == "struct");
    if (opens && defines_type) return true;
    if (!opens && contains(head, "extern") && !contains(head, "=")) return false;
    for (size_t start = 0; start < head.size();) {
      const size_t end = find_at_top(head, start, {",", "=", "[", "("});
      if (end < head.size() && head[end] == "(" && !starts_with_number(head.subspan(end + 1)))
        return false;
      const std::string name = trailing_name(head.subspan(start, end - start));
      if (!name.empty()) add_once(scan_.variables, qualified(name));
      start = find_at_top(head, end, {","}) + 1;
    }
    return true;
  }

  Scope scope_opened_by(Tokens head) {
    Scope scope = current();
    const auto keyword = std::find(head.begin(), head.end(), "namespace");
    if (keyword == head.end()) {
      const bool is_class = head.size() >= 2 && (head[0] == "struct" || head[0] == "class") &&
                            (head.size() == 2 || head[2] == ":" || head[2] == "final");
      if (is_class) scope.prefix.append(head[1]).append("::");
      const bool is_linkage = head.size() >= 2 && head[head.size() - 2] == "extern";
      scope.has_variables &= is_class || is_linkage;
      scope.is_namespace &= is_linkage;
      return scope;
    }
    for (auto word = keyword + 1; word != head.end() && *word != "("; ++word) {
      if (is_identifier(*word) && *word != "inline") scope.prefix.append(*word).append("::");
    }
    if (!scope.prefix.empty())
      add_once(scan_.namespaces, scope.prefix.substr(0, scope.prefix.size() - 2));
    return scope;
  }

  void kernel(Tokens head, bool defines) {
    const size_t parameters = find_parameters(head);
    if (parameters == head.size() || contains(head, "friend")) return;
    // A specialisation ends with `>` and so has no name here; its template has been seen already.
    const std::string name = trailing_name(head.first(parameters));
    if (name.empty()) return;
    const auto [entry, is_new] = sightings_.try_emplace(qualified(name));
    if (is_new) order_.push_back(entry->first);
    entry->second.definitions += defines;
    entry->second.is_template |=
        contains(head, "template") || contains(head.subspan(parameters), "auto");
  }

  void constant(Tokens head) {
    bool is_constexpr = false;
    bool is_const = false;
    int angles = 0;
    size_t end = 0;
    for (; end < head.size() && head[end] != "=" && head[end] != "["; ++end) {
      const std::string_view token = head[end];
      angles += (token == "<") - (token == ">");
      if (angles > 0) continue;
      if (token == "(" || token == "typedef") return;
      is_constexpr |= token == "constexpr";
      is_const = token == "const" || (is_const && token != "*");
    }
    if (!is_const && !is_constexpr) return;
    const std::string name = trailing_name(head.first(end));
    if (!name.empty()) scan_.constants.push_back(qualified(name));
  }

  Scan finish() {
    for (const std::string& name : order_) {
      const Sightings& seen = sightings_[name];
      if (seen.is_template || seen.definitions > 1) {
        scan_.templates.push_back(name);
      } else if (seen.definitions == 1) {
        scan_.kernels.push_back(name);
      }
    }
    return std::move(scan_);
  }

  std::string_view marker_;
  std::vector<Scope> scopes_;
  std::map<std::string, Sightings> sightings_;
  std::vector<std::string> order_;
  bool resumes_variables_ = false;  // After the braces in `__device__ int a[] = {1}, b;`.
  Scan scan_;
};

}  // namespace

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
}

Scan scan_source(std::string_view source, std::string_view marker) {
  return Scanner(marker).run(tokenize(source));
}

}  // namespace headrace::plugin
