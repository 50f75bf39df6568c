#include "larq_compute_engine/core/base/format.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "larq_compute_engine/core/base/bits.h"

namespace compute_engine {
namespace {

// Uses neither 64-bit division nor doubles, whose library routines take over a kilobyte each.
class Writer {
 public:
  Writer(char* text, size_t size) : text_(text), capacity_(size - 1) {}

  size_t Finish() {
    text_[length_] = '\0';
    return length_;
  }

  __attribute__((noinline)) void Put(char letter) {
    if (length_ < capacity_) text_[length_++] = letter;
  }

  __attribute__((noinline)) void Put(const char* text) {
    while (*text != '\0') Put(*text++);
  }

  __attribute__((noinline)) void PutUnsigned(uint64_t value) {
    // Doubles a decimal number, lowest digit first, for each bit.
    char digits[20] = {};
    int count = 1;
    for (int bit = 0; bit < 64; ++bit, value <<= 1) {
      int carry = static_cast<int>(value >> 63);
      for (int i = 0; i < count; ++i) {
        const int twice = 2 * digits[i] + carry;
        carry = twice / 10;
        digits[i] = static_cast<char>(twice % 10);
      }
      if (carry != 0) digits[count++] = 1;
    }
    while (count > 0) Put(static_cast<char>('0' + digits[--count]));
  }

  void PutReal(double value) {
    const auto bits = LoadUnaligned<uint64_t>(&value);
    const int biased = static_cast<int>(bits >> 52) & 0x7FF;
    const uint32_t fraction = static_cast<uint32_t>(bits >> 21) & LowBits(31);
    if (bits >> 63 != 0) Put('-');
    if (biased == 0x7FF) return Put(fraction == 0 ? "inf" : "nan");
    if (biased == 0) return Put('0');  // No float is small enough to be a subnormal double.

    // The value is `digits` * 2^twos * 10^tens. Trade the twos for tens.
    uint32_t digits = fraction | uint32_t{1} << 31;
    int tens = 0;
    for (int twos = biased - 1023 - 31; twos != 0;) {
      if (twos > 0 && digits > UINT32_MAX / 2) {
        digits /= 10, ++tens;
      } else if (twos > 0) {
        digits *= 2, --twos;
      } else if (digits > UINT32_MAX / 10) {
        digits /= 2, ++twos;
      } else {
        digits *= 10, --tens;
      }
    }
    for (; digits >= 10'000'000; ++tens) digits /= 10;
    for (; digits >= 1'000'000; ++tens) digits = (digits + 5) / 10;
    PutSixDigits(digits, tens + 5);
  }

 private:
  // Writes d.ddddd * 10^exponent in the form that %g would choose.
  void PutSixDigits(uint32_t digits, int exponent) {
    const bool scientific = exponent < -4 || exponent > 5;
    const int first = scientific ? 0 : exponent;
    uint32_t unit = 100'000;
    for (int place = std::max(first, 0); place >= 0 || digits != 0; --place) {
      if (place == -1) Put('.');
      const bool leading_zero = place > first;
      Put(static_cast<char>('0' + (leading_zero ? 0 : digits / unit)));
      if (!leading_zero) digits %= unit, unit /= 10;
    }
    if (!scientific) return;
    Put(exponent < 0 ? "e-" : "e+");
    const int magnitude = std::max(exponent, -exponent);
    if (magnitude < 10) Put('0');
    PutUnsigned(magnitude);
  }

  char* text_;
  size_t capacity_, length_ = 0;
};

}  // namespace

size_t FormatWithoutLibc(char* text, size_t size, const char* format, va_list arguments) {
  Writer writer(text, size);
  for (; *format != '\0'; ++format) {
    if (*format != '%') {
      writer.Put(*format);
      continue;
    }
    const char* start = format++;
    size_t bytes = sizeof(int);
    for (; *format == 'l' || *format == 'z'; ++format) {
      bytes = *format == 'z' ? sizeof(size_t) : format == start + 1 ? sizeof(long) : 8;
    }
    if (*format == 'd' || *format == 'u') {
      uint64_t value = bytes == 8 ? va_arg(arguments, uint64_t) : va_arg(arguments, uint32_t);
      if (*format == 'd' && (bytes == 8 ? value >> 63 : value >> 31) != 0) {
        writer.Put('-');
        value = (bytes == 8 ? 0 : uint64_t{1} << 32) - value;
      }
      writer.PutUnsigned(value);
    } else if (*format == 's') {
      writer.Put(va_arg(arguments, const char*));
    } else if (*format == 'g') {
      writer.PutReal(va_arg(arguments, double));
    } else if (*format == '%') {
      writer.Put('%');
    } else {
      writer.Put(start);
      break;
    }
  }
  return writer.Finish();
}

size_t FormatList(char* text, size_t size, const char* format, va_list arguments) {
#if defined(__unix__) || defined(__APPLE__) || defined(_WIN32)
  return std::min<size_t>(std::max(vsnprintf(text, size, format, arguments), 0), size - 1);
#else
  return FormatWithoutLibc(text, size, format, arguments);
#endif
}

double Widen(float value) {
  const auto bits = LoadUnaligned<uint32_t>(&value);
  uint32_t fraction = bits & LowBits(23), exponent = bits >> 23 & 0xFF;
  if (exponent == 0xFF) {
    exponent = 0x7FF;
  } else if (exponent != 0) {
    exponent += 1023 - 127;
  } else if (fraction != 0) {
    for (exponent = 1023 - 126; fraction >> 23 == 0; --exponent) fraction <<= 1;
  }
  const uint64_t wide =
      uint64_t{bits >> 31 << 11 | exponent} << 52 | uint64_t{fraction & LowBits(23)} << 29;
  return LoadUnaligned<double>(&wide);
}

size_t Format(char* text, size_t size, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const size_t length = FormatList(text, size, format, arguments);
  va_end(arguments);
  return length;
}

}  // namespace compute_engine
