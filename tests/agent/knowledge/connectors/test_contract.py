"""What every connector promises: first sync, edit, delete, restrict, interrupt and outage."""

import subprocess
import zipfile
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from agent.knowledge import sync
from tests.services import SERVICES
from tests.standins.site import Site

TEXTS = [f"Step {n} of closing a month is done by desk {n}." for n in range(7)]
LATER = datetime(2025, 9, 1, tzinfo=UTC)


class Folder:
    """A folder has no restrictions, so a page is restricted by hiding it."""

    environment, lists_bodies, bodies = {}, True, ()

    def __init__(self, parent):
        self.path, self.pages, self.down = parent / "pages", [], False
        self.location = str(self.path)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass

    def add(self, title, text):
        self.pages.append(SimpleNamespace(id=title, text=text, restricted=False))
        return self.pages[-1]

    def edit(self, page, text, edited):
        page.text = text

    def delete(self, page):
        self.pages.remove(page)

    def restrict(self, page):
        page.restricted = True

    def publish(self):
        subprocess.run(["rm", "-rf", self.path], check=True)
        if not self.down:
            self.write({f"{'.' * page.restricted}{page.id}.md": page.text for page in self.pages})

    def write(self, files):
        self.path.mkdir()
        for name, text in files.items():
            (self.path / name).write_text(text)


class Repository(Folder):
    def __init__(self, parent):
        super().__init__(parent)
        self.location = f"git+file://{self.path}"

    def write(self, files):
        super().write(files)
        script = "git init -q && git add . && git -c user.name=T -c user.email=t@t.test commit -qm Pages"
        subprocess.run(script, shell=True, cwd=self.path, check=True)


class Archive(Folder):
    def __init__(self, parent):
        super().__init__(parent)
        self.path = parent / "pages.zip"
        self.location = str(self.path)

    def write(self, files):
        with zipfile.ZipFile(self.path, "w") as archive:
            for name, text in files.items():
                archive.writestr(name, text)


class Website(Folder):
    """A page is restricted by marking it noindex."""

    async def __aenter__(self):
        self.site = await Site().__aenter__()
        self.location = f"{self.site.origin}/"
        return self

    async def __aexit__(self, *_):
        await self.site.__aexit__()

    def publish(self):
        links = "".join(f'<a href="/{page.id}">Next</a>' for page in self.pages)
        hidden = '<meta name="robots" content="noindex">'
        pages = {f"/{page.id}": f"{hidden * page.restricted}<p>{page.text}</p>" for page in self.pages}
        pages["/"] = hidden + links
        self.site.pages = dict.fromkeys(pages, 503) if self.down else pages


KINDS = SERVICES | {"folder": Folder, "git": Repository, "zip": Archive, "site": Website}


class Interrupted(BaseException):
    pass


@pytest.mark.parametrize("kind", KINDS)
async def test_the_index_follows_the_source(kind, library, tmp_path, monkeypatch):
    service = await library.follow(KINDS[kind](tmp_path))
    service.page_size = 3
    pages = [service.add(f"Step{n}", text) for n, text in enumerate(TEXTS)]
    ids = {page.id for page in pages}

    async def synced(**options):
        """With the pages whose bodies were fetched, where a service can list without them."""
        getattr(service, "publish", lambda: None)()
        before = len(service.bodies)
        report = await library.sync(**options)
        return report, None if service.lists_bodies else sorted(filter(ids.__contains__, service.bodies[before:]))

    def interrupt(report):
        if report.added >= 2:
            raise Interrupted

    monkeypatch.setattr(sync, "BATCH_PASSAGES", 1)
    with pytest.raises(Interrupted):
        await synced(progress=interrupt)
    stored = await library.texts()
    assert len(stored) == 2
    assert (await library.status()).last_sync is None

    report, fetched = await synced()
    assert (report.added, report.unchanged, report.problems) == (5, 2, [])
    assert fetched in (None, sorted(page.id for page in pages if page.text not in stored))
    assert await library.texts() == TEXTS

    report, fetched = await synced()
    assert (report.unchanged, report.documents, report.removed, report.problems) == (7, 7, 0, [])
    assert not fetched

    service.edit(pages[0], "Step 0 is now automatic.", edited=LATER)
    report, fetched = await synced()
    assert (report.changed, report.unchanged, report.problems) == (1, 6, [])
    assert fetched in (None, [pages[0].id])

    service.delete(pages[1])
    service.restrict(pages[2])
    service.down = True
    last_sync = (await library.status()).last_sync
    report, _ = await synced()
    [problem] = report.problems
    assert "What was indexed before is kept (7 documents)" in problem
    assert ((status := await library.status()).error, status.last_sync) == (problem, last_sync)
    assert await library.texts() == ["Step 0 is now automatic.", *TEXTS[1:]]

    service.down = False
    report, _ = await synced()
    assert (report.removed, report.unchanged, report.problems) == (2, 5, [])
    assert await library.texts() == ["Step 0 is now automatic.", *TEXTS[3:]]
    assert (await library.status()).error is None
