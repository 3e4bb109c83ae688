"""The site that scripts/manual builds has every page, and no link in it is broken."""

import subprocess
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from release.sources import PAGES, ROOT


class Page(HTMLParser):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str] = set()
        self.links: set[str] = set()
        self.feed(path.read_text())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and (name == "id" or (tag, name) == ("a", "name")):
                self.anchors.add(value)
            elif value and name in ("href", "src"):
                self.links.add(value)


def broken_links(site: Path) -> list[str]:
    """Links to other sites are not followed."""
    # A server shows 404.html at any address, so its links start at the server's root.
    pages = {path: Page(path) for path in site.rglob("*.html") if path != site / "404.html"}
    broken = []
    for path, page in pages.items():
        for link in page.links:
            url = urlsplit(link)
            if url.scheme or url.netloc:
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            anchors = pages[target].anchors if target in pages else set()
            is_there = target.is_file() and target.is_relative_to(site)
            if not is_there or (url.fragment and unquote(url.fragment) not in anchors):
                broken.append(f"{path.relative_to(site)}: {link}")
    return sorted(broken)


@pytest.fixture(scope="module")
def site() -> Path:
    done = subprocess.run(["scripts/manual"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return Path(done.stdout.splitlines()[-1]).parent.resolve()


def test_no_link_is_broken(site: Path) -> None:
    assert broken_links(site) == []


def test_the_menu_has_every_page_and_the_reference(site: Path) -> None:
    # This page links to no others but through the menu.
    menu = {link.removeprefix("/") for link in Page(site / "404.html").links}
    assert {f"docs/{page.stem}.html" for page in PAGES[1:]} <= menu
    assert {"CHANGELOG.html", "reference/index.html"} <= menu
    assert "TestDriver" in (site / "reference/annotated.html").read_text()


def test_each_kind_of_broken_link_is_found(tmp_path: Path) -> None:
    site = tmp_path.resolve() / "site"
    (site / "folder").mkdir(parents=True)
    (tmp_path / "outside.txt").touch()
    (site / "b.html").write_text('<h2 id="there">')
    good = ["b.html", "b.html#there", "#", "https://example.invalid/"]
    bad = ["#there", "../outside.txt", "b.html#gone", "c.html", "folder"]
    (site / "a.html").write_text("".join(f'<a href="{link}">' for link in good + bad))
    assert broken_links(site) == [f"a.html: {link}" for link in bad]
