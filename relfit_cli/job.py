"""What to fit and where to write it. Runs read → fit → write, batch by batch."""

import logging
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import losses, models, provenance, stored
from .batch import Source
from .fitting import thread_count
from .options import Options
from .options.reading import ReadOptions
from .read import ScatteredRows, open_source
from .read.conventions import is_image
from .step import Part, Step, placed
from .streaming import overlapped
from .write.destinations import Destinations
from .write.folder import REPORT
from .write.summary import Summary, encoded, plain, summarise
from .write.tables import TableWriter
from .write.tally import Tally
from .write.whole import STDOUT, Sink, Staging, is_stream

if TYPE_CHECKING:
    from .cluster.client import Cluster
    from .write.images import Images

log = logging.getLogger(__name__)

Receiver = Callable[[pa.RecordBatch], object]
Kept = Mapping[str, list[pa.RecordBatch]]

_MOST_WARNINGS = 100


@dataclass
class Job:
    data: Any
    """A path, an Arrow table or a DataFrame."""
    options: Options
    destinations: Destinations
    files_read: tuple[Path, ...]
    _source: Source | None = field(default=None, init=False)
    _tally: Tally = field(default_factory=Tally, init=False)

    @property
    def name(self) -> str:
        return (
            ("stdin" if self.data == STDOUT else str(self.data)) if isinstance(self.data, Path) else "table"
        )

    def stored_summary(self) -> Summary | None:
        """The summary of a stored result that running would only write again."""
        return provenance.finished(self.destinations, provenance.Fingerprint(self.files_read, self.options))

    def progress(self) -> tuple[str, float | None]:
        """For another thread: a phrase, and the share that is done if that is known."""
        if self._source is None or not self._tally.end.curves:
            return f"{self.name}: preparing", None
        return f"{self.name}: {self._tally.end.curves:,} fitted", self._source.progress()

    def run(self, kept: Kept | None = None) -> Summary:
        """`kept` gathers the rows of the tables that it names, `parameters` or `residuals`."""
        try:
            return self._run(self.options.reading, kept or {})
        except ScatteredRows:
            if not self._restartable():
                raise
        # Looking through a long table's keys first would slow every run for the sake of a rare one.
        log.info(
            f"{self.name}: a curve's rows are scattered, so the fit begins again with the table in memory."
        )
        for rows in (kept or {}).values():
            rows.clear()
        return self._run(replace(self.options.reading, scattered=True), kept or {})

    def report(self) -> list[Path]:
        """Writes the page if it was asked for. It comes after the result, which no fault in it can then cost."""
        if not self.options.output.report or self.destinations.folder is None:
            return []
        from .report import write_report

        write_report(stored.Result(self.destinations.folder), self.destinations.folder / REPORT)
        return [self.destinations.folder / REPORT]

    def _restartable(self) -> bool:
        places = [self.data, *self.files_read, *self.destinations.files()]
        return not any(isinstance(place, Path) and is_stream(place) for place in places)

    def _run(self, reading: ReadOptions, kept: Kept) -> Summary:
        began = perf_counter()
        fingerprint = provenance.Fingerprint(self.files_read, self.options)
        with _warnings_kept() as warnings, ExitStack() as stack:
            sigma = losses.named(self.options.solving.loss).name == "ls"
            source = self._source = open_source(
                self.data, reading, sigma=sigma, restartable=self._restartable()
            )
            stack.callback(source.close)
            cluster = self._cluster(stack)
            staging = stack.enter_context(Staging())
            if self.destinations.folder:
                staging.folder(self.destinations.folder)
            chosen = models.settle(source, self.options)
            model, description = chosen.model, chosen.curves.description
            paths = self._table_paths(predictable=chosen.family.restore is not None)
            wanted = {*paths, *kept}
            if self.destinations.summaries or not self.options.output.quiet:
                wanted.add("statistics")
            step = Step(model, description, self.options.solving, wanted)
            stack.enter_context(step.fitter)
            writers = [
                (name, TableWriter(staging, path, step.tables[name].schema, self.options.output.format))
                for name in paths
                for path in paths[name]
                if not is_image(path)
            ]
            if images := self._images(source, staging):
                writers += stack.enter_context(images).writers(
                    model, list(filter(is_image, self.destinations.residuals))
                )
            summaries = [staging.open(path) for path in self.destinations.summaries]
            hashed = bool(summaries) and isinstance(self.data, Path)
            digest = stack.enter_context(ThreadPoolExecutor(1)).submit(fingerprint.digest) if hashed else None

            timings = {"preparing": perf_counter() - began}
            outlets: list[tuple[str, Receiver]] = [(name, writer.write) for name, writer in writers]
            outlets += [(name, rows.append) for name, rows in kept.items()]
            if cluster:
                parts = cluster.parts(model, chosen.curves, self.options.solving, wanted)
            else:
                parts = overlapped(step, placed(chosen.curves.batches()), thread_count(self.options.solving))
            timings |= self._write_all(parts, outlets)
            for _, writer in writers:
                writer.close()

            assumptions = (*chosen.assumptions, *description.assumptions, *model.assumptions)
            assumptions += step.fitter.assumptions
            summary = summarise(
                self.name, chosen.family.name, model, description, self.options, assumptions, self._tally
            )
            if images:
                summary["image"] = images.record()
            if self.destinations.folder:
                summary["tables"] = stored.write_tables(staging, self.destinations.folder, model)
            summary["fingerprint"] = digest.result() if digest and fingerprint.holds() else None
            summary["warnings"] = warnings
            summary["threads"] = thread_count(self.options.solving)
            summary["timings"] = {**timings, "total": perf_counter() - began}
            return self._sealed(summary, staging, summaries)

    def _cluster(self, stack: ExitStack) -> "Cluster | None":
        if self.options.output.scheduler is None:
            return None
        from .cluster.client import Cluster

        return stack.enter_context(Cluster(self.options.output.scheduler))

    def _images(self, source: Source, staging: Staging) -> "Images | None":
        """None unless the curves are an image's voxels."""
        if (space := getattr(source, "space", None)) is None:
            return None
        from .write.images import Images

        return Images(staging, space, self.destinations.folder, thread_count(self.options.solving))

    def _table_paths(self, predictable: bool) -> dict[str, tuple[Path, ...]]:
        places = self.destinations
        solution = (places.folder / stored.SOLUTION,) if places.folder and predictable else ()
        paths = {"parameters": places.parameters, "residuals": places.residuals, "solution": solution}
        return {name: each for name, each in paths.items() if each}

    def _write_all(
        self, parts: Generator[Part, None, None], outlets: list[tuple[str, Receiver]]
    ) -> dict[str, float]:
        threads = thread_count(self.options.solving)
        seconds = {"fitting": 0.0, "writing": 0.0}
        self._tally = Tally()
        with closing(parts), ThreadPoolExecutor(threads) as pool:
            for part in parts:
                began = perf_counter()
                if threads == 1 or len(outlets) == 1:
                    for name, receive in outlets:
                        receive(part.rows[name])
                else:
                    for write in [pool.submit(receive, part.rows[name]) for name, receive in outlets]:
                        write.result()
                seconds["writing"] += perf_counter() - began
                seconds["fitting"] += part.seconds_fitting
                self._tally.add(part.tally)
        return seconds

    def _sealed(self, summary: Summary, staging: Staging, sinks: list[Sink]) -> Summary:
        """Writes the summary last, with what ties it to the input and to the other files."""
        places = self.destinations
        if sinks and not is_stream(home := places.summaries[0]):
            sizes = {path: size for path, size in staging.sizes().items() if path not in places.summaries}
            summary["input_path"] = (
                self._source and self._source.path and provenance.relative(self.data, home)
            )
            summary["files"] = [path.name for path in sizes if path.parent == places.folder]
            summary["sizes"] = {provenance.relative(path, home): size for path, size in sizes.items()}
        summary = plain(summary)
        for sink in sinks:
            sink.write(encoded(summary))
        return summary


@contextmanager
def _warnings_kept() -> Iterator[list[str]]:
    kept: list[str] = []

    class Keeper(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if len(kept) < _MOST_WARNINGS:
                kept.append(record.getMessage())

    logger, keeper = logging.getLogger("relfit_cli"), Keeper(logging.WARNING)
    logger.addHandler(keeper)
    try:
        yield kept
    finally:
        logger.removeHandler(keeper)
