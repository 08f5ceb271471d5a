// Parameters that every compiler must describe alike.
#pragma once

#include <string>
#include <vector>

namespace headrace::testing {

struct ProbeCase {
  const char* declaration;
  const char* expected;  // As parameter_text gives it.
};

inline constexpr ProbeCase probe_cases[] = {
    {"bool", "bool: bool size 1 align 1"},
    {"const int", "int: int size 4 align 4"},
    {"unsigned long long", "unsigned long long: uint size 8 align 8"},
    {"signed char", "signed char: int size 1 align 1"},
    {"char16_t", "char16_t: uint size 2 align 2"},
    {"double", "double: float size 8 align 8"},
    {"Mode", "Mode: uint size 1 align 1"},
    {"Sign*", "Sign*: pointer int size 4 align 4"},
    {"Params", "Params: struct size 16 align 8"},
    {"Either", "Either: struct size 4 align 4"},
    {"Hidden*", "Hidden*: pointer struct size 2 align 2"},
    {"const unsigned char*", "const unsigned char*: pointer const character uint size 1 align 1"},
    {"const float* __restrict__", "const float*: pointer const float size 4 align 4"},
    {"float* const", "float*: pointer float size 4 align 4"},
    {"volatile int*", "volatile int*: pointer int size 4 align 4"},
    {"const volatile short*", "const volatile short*: pointer const int size 2 align 2"},
    {"const void*", "const void*: pointer const void size 0 align 1"},
    {"Opaque*", "Opaque*: pointer struct size 0 align 1"},
    {"const float* const*", "const float* const*: pointer const address size 8 align 8"},
    {"int* __restrict__*", "int* __restrict__*: pointer address size 8 align 8"},
    {"const double[][3][2]", "const double (*)[3][2]: pointer const float size 8 align 8"},
    {"const float&", "const float&: reference const float size 4 align 4"},
    {"int (&)[4]", "int (&)[4]: reference int size 4 align 4"},
    {"float (*)(const int*)", "float (*)(const int*): pointer struct size 0 align 1"},
    {"const Pair<const int*, Pair<int, int>>*",
     "const Pair<const int*, Pair<int, int>>*: pointer const struct size 16 align 8"},
    {"float4", "float4: float x4 size 16 align 16"},
    {"const uchar3*", "const uchar3*: pointer const uint x3 size 3 align 1"},
    {"mine::float2*", "mine::float2*: pointer struct size 8 align 4"},
};

// Defines the kernel `every`, given `__global__`, float4 and uchar3. Its macros are those of a
// careless program.
inline std::string probe_case_source() {
  std::string source = R"(
    enum class Mode : unsigned char { fast };
    enum Sign { minus = -1 };
    struct Params { double scale; int count; };
    union Either { int i; float f; };
    struct Opaque;
    namespace { struct Hidden { short s; }; }
    namespace mine { struct float2 { float x, y; }; }
    template <class A, class B> struct Pair { A a; B b; };
    #define T 1
    #define N 2
    #define size 3
    #define type 4
    #define value 5
    #define table 6
    __global__ void every()";
  for (const ProbeCase& test : probe_cases) source.append(test.declaration).append(",");
  source.back() = ')';
  return source + " {}\n#define unsigned float\n";
}

inline std::vector<std::string> probe_case_expectations() {
  std::vector<std::string> lines;
  for (const ProbeCase& test : probe_cases) lines.emplace_back(test.expected);
  return lines;
}

}  // namespace headrace::testing
