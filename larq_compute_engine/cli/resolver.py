"""Write a TFLite Micro op resolver for models, and export our kernels for it.

The header registers exactly the ops that the models use. It defines kNumberOperators,
get_resolver() and RegisterOps(resolver). For example:

  lce resolver model.tflite -o firmware/ops.h --embed --export_kernels firmware/lce
"""

from larq_compute_engine.micro.command import add_arguments, run

__all__ = ["add_arguments", "run"]
