"""From the inputs of one run to a job for each. Whatever can be refused before any work is refused here."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import losses, models
from .errors import UsageError
from .job import Job
from .models.constraints import Constraints
from .options import Options
from .write.destinations import Destinations, Inputs, identity_of, refuse_shared, result_folders
from .write.folder import SUMMARY, read_summary
from .write.whole import STDOUT, is_stream

log = logging.getLogger(__name__)


def jobs_for(inputs: Sequence[Path], options: Options, protected: Sequence[Path] = ()) -> list[Job]:
    """For the command: a file with no output named gets a folder beside it, and a stream gets stdout."""
    check(options)
    output = options.output
    needs = {path: files_read(path, options) for path in inputs}
    inputs = _without_bystanders(needs)
    named = output.output or output.residuals or output.summary
    if len(inputs) > 1 and named:
        raise UsageError("Several inputs cannot share -o, --residuals or --summary. Give --output-dir.")
    folders: Sequence[Path | None] = [None]
    if output.output_dir or not (named or any(map(is_stream, inputs))):
        folders = result_folders(inputs, output.output_dir)
    elif len(inputs) > 1:
        raise UsageError("A pipe among several inputs has no place for its result. Give --output-dir.")
    elif not named:
        output = replace(output, output=STDOUT)
    jobs = [
        Job(path, options, Destinations.of(output, folder, path), needs[path])
        for path, folder in zip(inputs, folders, strict=True)
    ]
    _guard(jobs, [*protected, *(path for paths in needs.values() for path in paths)])
    return jobs


def job_in_memory(data: Any, options: Options) -> Job:
    """As the Python function does it: only what is named is written."""
    check(options)
    path = data if isinstance(data, Path) else None
    parent = options.output.output_dir
    folder = parent and (result_folders([path], parent)[0] if path else parent / "table.fit")
    job = Job(data, options, Destinations.of(options.output, folder, path), files_read(path, options))
    _guard([job], job.files_read)
    return job


def check(options: Options) -> None:
    """Refuses the options that are wrong for every input."""
    loss = losses.named(options.solving.loss)
    if options.reading.sigma and not loss.distance:
        raise UsageError(
            f"--loss {loss.name} sets each point's variance itself. Drop --sigma, or give --loss ls."
        )
    Constraints.parse(options.modelling)
    if options.modelling.model != models.AUTO:
        models.named(options.modelling.model)


def files_read(path: Path | None, options: Options) -> tuple[Path, ...]:
    """The input, the files that the options name, and those that are found by the input's name."""
    named = [
        value
        for name, value in options.by_name().items()
        if isinstance(value, Path) and name not in vars(options.output)
    ]
    if path is None:
        return tuple(named)
    return tuple(
        dict.fromkeys([path, *named, *([] if is_stream(path) else models.companions(path, options))])
    )


def _without_bystanders(needs: dict[Path, tuple[Path, ...]]) -> list[Path]:
    """A pattern such as *.csv or * also finds blood files, earlier results, and a file under two names."""
    if len(needs) == 1:
        return list(needs)
    serving = {identity_of(other): path for path, (_, *others) in needs.items() for other in others}
    inputs: dict[object, Path] = {}
    for path in needs:
        identity = identity_of(path)
        if identity and identity in serving:
            log.info(f"{path} is read with {serving[identity]}, and is not fitted by itself.")
        elif read_summary(path / SUMMARY):
            log.info(f"{path} is a result, and is not fitted.")
        else:
            inputs.setdefault(identity or path, path)
    return list(inputs.values()) or list(needs)


def _guard(jobs: Sequence[Job], read: Sequence[Path]) -> None:
    inputs = Inputs(read)
    for job in jobs:
        refuse_shared(job.destinations.files())
        inputs.guard(job.destinations.replaced())
        summaries = job.destinations.summaries
        if job.options.output.skip_done and (not summaries or is_stream(summaries[0])):
            raise UsageError(
                "--skip-done needs a stored summary to go by. Add --summary FILE or --output-dir."
            )
