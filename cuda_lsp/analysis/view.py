"""One reading of a translation unit, for the targets that see the same code, and all that is cached about it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from cuda_lsp.analysis import instances
from cuda_lsp.analysis.guard import Failure, guarded
from cuda_lsp.estimate import Profile, profile
from cuda_lsp.lower import device, host, new_program
from cuda_lsp.lower.context import Cancelled, Options
from cuda_lsp.lower.host import Finding, KernelUse
from cuda_lsp.semantics.entities import Definition, Instance
from cuda_lsp.syntax import Item, Unit
from cuda_lsp.text import LineIndex, Span

MOST_INSTANCES = 200  # of one kernel template


@dataclass(slots=True, eq=False)
class Measured:
    """What is known of a function whatever the target, and wherever its text stands."""

    instance: Instance
    facts: device.Facts
    profile: Profile
    items: tuple[Item, ...]  # those that its positions refer to
    identity: tuple[str, tuple[str, ...]]  # its spelling and its parameters'
    is_broken: bool  # some of its code, or its callees', does not parse
    estimates: dict[object, object] = field(default_factory=dict)


def measure(instance: Instance, options: Options, cancelled: Callable[[], bool]) -> Measured:
    graph, facts = device.lower(instance, options, cancelled)
    measured = profile(graph)
    nodes = [
        instance.definition.declaration,
        *(attribute.node for attribute in (facts.launch_bounds, facts.max_registers) if attribute),
        *(callee.definition.declaration for callee in facts.callees),
        *(inlined.definition.declaration for inlined in facts.instances),
        *(member.definition.declaration for recursion in facts.recursions for member in recursion.cycle),
    ]
    items = tuple(dict.fromkeys(node.at.item for node in nodes))
    identity = instance.spelling, tuple(type_.spelling for _, type_ in instance.parameters)
    return Measured(instance, facts, measured, items, identity, any(item.broken for item in items))


class View:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.program = new_program()
        self.findings: list[Finding] = []
        self.kernels: dict[host.KernelKey, Definition] = {}
        self.unit: Unit
        self._relevant: frozenset[str] = frozenset()
        self._contents: dict[Item, instances.Contents] = {}
        self._measured: dict[Instance, Measured | Failure] = {}
        self._device: list[Instance] = []

    def update(self, unit: Unit, path: str, cancelled: Callable[[], bool]) -> None:
        """Take new text, and search its host code."""
        self.unit = unit
        stale = self.program.update(unit.items)
        if any(not item.is_kernel or item not in self._contents or item not in unit for item in stale):
            relevant = instances.relevant_names(unit.items)
            gained, self._relevant = relevant ^ self._relevant, relevant
            stale |= {item for item in self._contents if not item.identifiers.isdisjoint(gained)} if gained else set()
        for item in stale:
            self._contents.pop(item, None)
        self.findings, self.kernels, self._device = [], {}, []
        for item in unit.items:
            contents = self._contents.get(item)
            if contents is None:
                found = guarded(
                    partial(instances.contents, self.program, item, unit.path(item) == path, self._relevant, cancelled)
                )
                contents = self._contents[item] = instances.Contents() if isinstance(found, Failure) else found
            self.findings += contents.findings
            self._device += contents.device
            for definition in contents.kernels:
                self.kernels[host.kernel_key(definition)] = definition

    def functions(
        self, path: str, cancelled: Callable[[], bool]
    ) -> tuple[list[tuple[Measured, bool]], list[tuple[Span, str]]]:
        """Each function with whether real code instantiates it, and notes on those left out."""
        unit, notes = self.unit, []
        wanted: dict[Instance, bool] = {}
        uses = [finding for finding in self.findings if type(finding) is KernelUse]
        for definition, made in instances.kernel_instances(self.kernels, uses).items():
            wanted |= dict.fromkeys(made[:MOST_INSTANCES], True)
            if definition.declaration.template and unit.path(definition.declaration.at.item) == path:
                assumed = self._assumed(definition, has_instances=bool(made))
                wanted = dict.fromkeys(assumed, False) | wanted
                if not made and not assumed:
                    advice = "name its arguments above it, as in `// cuda-lsp: instantiate <float, 128>`"
                    notes.append(
                        (
                            unit.span(definition.declaration.name.at),
                            f"Nothing instantiates `{definition.name}`: {advice}.",
                        )
                    )
            if len(made) > MOST_INSTANCES:
                limit = (
                    f"Only the first {MOST_INSTANCES} of {len(made)} instances of `{definition.name}` are estimated."
                )
                notes.append((unit.span(definition.declaration.name.at), limit))
        wanted |= dict.fromkeys(self._device, True)
        results = {instance: self._measure(instance, cancelled) for instance in wanted}
        shown = {instance.definition.declaration for instance in wanted}
        for result in list(results.values()):  # a template is shown as the first caller instantiates it
            for instance in () if isinstance(result, Failure) else result.facts.instances:
                declaration = instance.definition.declaration
                if declaration not in shown and _stands_alone(instance) and unit.path(declaration.at.item) == path:
                    shown.add(declaration)
                    results[instance] = self._measure(instance, cancelled)
        self._measured = results
        functions = []
        for instance, result in results.items():
            if isinstance(result, Failure):
                notes.append(
                    (
                        unit.span(instance.definition.declaration.name.at),
                        f"`{instance.spelling}` is not estimated: {result}.",
                    )
                )
            else:
                functions.append((result, wanted.get(instance, True)))
        return functions, notes

    def _assumed(self, definition: Definition, *, has_instances: bool) -> list[Instance]:
        unit, at = self.unit, definition.declaration.at
        text = unit.sources[unit.path(at.item)]
        written = (
            instances.named_instances(LineIndex(text).line, unit.line(at._replace(first=0)))
            if "cuda-lsp:" in text
            else ()
        )
        found = []
        for arguments in written or (() if has_instances else (None,)):
            if ("assumed", arguments) not in definition.results:
                definition.results["assumed", arguments] = guarded(
                    partial(instances.assumed_instance, definition, arguments)
                )
            found.append(definition.results["assumed", arguments])
        return [instance for instance in found if isinstance(instance, Instance)]

    def _measure(self, instance: Instance, cancelled: Callable[[], bool]) -> Measured | Failure:
        if instance not in self._measured:
            if cancelled():
                raise Cancelled
            self._measured[instance] = guarded(partial(measure, instance, self.options, cancelled))
        return self._measured[instance]


def _stands_alone(instance: Instance) -> bool:
    """Whether a device function can be lowered without the caller's locals, as one that takes a lambda cannot."""
    spellings = (instance.spelling, *(type_.spelling for _, type_ in instance.parameters))
    return "__device__" in instance.definition.specifiers and not any("{lambda}" in spelling for spelling in spellings)
