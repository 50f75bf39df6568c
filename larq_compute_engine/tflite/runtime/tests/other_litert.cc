// Stands for a release of libLiteRt with another ABI.
extern "C" __attribute__((visibility("default"))) int LiteRtGetRuntimeAbiVersion(
    const char** version) {
  *version = "9.8.7";
  return 0;
}
