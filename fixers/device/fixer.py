"""Proposes one patch for a device or dtype error, and a second only if that one fails."""

import re
from collections.abc import Iterator, Sequence

from fixers.analysis.twins import untested_note, with_twins
from fixers.device import conversions, same_argument
from fixers.device.odd_one import Aspect, Clash, find_clash
from fixers.device.recording import Recording, Sight, record
from fixers.device.registration import Registration
from fixers.device.remedies import Remedies, Remedy
from fixers.device.siblings import siblings, unsettled
from fixers.device.wide_operands import later_factors
from fixers.lab import Lab
from fixers.problem import Failure, Problem
from fixers.proposal import Edit, Kind, Proposal
from fixers.source import Source, is_test_path
from fixers.syntax.declining import Decline
from fixers.wording import listing

_DEVICES = re.compile(
    r"same device|different devices|expected device|device type for generator|on device \w+"
    r"|cannot be accessed from Triton|be a CUDA tensor|Cannot copy out of meta|attribute 'device'"
    r"|Input type .* should be the same|but got .* is on (cpu|cuda|meta)",
    re.IGNORECASE,
)
_DTYPES = re.compile(
    r"same (d|scalar )?type|dtypes? .*(match|equal)|expected (scalar type|dtype|.* of dtype)"
    r"|attribute 'dtype'|Input type .* should be the same|mixed dtype",
    re.IGNORECASE,
)
_ANY = (
    *(_DEVICES, _DTYPES, conversions.FOR_NUMPY, conversions.FOR_A_KERNEL),
    *(conversions.FOR_THE_CPU, conversions.FOR_AN_INDEX, conversions.FOR_A_MASK),
)


class Device:
    """Makes a tensor like its partner, after an error about devices or dtypes.

    It runs the failing test once more and records where each tensor came from. The odd operand is
    the one whose device or dtype the code left to a default, or wrote down, while its partner's
    came from the caller. It is mended as near to its origin as it can be:

    | Where the odd one comes from | The patch |
    |---|---|
    | A factory, or `torch.Generator()` | `device=x.device` or `dtype=x.dtype`, never `.cuda()` |
    | A function with a `device` parameter that the caller leaves out | The caller passes it |
    | A module's plain attribute, or list of modules | `register_buffer`, or `nn.ModuleList` |
    | A helper, a cache or a constant with no tensor in reach | `.to(x.device)` as it is fetched |
    | Arithmetic in a wider dtype | It stays wide, and its result is cast |
    | A dtype that has no kernel there | float32, or float64 for integers, and a cast back |
    | Code that asks for the CPU | It stays there, and a copy is moved where it is used |

    A tensor that goes to NumPy gets `.detach().cpu()`. Lengths, an index or a mask that torch
    refuses are converted, also in the other calls of that torch function. Functions with the same
    fault are mended too, though no test may reach them; the pull request names them. If the
    fault may be repeated where no partner can be told, there is no patch.

    It leaves alone a test's own input that the product used to move, and gradients that a commit
    switched on: to undo that part of the commit is the better patch.
    """

    name = "device"
    kind = Kind.PATTERN

    def propose(self, problem: Problem, source: Source, lab: Lab) -> Iterator[Proposal]:
        if not isinstance(problem, Failure):
            return
        message = problem.cause.message
        if message.startswith("assert ") or not any(pattern.search(message) for pattern in _ANY):
            return
        if recording := record(problem, source, lab):
            try:
                for n, proposal in enumerate(self._proposals(recording, message, source, lab)):
                    # A twin's argument may be right already, or a list, which has no `.cpu()`.
                    is_whole = same_argument.covers(recording.operation, proposal.edits[0])
                    whole = proposal if is_whole else with_twins(proposal, source, problem)
                    yield whole.model_copy(update={"fallback": bool(n)})
            except Decline as reason:
                lab.decline(str(reason))

    def _proposals(
        self, recording: Recording, message: str, source: Source, lab: Lab
    ) -> Iterator[Proposal]:
        operands = ", ".join(_told(recording, one) for one in _distinct(recording.operands))
        line = getattr(recording.operation, "lineno", 0)
        cause = f"The operation at `{recording.file.path}:{line}` gets {operands}."
        if conversions.FOR_NUMPY.search(message):
            if any(s.has_grad for s in recording.operands) and _lost(lab, "no_grad|inference_mode"):
                raise Decline(f"{cause} The culprit switched gradients on; `.detach()` hides that.")
            remedies, others = conversions.to_numpy(recording, source)
            yield from self._proposal(
                "Copy a tensor to the host for NumPy", cause, remedies, others, source
            )
            return
        if remedies := conversions.to_implemented(recording, message):
            title = "Compute in a dtype that the device supports"
            yield from self._proposal(title, cause, remedies, [], source)
        aspects: dict[Aspect, re.Pattern[str]] = {"device": _DEVICES, "dtype": _DTYPES}
        clashes = (
            find_clash(recording, a) for a, words in aspects.items() if words.search(message)
        )
        if clash := next(filter(None, clashes), None):
            yield from self._for_clash(clash, cause, source, lab)
        remedies, others = conversions.to_required(recording, message, source)
        yield from self._proposal(
            "Convert an operand as torch requires", cause, remedies, others, source
        )

    def _for_clash(self, clash: Clash, cause: str, source: Source, lab: Lab) -> Iterator[Proposal]:
        recording, odd = clash.recording, clash.odd[0]
        origins = [recording.at(origin) for origin in clash.origins(odd)]
        places = listing((origin.place for origin in origins), 3)
        cause += f" `{recording.at(odd).code}` has its {clash.aspect} from {places}."
        title = f"Give a tensor the {clash.aspect} of its partner"
        registration = Registration(source, lab)
        remedies = Remedies(clash, source, registration)
        culprit = lab.culprit()
        paths = (
            {p for p in culprit.paths if p in source and p.endswith(".py")} if culprit else set()
        )
        paths = {path for path in paths if not source.is_test(path)}
        found = remedies.at_origin()
        if not found and (edits := registration.containers(recording)):
            says = "registers the modules of a plain container, so that they move with their owner"
            found = [Remedy(next(iter(recording.unregistered)), "registered", says, tuple(edits))]
        others = siblings(clash, found, registration, paths)
        files = [source[path] for path in sorted(paths)]
        edits = [*others, *(edit for remedy in found for edit in remedy.edits)]
        if twin := next(unsettled(clash, found, edits, files, lab), None):
            raise Decline(
                f"{cause} The test does not run `{twin.code}` at `{twin.place}`, whose device is "
                "not clear. A patch would mend only half."
            )
        yield from self._proposal(title, cause, found, others, source)
        if all(origin.file.is_test for origin in origins) and _lost(lab, r"\.(to|cuda|type_as)\("):
            raise Decline(f"{cause} That is the test's input, which the code used to convert.")
        found = remedies.at_use()
        found += later_factors(clash, found)
        yield from self._proposal(
            title, cause, found, siblings(clash, found, registration, paths), source
        )

    def _proposal(
        self, title: str, cause: str, remedies: list[Remedy], others: list[Edit], source: Source
    ) -> Iterator[Proposal]:
        edits = list(dict.fromkeys(edit for remedy in remedies for edit in remedy.edits))
        if not edits or any(source.is_test(edit.path) for edit in edits):
            return
        for other in others:
            edits += [] if any(other.touches(edit) for edit in edits) else [other]
        yield Proposal(
            fixer=self.name,
            title=title,
            root_cause=cause,
            fix=" ".join(f"At `{remedy.at.place}`, it {remedy.says}." for remedy in remedies),
            edits=tuple(edits),
            notes=untested_note([edit for edit in edits if not edit.is_required], source),
        )


def _distinct(operands: Sequence[Sight]) -> list[Sight]:
    return list({(one.node, one.device, one.dtype): one for one in operands}.values())


def _told(recording: Recording, sight: Sight) -> str:
    kind = sight.dtype.removeprefix("torch.") or sight.kind
    gradients = ", with gradients" if sight.has_grad else ""
    return f"`{recording.at(sight).code}` ({kind} on {sight.device}{gradients})"


def _lost(lab: Lab, pattern: str) -> bool:
    """Whether the culprit took such code out, with no test of its own to show that it meant to."""
    culprit = lab.culprit()
    if not culprit or any(map(is_test_path, culprit.paths)):
        return False
    lines = [line for line in culprit.diff.splitlines() if re.search(pattern, line)]
    return sum(line[0] == "-" for line in lines) > sum(line[0] == "+" for line in lines)
