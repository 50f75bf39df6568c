"""What the passes share."""

import abc
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects import builtin
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from larq_compute_engine.mlir.analysis import graph
from larq_compute_engine.mlir.target import Target
from larq_compute_engine.mlir.transforms.builder import erase_if_dead


@dataclass(frozen=True)
class LocalPass(ModulePass, abc.ABC):
    """Visits each op once, in order, and then erases dead ops. Time is linear in the model."""

    rewrites_control_flow: ClassVar[bool] = False

    def apply(self, ctx: Context, op: builtin.ModuleOp) -> None:
        chosen = graph.functions if self.rewrites_control_flow else graph.entry_functions
        for function in chosen(op):
            block = function.body.block
            for each in list(block.ops):
                if each.parent is not None:
                    self.rewrite(each)
            for each in reversed(list(block.ops)):
                if each.results and each.results[0].first_use is None:
                    erase_if_dead(each)
            function.update_function_type()

    @abc.abstractmethod
    def rewrite(self, op: Operation) -> None: ...


@dataclass(frozen=True)
class TargetedPass(LocalPass, abc.ABC):
    compatible: bool = False
    xcore: bool = False

    @property
    def target(self) -> Target:
        return Target(self.compatible, self.xcore)
