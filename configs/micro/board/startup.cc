// Starts a program on QEMU's mps2-an386 board. Newlib's own start-up code does the rest: through
// semihosting it gets the stack, the command line, files and a way to exit.
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void _start();

namespace {

constexpr uintptr_t kEndOfRam = 0x22000000;

void Reset() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *reinterpret_cast<volatile uint32_t*>(0xE000ED88) |= 0xF << 20;  // Turns the FPU on.
  asm volatile("dsb\nisb");
  _start();
}

// Without this, a crash would lock the processor up.
void Fault() {
  constexpr char kMessage[] = "The processor faulted.\n";
  _exit(write(STDERR_FILENO, kMessage, sizeof(kMessage) - 1) < 0 ? 2 : 1);
}

struct VectorTable {
  uintptr_t stack;
  void (*reset)(), (*non_maskable_interrupt)(), (*hard_fault)();
};

}  // namespace

extern "C" {

__attribute__((section(".vectors"))) extern const VectorTable lce_vectors = {kEndOfRam, Reset,
                                                                             Fault, Fault};

#ifdef __NEWLIB__
// What GoogleTest and the core's tests call, and Newlib leaves to the board.
char* getcwd(char* path, size_t size) { return strncpy(path, ".", size); }
int mkdir(const char*, mode_t) { return errno = ENOSYS, -1; }
// Semihosting cannot tell. GoogleTest asks only about the folder of its report.
int stat(const char* path, struct stat* status) {
  status->st_mode = S_IFDIR;
  return strcmp(path, "./") == 0 ? 0 : (errno = ENOENT, -1);
}
long sysconf(int name) { return name == _SC_PAGESIZE ? 64 : -1; }
#endif

}  // extern "C"
