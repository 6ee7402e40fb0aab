"""`seconds` is CPU time: it is compared with the kernel's count, and never with a clock."""

import os
import resource

import pytest
from grids import ini


def cpu_of_children():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


@pytest.fixture
def _one_core():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    yield
    os.sched_setaffinity(0, allowed)


def share_of_cpu_time(trellis, seeds, hidden, epochs, threads):
    grid = ini(
        experiment={"seeds": seeds},
        dataset={"type": "spirals"},
        model={"type": "mlp", "hidden": hidden},
        optimizer={"type": "adam"},
        train={"epochs": epochs},
    )
    before = cpu_of_children()
    results = trellis.run(grid, f"--threads={threads}")
    return results["metrics/seconds"].sum() / (cpu_of_children() - before)


@pytest.mark.usefixtures("_one_core")
def test_waiting_for_a_core_does_not_count(trellis):
    assert 0.5 < share_of_cpu_time(trellis, "1..64", "16", 1000, threads=8) <= 1


def test_work_shared_with_other_threads_counts(trellis):
    assert 0.5 < share_of_cpu_time(trellis, "1", "512x512", 100, threads=4) <= 1
