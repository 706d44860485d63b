"""Invalid rows and files, and their summary by cause."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_EXAMPLE_COUNT = 5
_MAX_EXAMPLE_CHARACTERS = 800


@dataclass(frozen=True)
class Problem:
    """One defect at `origin`, a file or `file:line`. `cause` is the heading under which it is counted."""

    origin: str
    message: str
    cause: str = "Malformed row"

    def __str__(self) -> str:
        return f"{self.origin}: {self.message}"


def summarize_problems(problems: Iterable[Problem]) -> Iterator[str]:
    """Yield the lines of a summary: each cause with its count and first examples, the most frequent cause first."""
    problems_by_cause = defaultdict(list)
    for problem in problems:
        problems_by_cause[problem.cause].append(problem)
    for cause, group in sorted(problems_by_cause.items(), key=lambda item: -len(item[1])):
        yield f"{cause} ({len(group)}):"
        for problem in group[:_EXAMPLE_COUNT]:
            yield f"  {str(problem)[:_MAX_EXAMPLE_CHARACTERS]}"
        if len(group) > _EXAMPLE_COUNT:
            yield f"  and {len(group) - _EXAMPLE_COUNT} more"
