"""`trellis check` finds the faults planted in a monitor and a metric."""

import pytest
from plugins.test_check import FAULTY, failed_checks


@pytest.mark.parametrize(
    ("call", "failed"),
    [
        ("faulty_monitor", set()),
        ("faulty_monitor(remembers)", {"records", "reset", "lanes", "checkpoints"}),
        ("faulty_monitor(counts)", {"records", "reset", "lanes", "checkpoints"}),
        ("faulty_monitor(nan)", {"values"}),
        ("faulty_metric", set()),
        ("faulty_metric(upside_down)", {"direction"}),
        ("faulty_metric(ties)", {"row order"}),
        ("faulty_metric(class_one)", {"positive class"}),
        ("faulty_metric(divides)", {"one target"}),
    ],
)
def test_a_slip_is_found(trellis, call, failed):
    output = trellis("check", call, *FAULTY, status=int(bool(failed))).stdout
    assert failed_checks(output) == failed


def test_a_monitor_that_changes_the_run_is_found(trellis):
    output = trellis("check", "faulty_monitor(rounding)", *FAULTY, status=1).stdout
    assert "neutrality" in failed_checks(output)


def test_a_monitor_must_declare_what_it_needs(trellis):
    output = trellis("check", "faulty_monitor(undeclared)", *FAULTY, status=1).stdout
    assert "must set `needs_update` in its `plan`" in output
