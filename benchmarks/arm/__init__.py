"""The inner loops of the AArch64 products: estimated with llvm-mca, and timed on Arm hardware."""
