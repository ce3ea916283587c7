"""Which of a user's classes are malignant."""

import re
from collections.abc import Iterable, Sequence

from ringscan_analysis.errors import AnalysisError

UNTOLD = "The labels do not say which classes are malignant. Give --malignant."

_MALIGNANT = re.compile(
    r"malig|carcinom|cancer|sarcom|lymphoma|metasta|invasive|infiltrating|in situ"
    r"|\b(dcis|idc|ilc)\b"
)
_DENIED = re.compile(
    r"benign|\bfree\b|\b(non?|not|pre|without|negative for|no evidence of) ?(malig|carcinom|cancer)"
)
_CODES = {"1", "1.0", "m", "true", "yes", "positive"}
_BENIGN_CODES = {"0", "0.0", "b", "false", "no", "negative"}


def malignant_classes(classes: Sequence[str], named: Iterable[str] = ()) -> list[str]:
    """Those `named`, or else those whose names say so. None, unless some class is left benign."""
    if named := list(named):
        found = known_classes(classes, named)
        if len(found) == len(classes):
            raise AnalysisError("Every class is named malignant. At least one must be benign.")
        return found
    folded = {name: re.sub(r"(?<=\w)[_-]+", " ", name.casefold()) for name in classes}
    # 1 is malignant beside 0 alone: among 1, 2 and 3 it could be anything.
    coded = set(folded.values()) <= _CODES | _BENIGN_CODES
    found = [
        name
        for name, text in folded.items()
        if (text in _CODES if coded else _MALIGNANT.search(text) and not _DENIED.search(text))
    ]
    return found if len(found) < len(classes) else []


def known_classes(classes: Sequence[str], named: Iterable[str]) -> list[str]:
    """The classes of these names, in any letter case."""
    spelling = {name.casefold(): name for name in classes}
    wanted = {name.casefold() for name in named}
    if unknown := sorted(wanted - set(spelling)):
        raise AnalysisError(
            f"No case is labelled {unknown[0]}. The labels are: {', '.join(classes)}."
        )
    return [name for folded, name in spelling.items() if folded in wanted]
