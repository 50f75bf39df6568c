"""The name under which LCE 0.16 offers its interpreter."""

from larq_compute_engine.tflite.python.interpreter import Interpreter

__all__ = ["Interpreter"]
