import re
from pathlib import Path

import pytest

from ringscan_acquisition.status import ScanStatus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_every_test_that_the_safety_page_names_exists():
    page = (ROOT / "docs/explanation/safety.md").read_text(encoding="utf-8")
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "tests").rglob("*.py"))

    names = set(re.findall(r"`(test_\w+)`", page)) - ScanStatus.model_fields.keys()
    assert len(names) > 15
    assert [name for name in names if f"def {name}(" not in source] == []
    assert [path for path in re.findall(r"`(tests/\S+)`", page) if not (ROOT / path).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
            ]
