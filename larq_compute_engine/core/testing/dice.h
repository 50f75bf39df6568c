// Seeded choices that are the same with every standard library, which <random>'s are not.
#ifndef LARQ_COMPUTE_ENGINE_CORE_TESTING_DICE_H_
#define LARQ_COMPUTE_ENGINE_CORE_TESTING_DICE_H_

#include <cstdint>
#include <initializer_list>

namespace compute_engine {

class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) { Word(); }

  uint32_t Word() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<uint32_t>(((state_ ^ (state_ >> 29)) * 0xBF58476D1CE4E5B9U) >> 32);
  }
  // Both ends included.
  int Between(int low, int high) { return low + static_cast<int>(Word() % (high - low + 1)); }
  bool OneIn(int count) { return Between(1, count) == 1; }
  // From -1 to 1.
  float Real() { return static_cast<float>(Between(-(1 << 20), 1 << 20)) / (1 << 20); }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Word() % choices.size()];
  }

 private:
  uint64_t state_;
};

}  // namespace compute_engine

#endif  // LARQ_COMPUTE_ENGINE_CORE_TESTING_DICE_H_
