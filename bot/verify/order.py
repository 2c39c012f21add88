"""What is said of a patch besides its diff, and the gate's request that follows from it."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from bot.settings.repository import RepositorySettings
from bot.tickets.limits import MAX_TESTS
from bot.tickets.names import checked_test
from fixers.errors import BadInput
from workers.git import Repository
from workers.git.patches import patched_tree
from workers.runner.checkout.files import is_inside
from workers.runner.trial import Project
from workers.verify.evidence import VerifyRequest

_Word = Annotated[str, Field(max_length=4000, pattern=r"^[^\x00]*$")]
_LONGEST_BUDGET = 24 * 3600


def _import_root(folder: str) -> str:
    if folder != "." and not is_inside(folder):
        raise ValueError("name a folder inside the repository")
    return folder


class VerifyOrder(BaseModel, extra="forbid", frozen=True):
    """The query of `POST /api/verify`. It can name neither a path nor an interpreter."""

    repository: _Word | None = None
    branch: str | None = Field(None, max_length=250, pattern=r"^[^\s\x00~^:?*\[\\]+$")
    """The branch that the patch is for, whose settings are used."""
    base: str | None = Field(None, pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")
    """The commit that the diff applies to; by default the branch's newest."""
    gpu: str | None = Field(None, max_length=60, pattern=r"^[\w .-]+$")
    test: tuple[_Word, ...] = Field((), max_length=MAX_TESTS)
    error: _Word | None = None
    bug: _Word | None = None
    pythonpath: tuple[Annotated[_Word, AfterValidator(_import_root)], ...] = ()
    suite: tuple[_Word, ...] = ()
    budget: float | None = Field(None, gt=0, le=_LONGEST_BUDGET)

    @property
    def title(self) -> str:
        return f"Verify a patch for {self.test[0]}" if self.test else "Verify a patch"

    def request(
        self,
        diff: bytes,
        repository: Repository,
        base: str,
        settings: RepositorySettings,
        *,
        repo: str,
        python: str | None = None,
    ) -> VerifyRequest:
        """`repo` is where a runner finds `repository`. The patch runs as unmerged code."""
        tree = patched_tree(repository, base, diff) if diff else base
        if not (changes := repository.changes(base, tree)) and diff:
            raise BadInput("The patch changes no file: send another.")
        roots = {"pythonpath": self.pythonpath} if self.pythonpath else {}
        runner = settings.runner.model_copy(update=roots)
        given = {"suite": self.suite, "budget": self.budget}
        return VerifyRequest(
            project=Project(repo=repo, python=python, gpu=self.gpu, untrusted=True, options=runner),
            commit=base,
            changes=changes,
            submodules=repository.changed_submodules(base, tree),
            tests=tuple(map(checked_test, self.test)),
            error=self.error,
            bug=self.bug,
            options=settings.repair.model_copy(update={k: v for k, v in given.items() if v}),
            waivers=settings.waivers,
        )
