"""The process around the commands: how it starts, how it reports an error, and how it ends."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from .errors import RelfitError


def main() -> NoReturn:
    # Collecting during imports is a quarter of a warm start, and few objects here are ever in a cycle.
    gc.set_threshold(200_000)
    # No matrix here is large, and BLAS's idle threads would spin beside the engine's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator keeps fetching fresh pages, and reserves a gigabyte that `ulimit -v` counts.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # For help in any locale. Tables leave as UTF-8 bytes.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: _end(128 + number))
    code = _run()
    with suppress(OSError, AttributeError):
        sys.stdout.flush()
    _end(code)


def _run() -> int:
    import click

    from .commands import messages, relfit

    try:
        return relfit.main(prog_name="relfit", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        messages.error(error.format_message() + (f" See `{context.command_path} --help`." if context else ""))
        return error.exit_code
    except Exception as error:
        if os.environ.get("RELFIT_DEBUG"):
            raise
        messages.error(messages.explained(error))
        return error.exit_code if isinstance(error, RelfitError) else 1


def _end(code: int) -> NoReturn:
    """Ends at once: a thread may be waiting on a pipe or be in the engine, where nothing interrupts it."""
    for module, name in ("write.whole", "abandon_all"), ("commands.progress", "clear_all"):
        if tidy := getattr(sys.modules.get(f"relfit_cli.{module}"), name, None):
            with suppress(Exception):
                tidy()
    os._exit(code)


if __name__ == "__main__":
    main()
