// Uses a library from lce_op_resolver. The suffix keeps clang-tidy, which lacks its headers, away.
#include <gtest/gtest.h>

#include "larq_compute_engine/micro/tests/example_ops.h"
#include "larq_compute_engine/micro/tests/example_ops_models.h"

TFLMRegistration* tflite::lce::Register_BMAX_POOL_2D() { return nullptr; }

TFLMRegistration* MyQuantize() {
  static TFLMRegistration registration;
  return &registration;
}

TEST(LceOpResolver, RegistersAndEmbeds) {
  const auto resolver = example::get_resolver();
  ASSERT_EQ(resolver.count, 2U);
  EXPECT_STREQ(resolver.entries[0].name, "LceBMaxPool2d");
  EXPECT_EQ(resolver.entries[1].registration, MyQuantize());
  EXPECT_EQ(std::memcmp(example::g_bmaxpool_000_model_data + 4, "TFL3", 4), 0);
}
