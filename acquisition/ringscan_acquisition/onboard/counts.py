"""Whether the units' frames can be matched to pulses. Only their number can tell. Pure."""

from collections.abc import Mapping

from ringscan_acquisition.trouble import Trouble

_KEPT = (
    "No frame can be matched to its pulse. Each unit's data is kept in the scan's on_board folder."
)


def require_exact(counts: Mapping[str, int], sent: range) -> None:
    """`sent` is every number of triggers that the generator may have sent."""
    held = list(counts.values())
    if len(set(held)) == 1 and held[0] in sent:
        return
    likeliest = max(held, key=lambda count: (count in sent, held.count(count)))
    odd = [name for name, count in counts.items() if count != likeliest or count not in sent]
    triggers = f"{sent[0]}" if len(sent) == 1 else f"{sent[0]} to {sent[-1]}"
    listing = ", ".join(f"{name} {count}" for name, count in counts.items())
    raise Trouble(
        odd[0],
        f"The digitisers' frame counts are not exact: {listing}, for {triggers} triggers. {_KEPT}",
        f"Check the trigger cable of {', '.join(odd)}, and repeat the scan.",
    )


def not_downloaded(name: str, cause: str) -> Trouble:
    return Trouble(
        name,
        f"The frames of {name} could not be downloaded ({cause.rstrip('.')}), so no frame is "
        "whole. What did arrive is kept in the scan's on_board folder.",
        "Check its power and USB cable, and repeat the scan.",
    )


def doubt(count: int, sent: range) -> list[str]:
    """A warning, if the number of triggers is not known exactly."""
    if len(sent) == 1:
        return []
    return [
        f"Every digitiser held {count} frames, for {sent[0]} to {sent[-1]} triggers. A trigger "
        "that all of them missed, or all added, would have gone unseen."
    ]
