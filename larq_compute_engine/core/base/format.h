// Formats messages. A microcontroller's snprintf costs more flash than all our kernels, and brings
// malloc with it, so bare-metal builds use a small replacement.
#ifndef LARQ_COMPUTE_ENGINE_CORE_BASE_FORMAT_H_
#define LARQ_COMPUTE_ENGINE_CORE_BASE_FORMAT_H_

#include <cstdarg>
#include <cstddef>

namespace compute_engine {

// Each writes at most `size` (1 or more) bytes, the terminator included, and returns the length of
// what it wrote.
__attribute__((format(printf, 3, 4))) size_t Format(char* text, size_t size, const char* format,
                                                    ...);
size_t FormatList(char* text, size_t size, const char* format, va_list arguments);

// The replacement. It knows %s, %g, %%, and %d and %u with l, ll or z, and has no flags or widths.
// Anything else ends the formatting: the rest is copied. The last digit of %g may be one off.
__attribute__((cold)) size_t FormatWithoutLibc(char* text, size_t size, const char* format,
                                               va_list arguments);

// The value as %g takes it. Converting with a cast would link 900 bytes of double arithmetic.
double Widen(float value);

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_BASE_FORMAT_H_
