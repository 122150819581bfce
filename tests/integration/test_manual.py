"""The manual's links resolve, and its tables name what an agent exports."""

import re

import pytest
from harness import SOURCE, TARGETS, run_watched

DOCS = SOURCE / "docs"


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def first_column(page, heading):
    """The quoted names in the first column of the table whose first cell is `heading`."""
    tables = re.findall(rf"^\| {heading} \|.*\n((?:\|.*\n)+)", (DOCS / page).read_text(), re.M)
    cells = re.findall(r"^\|([^|]*)", "".join(tables), re.M)
    return set(re.findall(r"`(\w+)", "".join(cells)))


@pytest.mark.parametrize(
    "page", [SOURCE / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.stem
)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\(docs/(\w+\.md)", (SOURCE / "README.md").read_text()))
    assert linked == {page.name for page in DOCS.glob("*.md")}


def test_the_tables_name_what_a_scrape_holds(node):
    with run_watched([node, TARGETS / "node" / "blocks_on_request.cjs"]) as (_, api):
        scrape = api.get("/metrics")

    def values_of(label):
        return set(re.findall(rf'[{{,]{label}="(\w+)"', scrape))

    assert values_of("cause") == first_column("causes.md", "Cause")
    assert values_of("cause") == first_column("runbook.md", "Cause")
    assert values_of("what") == first_column("runbook.md", "`what`")
    assert values_of("route") == first_column("metrics.md", "`route`")
    # The culprits' metric has a section of its own, with no table.
    exported = set(re.findall(r"^# TYPE (?:loopwatch_agent_)?(\w+)", scrape, re.M))
    assert exported - {"loopwatch_culprit_seconds_total"} <= first_column("metrics.md", "Name")
