#include "larq_compute_engine/core/base/format.h"

#include <gtest/gtest.h>

#include <cfloat>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "larq_compute_engine/core/base/bits.h"
#include "larq_compute_engine/core/testing/dice.h"

namespace compute_engine {
namespace {

__attribute__((format(printf, 2, 3))) std::string Small(size_t size, const char* format, ...) {
  std::string text(size + 1, '#');
  va_list arguments;
  va_start(arguments, format);
  const size_t length = FormatWithoutLibc(text.data(), size, format, arguments);
  va_end(arguments);
  EXPECT_EQ(text[length], '\0');
  EXPECT_EQ(text[size], '#');
  return text.substr(0, length);
}

TEST(FormatWithoutLibc, WritesIntegersOfEverySize) {
  EXPECT_EQ(Small(99, "%d %d %d %u", 0, INT_MIN, INT_MAX, UINT_MAX),
            "0 -2147483648 2147483647 4294967295");
  EXPECT_EQ(Small(99, "%lld %d %llu", LLONG_MIN, -1, ULLONG_MAX),
            "-9223372036854775808 -1 18446744073709551615");
  EXPECT_EQ(Small(99, "%zu %ld %s 100%%", size_t{1000}, -70L, "is"), "1000 -70 is 100%");
}

TEST(FormatWithoutLibc, CutsWhatDoesNotFit) {
  EXPECT_EQ(Small(1, "%s", "abc"), "");
  EXPECT_EQ(Small(5, "a%d", 123456), "a123");
}

TEST(FormatWithoutLibc, CopiesFromAnUnknownConversionOn) {
  EXPECT_EQ(Small(99, "%d %04x %s", 1, 2, "three"), "1 %04x %s");
}

TEST(FormatWithoutLibc, WritesRealsAsPrintfDoes) {
  for (const float value : {0.0F, -0.0F, 1.0F, -0.5F, 0.1F, 120.0F, 100000.0F, 999999.9F, 1e-4F,
                            1.5e-5F, 1234567.0F, FLT_MAX, FLT_TRUE_MIN, INFINITY, -INFINITY, NAN}) {
    char expected[32];
    snprintf(expected, sizeof(expected), "%g", value);
    EXPECT_EQ(Small(99, "%g", Widen(value)), expected);
  }
  Dice dice(0);
  for (int i = 0; i < 2000; ++i) {
    const uint32_t bits = dice.Word();
    const double value = LoadUnaligned<float>(&bits);
    if (!std::isfinite(value)) continue;
    EXPECT_EQ(Widen(LoadUnaligned<float>(&bits)), value);
    EXPECT_NEAR(strtod(Small(99, "%g", value).c_str(), nullptr), value, std::fabs(value) * 1e-5);
  }
}

}  // namespace
}  // namespace compute_engine
