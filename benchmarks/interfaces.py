"""Every feature through Python, the command line and the web API, on a small and a large input.

python -m benchmarks.interfaces [FEATURE ...]    by default all of them

Python and the API are warm, and each command is a new process. What reads imagery writes its
files too. A change to a result is timed until its figures are ready in Python, from loading to
saving as a command, and until it is stored and shown through the API.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import httpx
from gradio_client import Client, handle_file

import dq
from benchmarks import inputs
from benchmarks.timing import median_s, processor
from dq.report.page import render_page
from dq.web.downloads import packed
from dq.web.store import Store

Work = Callable[[], object] | None
_NUMBERS = itertools.count(1)


class Ways(NamedTuple):
    python: Work = None
    command: Work = None
    api: Work = None


class Bench:
    """Each public method is a feature, and its docstring the row's name."""

    def __init__(self, folder: Path, client: Client, large: bool) -> None:
        self._folder, self._client, self._large = folder, client, large
        self.repeats = 1 if large else 3
        self._http = httpx.Client(base_url=client.src, timeout=None)
        self._pair = inputs.city(folder, *((5, 2) if large else (1, 1)))

    def _out(self) -> Path:
        return self._folder / f"out-{next(_NUMBERS)}"

    def _command(self, *arguments: object, out: bool = True) -> Work:
        def run() -> None:
            words = [sys.executable, "-m", "dq", *arguments, *["--out", self._out()] * out]
            subprocess.run(list(map(str, words)), check=True, capture_output=True)

        return run

    def _endpoint(self, name: str, *files: Path | None, **keywords: object) -> Work:
        uploads = [file and handle_file(file) for file in files]
        return lambda: self._client.predict(*uploads, **keywords, api_name=name)

    def _get(self, route: str) -> Work:
        return lambda: self._http.get(f"results/{route}").raise_for_status()

    def _upload(self, path: Path) -> str:
        sent = self._http.post("gradio_api/upload", files={"files": (path.name, path.read_bytes())})
        return sent.raise_for_status().json()[0]

    def _kept(self, result: dq.Assessment, **pictures: Path) -> str:
        """Its key on the server, which has it in memory."""
        self._get(key := Store().add(result, pictures).key)()
        return key

    def _editing(self, result: dq.Assessment, edit: Callable[[], object]) -> Work:
        route = f"results/{self._kept(result)}/edits"

        def post() -> None:
            if problems := self._http.post(route, json=[edit()]).json()["problems"]:
                raise RuntimeError(problems)

        return post

    @cached_property
    def _assessed(self) -> dq.Assessment:
        return dq.assess(*self._pair)

    def _unsaved(self) -> dq.Assessment:
        result = dq.assess(*inputs.city(self._folder, 1, 1))
        return inputs.crowded(result, 50_000) if self._large else result

    @cached_property
    def _saved(self) -> Path:
        return self._unsaved().save(self._out())

    def _result(self) -> dq.Assessment:
        return dq.Assessment.load(self._saved)

    def assess(self) -> Ways:
        """assess: 1; 10 megapixels"""
        return Ways(
            lambda: dq.assess(*self._pair).save(self._out()),
            self._command("assess", *self._pair),
            self._endpoint("/assess", *self._pair),
        )

    def after_only(self) -> Ways:
        """after only, with footprints"""
        after, footprints = self._pair[1], self._assessed.save(self._out()) / "buildings.geojson"
        return Ways(
            lambda: dq.assess(None, after, footprints=footprints).save(self._out()),
            self._command("assess", after, "--footprints", footprints),
            self._endpoint("/assess", None, after, footprints=handle_file(footprints)),
        )

    def scan(self) -> Ways:
        """scan"""
        after = self._pair[1]
        return Ways(
            lambda: dq.scan(after).save(self._out()),
            self._command("scan", after),
            self._endpoint("/scan", after),
        )

    def tile(self) -> Ways:
        """a tile of the map"""
        key = self._kept(self._assessed, before=self._pair[0], after=self._pair[1])
        return Ways(api=self._get(f"{key}/tiles/after/{3 * self._large}/0/0"))

    def city(self) -> Ways:
        """assess a dense city: 7.5; 75 megapixels"""
        pair = inputs.city(self._folder, *((20, 15) if self._large else (6, 5)), town_px=512)
        return Ways(lambda: dq.assess(*pair).save(self._out()))

    def save(self) -> Ways:
        """save: one pair's result; 50,000 buildings"""
        unsaved = [self._unsaved() for _ in range(self.repeats)]
        download = self._get(f"{self._kept(self._result())}/zip")
        return Ways(lambda: unsaved.pop().save(self._out()), api=download)

    def load(self) -> Ways:
        """load"""
        path = self._upload(packed(self._result()))
        return Ways(
            self._result, api=lambda: self._http.post("results/", json=path).raise_for_status()
        )

    def map(self) -> Ways:
        """the page with the map"""
        result = self._result()
        return Ways(lambda: render_page(assessment=result), api=self._get(self._kept(result)))

    def reprice(self) -> Ways:
        """update the prices"""
        result = self._result()
        return Ways(
            lambda: result.repriced(deaths=12).report,
            self._command("update", self._saved, "--deaths=12"),
            self._editing(result, lambda: {"prices": {"deaths": str(next(_NUMBERS))}}),
        )

    def regrade(self) -> Ways:
        """update 60 grades"""
        result = self._result()
        table = inputs.grades_table(self._folder, inputs.answers(result, 0))
        return Ways(
            lambda: result.regraded(table).report,
            self._command("update", self._saved, "--grades", table),
            self._editing(result, lambda: {"grades": inputs.answers(result, next(_NUMBERS))}),
        )

    def districts(self) -> Ways:
        """districts: 5; 500"""
        result = self._result()
        path = inputs.districts(self._folder, result.findings.grid, 500 if self._large else 5)
        upload = self._upload(path)
        return Ways(
            lambda: result.by_districts(path).districts,
            self._command("update", self._saved, "--districts", path),
            self._editing(result, lambda: {"districts": upload}),
        )

    def sample(self) -> Ways:
        """check: draw 60 buildings"""
        return Ways(self._result().sample, self._command("check", self._saved))

    def check(self) -> Ways:
        """check: take the answers"""
        result = self._result()
        sample, answers = result.sample(), inputs.answers(result, 0)
        table = inputs.grades_table(self._folder, answers)
        return Ways(
            lambda: result.checked(sample, answers).report,
            self._command("update", self._saved, "--checked", table),
            self._editing(result, lambda: {"answers": inputs.answers(result, next(_NUMBERS))}),
        )

    def adapt(self) -> Ways:
        """adapt"""
        result = self._result()
        result = result.checked(result.sample(), inputs.answers(result, 0))
        return Ways(
            lambda: result.adapted().report,
            self._command("update", result.save(self._out()), "--adapt"),
            self._editing(result, lambda: {"adapt": True}),
        )

    def batch(self) -> Ways:
        """batch: 2; 20 pairs"""
        pair = inputs.city(self._folder, 1, 1)
        table = inputs.pairs_table(self._folder, pair, 20 if self._large else 2)
        return Ways(lambda: dq.assess_batch(table, self._out()), self._command("batch", table))

    def loss(self) -> Ways:
        """loss: 5; 500,000 destroyed"""
        from dq.loss import Circumstances

        destroyed = 500_000 if self._large else 5
        given = Circumstances.checked(country="USA")
        return Ways(
            lambda: dq.LossModel.from_pretrained().price_counts(destroyed, given),
            self._command("loss", "--destroyed", destroyed, "--country=USA", out=False),
            self._endpoint("/loss", destroyed=destroyed, country="USA"),
        )

    def fit(self) -> Ways:
        """fit: 3,000; 30,000 events"""
        from dq.fitting.fit import refit

        table = inputs.events_table(self._folder, 30_000 if self._large else 3000)
        return Ways(lambda: refit(table, self._out()), self._command("fit", table))

    def train(self) -> Ways:
        """a training step of each network"""
        from dq.datasets.chips import Chips
        from dq.datasets.tiles import find_tiles
        from dq.sample import draw_town
        from dq.training.loop import Budget, Record, Trainer
        from dq.training.train import RECIPES

        if self._large:
            return Ways()
        draw_town().save_xbd(self._folder / "labelled", "synthetic-tornado_00000000")
        tiles, runs = find_tiles(self._folder / "labelled"), []
        for recipe in RECIPES.values():
            record = Record(plan=Budget(), training_tiles={}, validation_tiles={})
            runs.append(Trainer(recipe(tiles, [], Chips()), recipe.network(), record, self._out()))
        return Ways(lambda: [run.step() for run in runs])

    def start(self) -> Ways:
        """`dq --help`"""
        return Ways() if self._large else Ways(command=self._command("--help", out=False))


@contextmanager
def _server() -> Iterator[Client]:
    """The app in a process of its own, as users run it."""
    program = (
        "import dq, dq.web, sys; app = dq.web.build_app(dq.Assessor.from_pretrained());"
        "app.launch(quiet=True, prevent_thread_lock=True); print('\\nat', app.local_url);"
        "sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-u", "-c", program], **pipes) as server:
        url = next(line for line in server.stdout if line.startswith("at ")).split()[1]
        try:
            # Otherwise the client loads every certificate anew for each request to plain HTTP.
            yield Client(url, verbose=False, analytics_enabled=False, ssl_verify=False)
        finally:
            server.terminate()


def main(features: list[str]) -> None:
    every = [name for name, each in vars(Bench).items() if callable(each) and name[0] != "_"]
    print(f"{processor()}; seconds: the median of three when small, and one run when large\n")
    print("| | Small: Python | command | API | Large: Python | command | API |\n|" + "---|" * 7)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(DQ_RESULTS=f"{scratch}/results", GRADIO_TEMP_DIR=f"{scratch}/uploads")
        with _server() as client:
            benches = [Bench(Path(scratch), client, large) for large in (False, True)]
            for feature in features or every:
                cells = (
                    f"{median_s(work, bench.repeats):.2f}" if work else ""
                    for bench in benches
                    for work in getattr(bench, feature)()
                )
                print(f"| {getattr(Bench, feature).__doc__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
