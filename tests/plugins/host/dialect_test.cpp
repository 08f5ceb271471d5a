#include "fixture.hpp"

namespace headrace::testing {
namespace {

class Dialect : public EachCompiler {
 protected:
  // Each expression must be true in a kernel. `one` is 1, but the compiler cannot know it.
  void expect_true(const std::string& preamble, const std::vector<std::string>& expressions,
                   const std::vector<const char*>& options = {}) {
    std::string text = preamble + "\n__global__ void k(char* out, int one) {\n";
    for (const std::string& expression : expressions) text += "*out++ = (" + expression + ");\n";
    const Module module = build({text + "}", options});
    EXPECT_EQ(module.compiled.log(), "");
    std::vector<char> out(expressions.size());
    run(module["k"], linear(1, 1), out.data(), 1);
    for (size_t i = 0; i < out.size(); ++i) EXPECT_TRUE(out[i]) << expressions[i];
  }
};
INSTANTIATE_FOR_EACH_COMPILER(Dialect);

const std::vector<std::string> maths = {
    "sqrt(4.f * one) == 2 && sizeof(sqrt(4.f)) == 4 && sizeof(sqrt(4)) == 8",
    "pow(2.f * one, 3) == 8 && pow(2.0, 3.f * one) == 8 && sizeof(pow(2.f, 2.f)) == 4",
    "abs(-1.5f * one) == 1.5f && ::abs(-2.5 * one) == 2.5 && abs(-(1ll << 40)) == 1ll << 40",
    "min(-one, 1u) == 1 && max(2.f, 3.0) == 3 && min(size_t(4), size_t(5)) == 4",
    "min(NAN * one, 2.f) == 2 && max(2.0, double(NAN) * one) == 2 && fmaxf(NAN, one) == 1",
    "isnan(NAN * one) && isinf(INFINITY * one) && isfinite(1.0 * one) && signbit(-0.f * one)",
    "rsqrtf(4.f * one) == .5f && rsqrt(4 * one) == .5 && sizeof(rsqrt(4.f)) == 4",
    "sinpi(3.0 * one) == 0 && cospif(one) == -1 && sinpif(-.5f * one) == -1",
    "fabs(sinpi(1.25 * one) + sqrt(.5)) < 1e-15 && fabs(normcdf(1.0 * one) - .841344746) < 1e-9",
    "__expf(one - 1) == 1 && __logf(one) == 0 && __powf(2 * one, 3) == 8",
    "fabs(norm3df(2 * one, 3, 6) - 7) < 1e-5",
    "ldexp(1.f * one, 4) == 16 && lrintf(2.5f * one) == 2",
};

TEST_P(Dialect, Maths) { expect_true("", maths); }

TEST_P(Dialect, StandardHeadersMayFollowThePrelude) {
  std::string includes;
  for (const char* header : {"cstdint", "cmath", "math.h", "cfloat", "climits", "cstdio", "cstdlib",
                             "cstring", "limits", "type_traits", "cuda_runtime.h"}) {
    includes += std::string("#include <") + header + ">\n";
  }
  std::vector<std::string> expressions = maths;
  expressions.emplace_back("std::numeric_limits<float>::max() == FLT_MAX && INT_MAX == INT32_MAX");
  expressions.emplace_back("std::is_same<int64_t, std::int64_t>::value && std::sqrt(4.f) == 2");
  expect_true(includes, expressions);
}

TEST_P(Dialect, TypesAndIntrinsics) {
  expect_true(
      "typedef unsigned long long uint64_t;",
      {"alignof(float4) == 16 && alignof(float3) == 4 && sizeof(float3) == 12",
       "alignof(char4) == 4 && alignof(short4) == 8 && alignof(double2) == 16",
       "alignof(double4) == 16 && alignof(int2) == 8 && sizeof(uint64_t) == 8",
       "make_int3(1, 2, 3).z == 3 && dim3(4).y == 1 && warpSize == 32 && __ldg(&one) == 1",
       "__popc(255 * one) == 8 && __clz(one - 1) == 32 && __clzll(one) == 63 && __ffs(8) == 4",
       "__brev(6 * one) == 0x60000000 && __byte_perm(0x33221100, 0x77665544, 0x7130) == 0x77113300",
       "__mulhi(-one, 2) == -1 && __umul64hi(1ull << 63, 8) == 4 && __mul24(0xffffff, 3) == -3",
       "__funnelshift_l(0x80000000, 1, 33) == 3 && __funnelshift_rc(1, 7, 40) == 7",
       "__sad(-2, 3, 1) == 6 && __rhadd(0x7fffffff, 0x7ffffffe) == 0x7fffffff",
       "__float_as_int(one) == 0x3f800000 && __longlong_as_double(1ll << 62) == 2",
       "__hiloint2double(__double2hiint(.1), __double2loint(.1)) == .1",
       "__float2int_rn(2.5f * one) == 2 && __float2int_rd(-.5f * one) == -1",
       "__float2int_rz(3e9f * one) == 0x7fffffff && __float2uint_ru(-5.f * one) == 0",
       "__float2int_rn(NAN * one) == 0 && __saturatef(NAN * one) == 0 && __saturatef(3) == 1",
       // The product needs 25 bits, so fusing it with the sum would give 1.
       "__fmul_rn(4097.f * one, 4097.f) - 16785408.f == 0",
       "__fmaf_rn(4097.f * one, 4097.f, -16785408.f) == 1"});
}

TEST_P(Dialect, AtomicsHoldAcrossBlocks) {
  struct Cells {
    int count, lowest, claimed, bits;
    unsigned wrapped, down;
    float single;
    double precise;
    long long highest;
  };
  const Module module = build({R"(
    struct Cells {
      int count, lowest, claimed, bits;
      unsigned wrapped, down;
      float single;
      double precise;
      long long highest;
    };
    __global__ void k(Cells* c, int* winners) {
      const int i = blockIdx.x * blockDim.x + threadIdx.x;
      atomicAdd(&c->count, 3);
      atomicSub_system(&c->count, 1);
      atomicMin(&c->lowest, -i);
      if (atomicCAS(&c->claimed, 0, 7) == 0) atomicAdd(winners, 1);
      atomicOr(&c->bits, 1 << i % 20);
      atomicInc(&c->wrapped, 6);
      atomicDec(&c->down, 6);
      atomicAdd(&c->single, 1);
      atomicAdd(&c->precise, .5);
      atomicMax(&c->highest, (long long)i << 32);
      __threadfence();
    })"});
  Cells cells{};
  int winners = 0;
  run(module["k"], linear(1000, 100), &cells, &winners);
  EXPECT_EQ(cells.count, 200000);
  EXPECT_EQ(cells.lowest, -99999);
  EXPECT_EQ(cells.claimed, 7);
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(cells.bits, 0xfffff);
  EXPECT_EQ(cells.wrapped, 100000U % 7);
  EXPECT_EQ(cells.down, 7 - 100000U % 7);
  EXPECT_EQ(cells.single, 100000.F);
  EXPECT_EQ(cells.precise, 50000.0);
  EXPECT_EQ(cells.highest, 99999LL << 32);
}

}  // namespace
}  // namespace headrace::testing
