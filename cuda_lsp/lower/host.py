"""Searches host code for the kernels that it instantiates, its launches, and its calls to the CUDA runtime.

It is the same evaluation as for device code, so it follows control flow: whatever may vary is not a constant.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from cuda_lsp.ir.values import Value
from cuda_lsp.lower import calls, conversions, initializers, inlining, memory, statics
from cuda_lsp.lower.context import Context, Session, TooComplex
from cuda_lsp.lower.operands import Code, Place, Result, RValue
from cuda_lsp.semantics import overloads, resolve, templates
from cuda_lsp.semantics.entities import Argument, Definition, FunctionName, Global, Instance
from cuda_lsp.semantics.program import namespace_of
from cuda_lsp.semantics.records import CLOSURE, Record
from cuda_lsp.semantics.types import FUNCTION, UINT, ULONG, Array, Pointer, Scalar, Type, Unknown
from cuda_lsp.syntax import ast

Dim3 = tuple[int | None, int | None, int | None]
KernelKey = tuple[tuple[str, ...], tuple[str, ...]]

_LARGEST_HELPER = 400  # tokens of a function that is followed only for its result
_MAX_DYNAMIC_SHARED_MEMORY_SIZE = 8
_ALLOCATORS = frozenset(
    {"cudaMalloc", "cudaMallocManaged", "cudaMallocHost", "cudaHostAlloc", "cudaMallocPitch", "cudaMallocAsync"}
)


class KernelUse(NamedTuple):
    """An instance of a kernel, named so that it stays valid when the kernel's body is edited."""

    key: KernelKey
    arguments: tuple[Argument, ...] | None
    name: str
    spelling: str
    parameters: tuple[str, ...]


class HostLaunch(NamedTuple):
    kernel: KernelUse
    at: ast.Tokens
    statement: ast.Tokens
    callee: ast.Tokens
    grid: Dim3
    block: Dim3
    shared_bytes: int | None
    arguments: tuple[ast.Tokens, ...]


class OptIn(NamedTuple):
    kernel: KernelUse | None  # None: we cannot tell which
    size: int | None


class BadAllocation(NamedTuple):
    function: str
    at: ast.Tokens
    target: str
    type: str
    fault: Literal["not a pointer", "device variable"]
    declaration: ast.Tokens | None


Finding = KernelUse | HostLaunch | OptIn | BadAllocation


def kernel_key(definition: Definition) -> KernelKey:
    item = definition.declaration.at.item
    return item.namespace, item.head


def use_of(instance: Instance) -> KernelUse:
    definition = instance.definition
    parameters = tuple(type_.spelling for _, type_ in instance.parameters)
    return KernelUse(kernel_key(definition), instance.arguments, definition.name, instance.spelling, parameters)


def is_searched(names: Iterable[str]) -> bool:
    """Whether code that mentions these names is worth searching even if it reaches no kernel."""
    return not _ALLOCATORS.isdisjoint(names)


def search(instance: Instance, relevant: frozenset[str], cancelled: Callable[[], bool]) -> list[Finding]:
    """`relevant` names the kernels, and whatever leads to one."""
    cx = Context(instance.scope, Session(cancelled=cancelled))
    cx.host = _Search(cx, relevant)
    try:
        inlining.run_alone(cx, instance)
    except TooComplex:
        return [event for event in cx.events if type(event) is KernelUse]
    return list(dict.fromkeys(event for event in cx.events if isinstance(event, Finding)))


def search_initializer(variable: Global, relevant: frozenset[str]) -> list[Finding]:
    """A table of kernels at namespace scope instantiates them."""
    cx = Context(variable.scope, Session())
    cx.host = _Search(cx, relevant)
    if variable.declaration.value is not None:
        calls.words_of(cx, [cx.evaluate(variable.declaration.value)])
    return [event for event in cx.events if type(event) is KernelUse]


class _Search:
    def __init__(self, cx: Context, relevant: frozenset[str]) -> None:
        self.cx = cx
        self.relevant = relevant
        self.followed: dict[object, int] = {}  # where in the events each call was followed

    def _reaches_kernel(self, node: ast.Node) -> bool:
        return not self.relevant.isdisjoint(node.at.item.tokens[node.at.first : node.at.last + 1])

    def unrolls(self, node: ast.Node) -> bool:
        return "<<<" in node.at.item.tokens[node.at.first : node.at.last + 1]

    def follows(self, instance: Instance, arguments: Sequence[Result]) -> bool:
        cx, definition = self.cx, instance.definition
        declaration, record = definition.declaration, definition.record
        if definition.is_kernel or instance in cx.session.stack:
            return False
        if namespace_of(instance.scope).program.builtins is None or (record is not None and record.name == CLOSURE):
            return True
        known = tuple(self._known(argument) for argument in arguments)
        if any(isinstance(value, Code | Record) for value in known):
            return not cx.out_of_fuel
        if not self._reaches_kernel(declaration):
            is_small = declaration.at.last - declaration.at.first < _LARGEST_HELPER
            return "constexpr" in definition.specifiers or (
                is_small and (not known or any(v is not None for v in known))
            )
        is_template = instance.arguments is not None or (record is not None and record.template is not None)
        key = instance, None if cx.out_of_fuel else known
        position = self.followed.get(key, len(cx.events))
        if cx.events[position : position + 1] == [key] or not (is_template or any(v is not None for v in known)):
            return False
        self.followed[key] = len(cx.events)
        cx.events.append(key)
        return True

    def _known(self, argument: Result) -> object:
        """What an argument tells the callee, if anything."""
        if isinstance(argument.type, Record) and argument.type.name == CLOSURE:
            return argument.type
        if type(argument) is Place and argument.type.spelling == "dim3":
            return self._dim3(argument)
        if not isinstance(argument.type, Scalar) and argument.type is not FUNCTION.pointer:
            return None
        value = conversions.value_of(self.cx, argument)
        if isinstance(value, Value):
            return value.region if isinstance(value.region, Code) else None
        return value if type(value) is int else None

    def visit_unreachable(self, statements: Sequence[ast.Stmt]) -> None:
        """Code that cannot run still instantiates the kernels that it names."""
        cx = self.cx
        if not any(map(self._reaches_kernel, statements)):
            return
        before, opened = cx.snapshot(), cx.open_scope()
        jumps = cx.frame.breaks, cx.frame.continues
        cx.frame.breaks, cx.frame.continues, cx.alive = [[]], [[]], True
        for statement in statements:
            cx.execute(statement)
        uses = [event for event in cx.events[before.events :] if type(event) is KernelUse]
        cx.frame.breaks, cx.frame.continues = jumps
        cx.close_scope(opened)
        cx.restore(before)
        cx.events += uses

    def mention(self, function: FunctionName) -> None:
        self._kernel(function, None)

    def _kernel(self, function: FunctionName | None, arguments: Sequence[Result] | None) -> KernelUse | None:
        if function is None or not any(definition.is_kernel for definition in function.overloads.definitions):
            return None
        instance = None
        if arguments is not None:
            instance = calls.choose([function.overloads], None, function.explicit, arguments)
        instance = instance or overloads.without_arguments(function, None if arguments is None else len(arguments))
        if instance is None or not all(map(templates.is_known, instance.arguments or ())):
            return None
        use = use_of(instance)
        self.cx.events.append(use)
        return use

    def _function(self, result: Result) -> FunctionName | None:
        value = conversions.value_of(self.cx, result)
        return value.region.function if isinstance(value, Value) and isinstance(value.region, Code) else None

    def _integer(self, result: Result, type_: Type) -> int | None:
        value = conversions.convert(self.cx, result, type_)
        return value if type(value) is int else None

    def _dim3(self, result: Result) -> Dim3:
        dim3 = self.cx.scope.root.member("dim3")
        if isinstance(result.type, Unknown) or not isinstance(dim3, Record):
            return None, None, None
        place = initializers.as_object(self.cx, result, dim3)
        x, y, z = (self._integer(place.part(UINT, offset), UINT) for offset in (0, 4, 8))
        return x, y, z

    def launch(self, node: ast.Launch) -> None:
        cx = self.cx
        statement = cx.statement or node
        named = resolve.entity(node.callee, cx.scope) if isinstance(node.callee, ast.Name) else None
        function = named if isinstance(named, FunctionName) else self._function(cx.evaluate(node.callee))
        configuration = calls.evaluate_all(cx, node.configuration)
        kernel = self._kernel(function, calls.evaluate_all(cx, node.arguments))
        if kernel is not None and len(configuration) >= 2:
            written = tuple(argument.at for argument in node.configuration[:3])
            self._record(kernel, node, statement, node.callee, configuration, written)

    def _record(
        self,
        kernel: KernelUse,
        node: ast.Expr,
        statement: ast.Node,
        callee: ast.Expr,
        configuration: Sequence[Result],
        written: tuple[ast.Tokens, ...] = (),
    ) -> None:
        grid, block = map(self._dim3, configuration[:2])
        shared = self._integer(configuration[2], ULONG) if len(configuration) > 2 else 0
        self.cx.events.append(HostLaunch(kernel, node.at, statement.at, callee.at, grid, block, shared, written))

    def call(self, name: str, arguments: Sequence[Result], node: ast.Call) -> Result | None:
        statement = self.cx.statement or node
        if name in ("cudaLaunchKernel", "cudaLaunchCooperativeKernel") and len(arguments) >= 3:
            kernel = self._kernel(self._function(arguments[0]), None)
            if kernel is not None:
                self._record(kernel, node, statement, node.arguments[0], [*arguments[1:3], *arguments[4:5]])
        elif name in ("cudaLaunchKernelEx", "cudaLaunchKernelExC") and len(arguments) >= 2:
            kernel = self._kernel(self._function(arguments[1]), None if name.endswith("C") else arguments[2:])
            configuration = self._configuration(arguments[0])
            if kernel is not None and configuration:
                self._record(kernel, node, statement, node.arguments[1], configuration)
        elif name == "cudaFuncSetAttribute" and len(arguments) == 3:
            if self._integer(arguments[1], UINT) == _MAX_DYNAMIC_SHARED_MEMORY_SIZE:
                kernel = self._kernel(self._function(arguments[0]), None)
                self.cx.events.append(OptIn(kernel, self._integer(arguments[2], ULONG)))
        else:
            if name in _ALLOCATORS and node.arguments:
                self._check_allocation(name, node)
            return None
        status = Unknown("cudaError_t")
        return RValue(status, self.cx.opaque(status))

    def _configuration(self, pointer: Result) -> list[Result]:
        record = pointer.type.to if isinstance(pointer.type, Pointer) else None
        fields = record.layout.by_name if isinstance(record, Record) else {}
        if record is None or not {"gridDim", "blockDim", "dynamicSmemBytes"} <= fields.keys():
            return []
        place = memory.dereference(conversions.value_of(self.cx, pointer), record)
        return [
            place.part(fields[name].type, fields[name].offset) for name in ("gridDim", "blockDim", "dynamicSmemBytes")
        ]

    def _check_allocation(self, function: str, node: ast.Call) -> None:
        first = node.arguments[0]
        while isinstance(first, ast.Cast):
            first = first.operand
        if not (isinstance(first, ast.Unary) and first.operator == "&"):
            return
        target, scope = first.operand, self.cx.scope
        type_ = statics.evaluate_aside(self.cx, target, scope).type
        named = resolve.entity(target, scope) if isinstance(target, ast.Name) else None
        declaration = named.declaration if isinstance(named, Global) else None
        specifiers = declaration.specifiers if declaration else frozenset()
        fault: Literal["not a pointer", "device variable"]
        if not specifiers.isdisjoint({"__device__", "__constant__"}) and "__managed__" not in specifiers:
            fault = "device variable"
        elif not _holds_pointer(type_):
            fault = "not a pointer"
        else:
            return
        where = declaration.name.at if declaration else None
        self.cx.events.append(BadAllocation(function, node.at, resolve.text_of(target), type_.spelling, fault, where))


def _holds_pointer(type_: Type) -> bool:
    """Whether an object begins with something that an address fits in."""
    if isinstance(type_, Array):
        return _holds_pointer(type_.of)
    if isinstance(type_, Record) and type_.is_known:
        return bool(type_.layout.fields) and _holds_pointer(type_.layout.fields[0].type)
    return not type_.is_known or not isinstance(type_, Scalar) or (type_.size == 8 and not type_.floating)
