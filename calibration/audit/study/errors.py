"""The errors of a study, gathered so that all are reported at once, each with its key; and its findings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from simulators.errors import InputError
from simulators.findings import Finding

MAX_SHOWN = 30
_CONFIRM = ' If it is meant, add confirm = ["{}"] at the top of the study.'


class Errors:
    """What is wrong with a study so far.

    Attributes:
        confirmed: The study's `confirm` list: keys, or whole tables, whose unusual values are meant.
        findings: What is to be said in the result, and does not stop the study from being run.
    """

    def __init__(self) -> None:
        self.confirmed: list[str] = []
        self.findings: list[Finding] = []
        self._messages: list[tuple[str, str]] = []

    def add(self, key: str, cause: str) -> None:
        """Record an error. A cause that begins with its own key is left as it is."""
        message = cause if re.match(rf"{re.escape(key)}[.:\[ ]", cause) else f"{key}: {cause}"
        self._messages.append((key, message if message[-1] in ".?" else f"{message}."))

    def slip(self, key: str, cause: str, *other_names: str) -> None:
        """Record a value that is possible but more often a mistake, unless the study confirms it."""
        if not self.confirms(key, *other_names):
            self.add(key, cause + _CONFIRM.format(key))

    def fail(self, key: str, finding: Finding) -> None:
        """Record a finding that makes the result untrusted, or is only a note if the study confirms the key."""
        if self.confirms(key):
            self.findings.append(replace(finding, level="note"))
        else:
            self.findings.append(replace(finding, text=finding.text + _CONFIRM.format(key), level="failure"))

    def confirms(self, *names: str) -> bool:
        """Whether the study confirms a key under any of these names."""
        return any(_within(name.lower(), meant.strip().lower()) for name in names for meant in self.confirmed)

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Record an `InputError` of the block under this key, and go on after it."""
        try:
            yield
        except InputError as error:
            self.add(key, str(error))

    def within(self, table: str) -> bool:
        """Whether this table or key has an error, so that what depends on it cannot be checked."""
        return any(_within(key, table) or _within(table, key) for key, _ in self._messages)

    def raise_any(self) -> None:
        """Raise one `InputError` that lists them all."""
        messages = list(dict.fromkeys(message for _, message in self._messages))
        if len(messages) == 1:
            raise InputError(messages[0])
        if messages:
            raise InputError("\n  ".join([f"{len(messages)} errors:", *messages[:MAX_SHOWN]]))


def _within(key: str, table: str) -> bool:
    return key == table or key.startswith((f"{table}.", f"{table}["))
