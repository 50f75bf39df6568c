// The choice of kernel is a pure function of the CPU's features and the layer's shape.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "larq_compute_engine/core/kernels/kernel.h"

namespace compute_engine {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string Chosen(const char* name, CpuFeatures features) {
  const Kernel* kernel = nullptr;
  const Status status = SelectKernel(name, features, &kernel);
  return status.ok() ? kernel->name : status.message();
}

#ifdef LCE_X86_64
TEST(Selection, TakesTheFastestThatTheCpuHas) {
  EXPECT_EQ(Chosen(nullptr, 0), "reference");
  EXPECT_EQ(Chosen(nullptr, kPopcnt), "portable");
  EXPECT_EQ(Chosen(nullptr, kPopcnt | kAvx2), "avx2");
  EXPECT_EQ(Chosen(nullptr, kPopcnt | kAvx2 | kAvx512), "avx512");
  EXPECT_EQ(Chosen(nullptr, kPopcnt | kAvx2 | kAvx512 | kAvx512Vpopcntdq), "avx512_vpopcnt");
  EXPECT_THAT(Chosen("avx2", kPopcnt), HasSubstr("it can run portable, reference"));
}
#endif

TEST(Selection, ByName) {
  for (const Kernel* kernel : SupportedKernels()) {
    EXPECT_EQ(Chosen(kernel->name, DetectCpuFeatures()), kernel->name);
  }
  EXPECT_THAT(Chosen("fastest", DetectCpuFeatures()), HasSubstr("'fastest' is not a kernel"));
}

TEST(Selection, ByEnvironmentUnlessNamed) {
  const Kernel* kernel = nullptr;
  setenv("LCE_KERNEL", "reference", 1);
  ASSERT_TRUE(SelectKernel(nullptr, &kernel).ok());
  EXPECT_TRUE(kernel->is_reference());
  ASSERT_TRUE(SelectKernel("portable", &kernel).ok());
  EXPECT_STREQ(kernel->name, "portable");
  setenv("LCE_KERNEL", "abacus", 1);
  EXPECT_THAT(SelectKernel(nullptr, &kernel).message(),
              AllOf(HasSubstr("LCE_KERNEL"), HasSubstr("abacus")));
  unsetenv("LCE_KERNEL");
}

TEST(Selection, OfTheProduct) {
  const Matmul wide = {}, narrow = {}, single_row = {};
  const Kernel kernel = {"", 0, true, &wide, &narrow, &single_row, nullptr};
  EXPECT_EQ(&kernel.MatmulFor(1, 1000), &single_row);
  EXPECT_EQ(&kernel.MatmulFor(49, 32), &narrow);
  EXPECT_EQ(&kernel.MatmulFor(49, 33), &wide);
}

}  // namespace
}  // namespace compute_engine
