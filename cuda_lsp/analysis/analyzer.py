"""The entry to the analysis. It reads no disk and starts no process."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from cuda_lsp.analysis import describe, launches, residency
from cuda_lsp.analysis.view import Measured, View
from cuda_lsp.hardware import architecture
from cuda_lsp.lower.context import Options
from cuda_lsp.report import Details, Figures, Function, Note, Report
from cuda_lsp.settings import Settings
from cuda_lsp.syntax import Options as SyntaxOptions
from cuda_lsp.syntax import Reader, Unit

Read = Callable[[str], str | None]
Identity = tuple[str, tuple[str, ...]]  # an instance, and its parameters
# One target group's share of a function: its view, targets, measurement, and whether real code instantiates it.
Share = tuple[View, tuple[str, ...], Measured, bool]


@dataclass(slots=True)
class _File:
    settings: Settings
    views: dict[str | None, View] = field(default_factory=dict)  # by first target; None is the host's
    described: dict[Identity, tuple[object, Function]] = field(default_factory=dict)
    occupied: dict[Identity, tuple[Function, object, Function]] = field(default_factory=dict)
    last_good: dict[Identity, Function] = field(default_factory=dict)


class Analyzer:
    """Holds the caches for any number of files."""

    def __init__(self) -> None:
        self._reader = Reader()
        self._files: dict[str, _File] = {}

    def forget(self, path: str) -> None:
        self._files.pop(path, None)
        self._reader.forget(path)

    def analyze(
        self,
        path: str,
        text: str,
        settings: Settings,
        read: Read,
        *,
        cancelled: Callable[[], bool] = bool,
        context: str | None = None,
    ) -> Report:
        """A report with no diagnostics yet. `context` is a source file that includes this header.

        `read` gives a header's text. Raises Cancelled once `cancelled` says so.
        """
        file = self._files.get(path)
        if file is None or file.settings != settings:
            file = self._files[path] = _File(settings)
        units = self._units(path, text, settings, read, context)
        lowering = Options(settings.debug, settings.fast_math)
        file.views = {key: file.views.get(key) or View(lowering) for key in units}
        shares: dict[Identity, list[Share]] = {}
        notes = list(next(iter(units.values()))[0].notes)
        for key, (unit, targets) in units.items():
            view = file.views[key]
            view.update(unit, path, cancelled)
            functions, more = view.functions(path, cancelled) if targets else ([], [])
            notes += more
            for measured, instantiated in functions:
                shares.setdefault(measured.identity, []).append((view, targets, measured, instantiated))
        host = file.views.get(None) or next(iter(file.views.values()))
        described = self._describe(file, shares)
        found = launches.launches(host.unit, host.findings, described)
        functions_ = self._occupy(file, described, residency.shapes_by_kernel(found))
        if context is not None:
            functions_ = [function for function in functions_ if function.span.path == path]
        return Report(
            path=path,
            targets=settings.arch,
            functions=tuple(sorted(functions_, key=lambda function: (function.span.path != path, function.span))),
            launches=tuple(launch for launch in found if context is None or launch.span.path == path),
            allocations=tuple(launches.allocations(host.unit, host.findings)),
            notes=tuple(Note(*note) for note in dict.fromkeys(notes)),
            missing_headers=tuple(dict.fromkeys(name for unit, _ in units.values() for name in unit.missing_headers)),
            sources={name: source for unit, _ in units.values() for name, source in unit.sources.items()},
        )

    def _units(
        self, path: str, text: str, settings: Settings, read: Read, context: str | None
    ) -> dict[str | None, tuple[Unit, tuple[str, ...]]]:
        """A unit for each group of targets that see the same code, and one for the host if it sees other code."""
        main, main_text = path, text
        if context is not None and (including := read(context)) is not None:
            main, main_text = context, including

        def unit_for(arch: str | None) -> Unit:
            options = SyntaxOptions(
                settings.include,
                settings.define,
                settings.undefine,
                settings.force_include,
                settings.std,
                arch,
                settings.debug,
                settings.fast_math,
                settings.relocatable,
            )
            return self._reader.read(main, main_text, options, lambda name: text if name == path else read(name))

        first = unit_for(settings.arch[0])
        if path not in first.sources:
            return self._units(path, text, settings, read, None)
        if not first.uses_arch:
            return {settings.arch[0]: (first, settings.arch)}
        groups: dict[str | None, tuple[Unit, tuple[str, ...]]] = {settings.arch[0]: (first, settings.arch[:1])}
        for arch in settings.arch[1:]:
            unit = unit_for(arch)
            key = next((key for key, (other, _) in groups.items() if other.items == unit.items), arch)
            groups[key] = groups[key][0] if key in groups else unit, (*groups.get(key, (unit, ()))[1], arch)
        host = unit_for(None)
        if any(
            not (item.is_kernel or item.is_device) or "__host__" in item.identifiers or "constexpr" in item.identifiers
            for item in set(host.items) ^ set(first.items)
        ):
            groups[None] = host, ()
        return groups

    def _describe(self, file: _File, shares: dict[Identity, list[Share]]) -> dict[Identity, Function]:
        described = {}
        for identity, parts in shares.items():
            stamp = [
                (measured, targets, instantiated, *map(view.unit.placement, measured.items))
                for view, targets, measured, instantiated in parts
            ]
            earlier = file.described.get(identity)
            described[identity] = (
                earlier if earlier and earlier[0] == stamp else (stamp, self._function(file, identity, parts))
            )
        file.described = described
        functions = {identity: function for identity, (_, function) in described.items()}
        good = {identity: function for identity, function in functions.items() if not shares[identity][0][2].is_broken}
        file.last_good = {
            identity: file.last_good[identity] for identity in functions.keys() & file.last_good.keys()
        } | good
        return functions

    def _function(self, file: _File, identity: Identity, parts: list[Share]) -> Function:
        view, _, measured, instantiated = parts[0]
        good = file.last_good.get(identity)
        if good is not None and measured.is_broken:
            return _as_stale(describe.function(view.unit, measured, {}, instantiated), good)
        figures: dict[str, Figures] = {}
        for part, targets, found, _ in parts:
            details = describe.details(part.unit, found)
            for arch in targets:
                figures[arch] = describe.figures(part.unit, found, architecture(arch), file.settings, details)
        ordered = {arch: figures[arch] for arch in file.settings.arch if arch in figures}
        return describe.function(view.unit, measured, ordered, instantiated)

    def _occupy(
        self, file: _File, functions: dict[Identity, Function], shapes: dict[Identity, tuple[residency.Shape, ...]]
    ) -> list[Function]:
        occupied = {}
        for identity, function in functions.items():
            earlier, launched = file.occupied.get(identity), shapes.get(identity, ())
            is_current = earlier is not None and earlier[0] is function and earlier[1] == launched
            occupied[identity] = (
                earlier if earlier and is_current else (function, launched, residency.occupied(function, launched))
            )
        file.occupied = occupied
        return [function for _, _, function in occupied.values()]


def _as_stale(current: Function, good: Function) -> Function:
    """The last good figures at the function's present position. What they said of single lines no longer holds."""
    targets = {
        arch: replace(figures, peak_line=None, details=Details(bounds=figures.details.bounds))
        for arch, figures in good.targets.items()
    }
    return replace(current, targets=targets, unknowns=good.unknowns, stale=True)
