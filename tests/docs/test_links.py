import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "model_cards" / "README.md"])


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"))


def links(page):
    """Each relative link's file and anchor."""
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if not (address := urlsplit(target)).scheme:
            file = page.parent / unquote(address.path) if address.path else page
            yield file.resolve(), address.fragment


def anchors(page):
    """As GitHub makes them: lower case, without punctuation, and a hyphen for each space."""
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page_of_the_manual():
    reached = {file for file, _ in links(ROOT / "README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*.md")} <= reached
