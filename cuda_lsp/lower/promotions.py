"""Notices where float code is computed in double because of a literal, a constant or a function."""

from collections.abc import Sequence

from cuda_lsp.ir.arithmetic import TO_FLOAT, WIDEN_FLOAT
from cuda_lsp.ir.values import Operand, Value
from cuda_lsp.lower.context import Context
from cuda_lsp.lower.events import Promoted
from cuda_lsp.lower.operands import Result, RValue
from cuda_lsp.semantics.types import DOUBLE, FLOAT
from cuda_lsp.syntax import ast

Side = tuple[ast.Expr, Result]


def _comes_from_float(value: Operand, depth: int = 8) -> bool:
    """Whether a double holds nothing but floats, integers and constants, and at least one float."""
    if type(value) is not Value or not depth:
        return False
    if value.op is WIDEN_FLOAT:
        return True
    inputs = [arg for arg in value.args if type(arg) is Value and arg.op is not TO_FLOAT]
    return value.op.floating and bool(inputs) and all(_comes_from_float(arg, depth - 1) for arg in inputs)


def _is_float_code(operand: Result) -> bool:
    return operand.type is FLOAT or (type(operand) is RValue and _comes_from_float(operand.value))


def _is_double_constant(operand: Result) -> bool:
    return operand.type is DOUBLE and type(operand) is RValue and type(operand.value) is float


def note_operator(cx: Context, node: ast.Expr, left: Side, right: Side, result: Result) -> None:
    if type(result) is RValue and type(result.value) is Value and cx.host is None:
        for (cause, constant), (_, other) in ((left, right), (right, left)):
            if _is_double_constant(constant) and _is_float_code(other):
                cx.events.append(Promoted(result.value, node, cause, False))


def note_call(cx: Context, node: ast.Call, arguments: Sequence[Result], result: Value) -> None:
    """A double function was chosen although no argument is a double variable."""
    if any(argument.type is FLOAT for argument in arguments) and all(
        argument.type is not DOUBLE or _is_double_constant(argument) for argument in arguments
    ):
        cx.events.append(Promoted(result, node, node.callee, True))
