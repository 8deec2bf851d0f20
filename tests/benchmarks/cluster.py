"""What --scheduler costs. The command's own share of the work limits what any number of workers can gain."""

import tempfile
import time
from pathlib import Path

from distributed import Client, LocalCluster

from relfit_cli.simulate.tacs import write_tacs

from .measure import RELFIT, command, show

CURVES = 1_000_000


def main():
    local_only = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None, **local_only) as cluster,
        Client(cluster) as client,
    ):
        folder, on_cluster = Path(name), ("--scheduler", cluster.scheduler_address)
        write_tacs(folder / "warm.parquet", 100, 20_000, 0)
        write_tacs(folder / "curves.parquet", CURVES, 20_000, 0)

        def fit(data, *options):
            usual = "--loss", "poisson", "--quiet", "-o", folder / "out.parquet"
            return command(*RELFIT, "fit", folder / data, *usual, *options)

        def cluster_seconds():
            """Of the workers, and of the scheduler, which runs in this process."""
            return sum(client.run(time.process_time).values()) + time.process_time()

        fit("warm.parquet")
        fit("warm.parquet", *on_cluster)
        local, before = fit("curves.parquet"), cluster_seconds()
        sent = fit("curves.parquet", *on_cluster)
        elsewhere = cluster_seconds() - before
        detail = (
            f"local {local.cpu_seconds:.1f} s, command {sent.cpu_seconds:.1f} s, cluster {elsewhere:.1f} s"
        )
        show(
            "2tcm, 1,000,000 curves: all CPU time, against local",
            (sent.cpu_seconds + elsewhere) / local.cpu_seconds,
            detail=detail,
        )
        show("the command's own CPU time, against local", sent.cpu_seconds / local.cpu_seconds)
        show("the command's peak memory, against local", sent.megabytes / local.megabytes)
