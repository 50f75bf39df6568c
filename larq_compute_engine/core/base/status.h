// Success, or the reason for a failure. Needs neither heap nor exceptions.
#ifndef LARQ_COMPUTE_ENGINE_CORE_BASE_STATUS_H_
#define LARQ_COMPUTE_ENGINE_CORE_BASE_STATUS_H_

namespace compute_engine {

class [[nodiscard]] Status {
 public:
  Status() { message_[0] = '\0'; }

  // Formats as printf does; a long message is cut.
  __attribute__((cold, format(printf, 1, 2))) static Status Error(const char* format, ...);

  bool ok() const { return message_[0] == '\0'; }
  const char* message() const { return message_; }

 private:
  char message_[256];
};

}  // namespace compute_engine

// Marks code that runs once for each node. It is optimised for size, which microcontrollers lack.
#define LCE_RUNS_ONCE __attribute__((cold))

#define LCE_RETURN_IF_ERROR(expression)                       \
  do {                                                        \
    const ::compute_engine::Status lce_status = (expression); \
    if (!lce_status.ok()) return lce_status;                  \
  } while (false)

// Returns an error with the printf-style message unless `condition` holds.
#define LCE_REQUIRE(condition, ...)                                        \
  do {                                                                     \
    if (!(condition)) return ::compute_engine::Status::Error(__VA_ARGS__); \
  } while (false)

#endif  // LARQ_COMPUTE_ENGINE_CORE_BASE_STATUS_H_
