"""Searches host code for the kernels that it instantiates, its launches, and its calls to the CUDA runtime.

It is the same evaluation as for device code, so it follows control flow: whatever may vary is not a constant.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cuda_lsp.budget import OverLimit
from cuda_lsp.ir.values import Block, Value
from cuda_lsp.lower import allocations, calls, conversions, guards, initializers, inlining, intrinsics, memory
from cuda_lsp.lower.allocations import BadAllocation
from cuda_lsp.lower.context import Context, Session
from cuda_lsp.lower.guards import Guard
from cuda_lsp.lower.operands import Code, Place, Result, RValue
from cuda_lsp.semantics import overloads, resolve, templates
from cuda_lsp.semantics.entities import Argument, Definition, FunctionName, Global, Instance, Overloads, Pack
from cuda_lsp.semantics.program import namespace_of
from cuda_lsp.semantics.records import CLOSURE, Record, is_closure
from cuda_lsp.semantics.types import AUTO, INT, UINT, ULONG, Pointer, Reference, Scalar, Type, Unknown, innermost
from cuda_lsp.syntax import ast

Dim3 = tuple[int | None, int | None, int | None]
KernelKey = tuple[tuple[str, ...], tuple[str, ...]]

_CAREFUL_STEPS = 12_000
_SKIPPED = ast.Evaluate | ast.If | ast.Loop | ast.RangeLoop | ast.Switch | ast.Block
_ANY_SIZE: Dim3 = None, None, None
_LARGEST_HELPER = 400  # tokens of a function that is followed only for its result
_LARGEST_SIZING_LOOP = 40  # tokens of a loop, such as one that rounds up to a power of two, that is run for its result
_LARGEST_SETTINGS = 128  # bytes of a struct whose members may be sizes
_MAX_DYNAMIC_SHARED_MEMORY_SIZE = 8
_LAUNCHERS = frozenset(
    {"<<<", "cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cudaLaunchKernelEx", "cudaLaunchKernelExC"}
)
_DRIVER_HANDLES = frozenset({"cudaGetFuncBySymbol", "cudaGetKernel"})  # the driver API can opt in with the result
_SCALING = frozenset({"*=", "/=", "<<=", ">>=", "*", "<<"})
_NO_RETURN = frozenset({"exit", "_Exit", "quick_exit", "abort", "terminate"})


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
    caller: ast.Tokens | None  # the statement of the searched function that led here through calls
    function: str = ""  # whose search found it
    guard: Guard = "none"
    opt_ins: tuple["OptIn", ...] = ()  # those of the same search that may come before it


class OptIn(NamedTuple):
    kernel: KernelUse | None  # None: we cannot tell which
    size: int | None
    at: ast.Tokens  # of the size
    function: str = ""  # whose search found it


class HostCall(NamedTuple):
    """A call to a function that leads to a launch."""

    callee: str
    function: str = ""
    guard: Guard = "none"


class GaveUp(NamedTuple):
    """A search that ended early."""

    at: ast.Tokens
    reason: str


class _Step(NamedTuple):
    """A finding, and where in the control flow it was made."""

    finding: "HostLaunch | OptIn | HostCall"
    block: Block


Finding = KernelUse | HostLaunch | OptIn | HostCall | BadAllocation | GaveUp
Uses = dict[Instance, list[KernelUse]]  # of the host templates that were searched by themselves


def kernel_key(definition: Definition) -> KernelKey:
    item = definition.declaration.at.item
    return item.namespace, item.head


def use_of(instance: Instance) -> KernelUse:
    definition = instance.definition
    parameters = tuple(type_.spelling for _, type_ in instance.parameters)
    return KernelUse(kernel_key(definition), instance.arguments, definition.name, instance.spelling, parameters)


def is_searched(names: Iterable[str]) -> bool:
    """Whether code that mentions these names is worth searching even if it reaches no kernel."""
    return not allocations.ALLOCATORS.isdisjoint(names)


def search(instance: Instance, relevant: frozenset[str], uses: Uses | None = None) -> list[Finding]:
    """`relevant` names the kernels, and whatever leads to one."""
    cx = Context(instance.scope, Session())
    cx.host = _Search(cx, relevant, uses)
    try:
        inlining.run_alone(cx, instance)
    except OverLimit as limit:
        uses_so_far = (event for event in cx.events if type(event) is KernelUse)
        return [*uses_so_far, GaveUp(instance.definition.declaration.name.at, str(limit))]
    return _findings(cx, instance.definition.name)


def search_initializer(variable: Global, relevant: frozenset[str]) -> list[Finding]:
    """A table of kernels at namespace scope instantiates them, and an initialiser may opt in."""
    cx = Context(variable.scope, Session())
    cx.host = _Search(cx, relevant)
    declaration = variable.declaration
    cx.execute(replace(declaration, specifiers=frozenset()))
    inlining.call_later(cx, cx.scope.names.get(declaration.name.parts[-1].identifier) or RValue(INT, 0))
    return _findings(cx, "")


def _findings(cx: Context, function: str) -> list[Finding]:
    plain = (event for event in cx.events if isinstance(event, KernelUse | BadAllocation))
    steps = [event for event in cx.events if type(event) is _Step]
    return list(dict.fromkeys((*plain, *(_placed(cx, steps, function) if steps else ()))))


def _placed(cx: Context, steps: Sequence[_Step], function: str) -> Iterator[Finding]:
    control = guards.Control(cx.ir, (block for finding, block in steps if type(finding) is not OptIn))
    guard = {block: control.guard(block) for block in {step.block for step in steps} if control.is_reached(block)}
    made = [
        (position, finding._replace(function=function), block)
        for position, (finding, block) in enumerate(steps)
        if type(finding) is OptIn
    ]
    yield from (opt_in for _, opt_in, _ in made)
    for position, (finding, block) in enumerate(steps):
        if type(finding) is HostCall and block in guard:
            yield HostCall(finding.callee, function, guard[block])
        elif type(finding) is HostLaunch and block in guard:
            before = (opt_in for at, opt_in, where in made if at < position or (where.loop and block.loop))
            yield finding._replace(function=function, guard=guard[block], opt_ins=tuple(dict.fromkeys(before)))


def _tokens(node: ast.Node) -> tuple[str, ...]:
    return node.at.item.tokens[node.at.first : node.at.last + 1]


class _Search:
    def __init__(self, cx: Context, relevant: frozenset[str], uses: Uses | None = None) -> None:
        self.cx = cx
        self.uses = {} if uses is None else uses
        self.relevant = relevant
        self.followed: dict[object, int] = {}  # where in the events each call was followed

    def _reaches_kernel(self, node: ast.Node) -> bool:
        return not self.relevant.isdisjoint(_tokens(node))

    def _note(self, finding: HostLaunch | OptIn | HostCall) -> None:
        if self._hurries and type(finding) is OptIn:
            finding = finding._replace(size=None)
        elif self._hurries and type(finding) is HostLaunch:
            finding = finding._replace(grid=_ANY_SIZE, block=_ANY_SIZE, shared_bytes=None)
        self.cx.events.append(_Step(finding, self.cx.ir.block))

    @property
    def _hurries(self) -> bool:
        """A large dispatcher is finished for its instances alone, and what it computes is no longer trusted."""
        return self.cx.session.steps > _CAREFUL_STEPS

    def skips(self, statement: ast.Stmt) -> bool:
        if not self._hurries or not isinstance(statement, _SKIPPED) or self._reaches_kernel(statement):
            return False
        names = set(_tokens(statement))
        locals_ = (self.cx.scope.lookup(name) for name in names if name.isidentifier())
        return "return" not in names and not any(_may_call_back(local) for local in locals_)

    def unrolls(self, node: ast.Node) -> bool:
        tokens = _tokens(node)
        is_sizing = len(tokens) <= _LARGEST_SIZING_LOOP and "[" not in tokens and not _SCALING.isdisjoint(tokens)
        return is_sizing or not _LAUNCHERS.isdisjoint(tokens)

    def ends_program(self, node: ast.Expr) -> bool:
        """A handler may catch a throw, but what follows the throw is not run."""
        callee = node.callee if type(node) is ast.Call else None
        return type(node) is ast.Throw or (type(callee) is ast.Name and callee.parts[-1].identifier in _NO_RETURN)

    def query(self, member: str) -> Result | None:
        """A member of a type that we do not know, if its name says that CUDA filled it in."""
        op = guards.QUERIES.get(member)
        return RValue(INT, self.cx.ir.emit(op, (), 4)) if op else None

    def follows(self, instance: Instance, this: Place | None, arguments: Sequence[Result]) -> bool:
        cx, definition = self.cx, instance.definition
        declaration, record = definition.declaration, definition.record
        if definition.is_kernel or instance in cx.session.stack:
            return False
        if namespace_of(instance.scope).program.builtins is None or (record is not None and record.name == CLOSURE):
            return True
        known = tuple(self._known(argument) for argument in arguments)
        if this is not None and (members := self._known(this)) is not None:
            known += (members,)
        reaches_kernel = self._reaches_kernel(declaration)
        if reaches_kernel:
            self._note(HostCall(definition.name))
        if any(isinstance(value, Record) or (isinstance(value, Code) and not self._hurries) for value in known):
            return True
        if not reaches_kernel:
            is_small = declaration.at.last - declaration.at.first < _LARGEST_HELPER
            is_informed = not known or any(v is not None for v in known) or _sets_a_size(instance)
            is_needed = "constexpr" in definition.specifiers or innermost(instance.returns) is AUTO
            return is_needed or (is_small and is_informed and not self._hurries)
        is_template = instance.is_templated
        key = instance, None if self._hurries else known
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
        if type(argument) is Place and type(argument.type) is Record and argument.storage is not None:
            held = memory.read_all(self.cx, argument) if argument.type.size <= _LARGEST_SETTINGS else []
            sizes = tuple(value if type(value) is int else None for value in held)
            return sizes if any(sizes) else None
        if not isinstance(argument.type, Scalar | Pointer):
            return None
        value = conversions.value_of(self.cx, argument)
        if isinstance(value, Value):
            return value.region if isinstance(value.region, Code) else None
        return value if type(value) is int and isinstance(argument.type, Scalar) else None

    def visit_unreachable(self, statements: Sequence[ast.Stmt], *, has_run: bool = False) -> None:
        """Code that cannot run still instantiates the kernels that it names. A static's initialiser also opts in."""
        cx = self.cx
        if not any(map(self._reaches_kernel, statements)):
            return
        before, opened = cx.snapshot(), cx.open_scope()
        jumps = cx.frame.breaks, cx.frame.continues
        cx.frame.breaks, cx.frame.continues, cx.alive = [[]], [[]], True
        for statement in statements:
            cx.execute(statement)
        uses = [event for event in cx.events[before.events :] if type(event) is KernelUse]
        found = [event.finding for event in cx.events[before.events :] if has_run and type(event) is _Step]
        cx.frame.breaks, cx.frame.continues = jumps
        cx.close_scope(opened)
        cx.restore(before)
        cx.events += uses
        cx.events += (_Step(finding, cx.ir.block) for finding in found if type(finding) is OptIn)

    def mention(self, function: FunctionName) -> None:
        if self._kernel(function, None) is None and function.overloads.name in self.relevant:
            self._instantiate(overloads.without_arguments(function))

    def creates(self, record: Record) -> None:
        """An object needs its destructor and all its virtual functions."""
        if record.template is not None and record.name in self.relevant:
            for method in overloads.methods(record):
                if method.definition.name.startswith("~") or record.has_virtual(method.definition.name):
                    self._instantiate(method)

    def _instantiate(self, instance: Instance | None) -> None:
        """A template that is not called here, but may be elsewhere, instantiates its kernels all the same."""
        if instance is None or not instance.is_templated or instance.definition.is_kernel:
            return
        declaration = instance.definition.declaration
        if instance not in self.uses and declaration.body and self._reaches_kernel(declaration):
            self.uses[instance] = []
            found = search(instance, self.relevant, self.uses)
            self.uses[instance] = [use for use in found if type(use) is KernelUse]
        self.cx.events += self.uses.get(instance, ())

    def _kernel(self, function: FunctionName | None, arguments: Sequence[Result] | None) -> KernelUse | None:
        if function is None or not any(definition.is_kernel for definition in function.overloads.definitions):
            return None
        instance = None
        if arguments is not None:
            instance = calls.choose([function.overloads], None, function.explicit, arguments)
        instance = instance or overloads.without_arguments(function, None if arguments is None else len(arguments))
        if instance is None and arguments is not None:
            instance = overloads.likeliest(function, [argument.type for argument in arguments])
        if instance is None:
            return None
        use = use_of(instance)
        self.cx.events.append(use)
        is_known = all(map(templates.is_known, instance.arguments or ()))
        return use if is_known and not _is_a_guess(function, arguments or ()) else None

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
        named = FunctionName(named) if isinstance(named, Overloads) else named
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
        site = self.cx.ir.site
        caller = site if self.cx.depth and isinstance(site, ast.Tokens) else None
        self._note(HostLaunch(kernel, node.at, statement.at, callee.at, grid, block, shared, written, caller))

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
            self._set_attribute(arguments, node)
        elif name == "cudaDeviceGetAttribute" and len(arguments) == 3:
            asked = guards.QUERIES.get(resolve.text_of(node.arguments[1]))
            self._answer(arguments[0], self.cx.ir.emit(asked, (), 4) if asked else self.cx.opaque(INT))
        elif name.startswith("cudaOccupancyMaxActiveBlocks") and arguments:
            self._answer(arguments[0], self.cx.ir.emit(guards.LIMIT, (), 4))
        elif not isinstance(node.callee, ast.Name) or resolve.entity(node.callee, self.cx.scope) is not None:
            return None
        elif not name.startswith("cuda") or name in _DRIVER_HANDLES:
            self.hand_over(arguments, node)
            return None
        else:
            if name in allocations.ALLOCATORS and node.arguments:
                self.cx.events += filter(None, [allocations.check(self.cx, name, node)])
            calls.unknown(self.cx, name, arguments, by_value=name in intrinsics.BY_VALUE)
        status = self.cx.scope.root.member("cudaError")
        return RValue(status if isinstance(status, Type) else INT, self.cx.ir.emit(guards.STATUS, (), 4))

    def hand_over(self, arguments: Sequence[Result], node: ast.Node) -> None:
        """Code that we cannot see may opt in for any kernel that it is given."""
        for argument in arguments:
            if isinstance(argument.type, Pointer) and (kernel := self._kernel(self._function(argument), None)):
                self._note(OptIn(kernel, None, node.at))

    def _set_attribute(self, arguments: Sequence[Result], node: ast.Call) -> None:
        attribute = self._integer(arguments[1], UINT)
        is_other = attribute is None and resolve.text_of(node.arguments[1]).startswith("cudaFuncAttribute")
        if attribute in (_MAX_DYNAMIC_SHARED_MEMORY_SIZE, None) and not is_other:
            size = self._integer(arguments[2], ULONG) if attribute else None
            self._note(OptIn(self._kernel(self._function(arguments[0]), None), size, node.arguments[-1].at))

    def _answer(self, pointer: Result, value: Value) -> None:
        memory.store(self.cx, memory.dereference(conversions.value_of(self.cx, pointer), INT), value)

    def _configuration(self, pointer: Result) -> list[Result]:
        record = pointer.type.to if isinstance(pointer.type, Pointer) else None
        fields = record.layout.by_name if isinstance(record, Record) else {}
        if record is None or not {"gridDim", "blockDim", "dynamicSmemBytes"} <= fields.keys():
            return []
        place = memory.dereference(conversions.value_of(self.cx, pointer), record)
        return [
            place.part(fields[name].type, fields[name].offset) for name in ("gridDim", "blockDim", "dynamicSmemBytes")
        ]


def _is_a_guess(function: FunctionName, arguments: Sequence[Result]) -> bool:
    """Whether an argument of unknown type may have chosen another overload."""
    if all(innermost(argument.type).is_known for argument in arguments):
        return False
    declared = (definition.declaration for definition in function.overloads.definitions)
    return sum(x.body is not None and x.template != () and len(x.parameters) == len(arguments) for x in declared) > 1


def _may_call_back(local: object) -> bool:
    return isinstance(local, Pack) or (isinstance(local, Place) and is_closure(local.type))


def _sets_a_size(instance: Instance) -> bool:
    return any(
        isinstance(type_, Reference)
        and not getattr(parameter.type, "to_const", False)
        and (isinstance(type_.to, Scalar) or type_.to.spelling == "dim3")
        for parameter, type_ in instance.parameters
    )
