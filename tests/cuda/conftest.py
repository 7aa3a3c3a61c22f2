"""These tests need a process of their own (ci/test-cuda), since the others expect to find no GPU."""

import sys

import machine
import pytest

sys.path.append(str(machine.ROOT / "tests/python"))


def pytest_configure(config):
    config.addinivalue_line("markers", "standin: needs the stand-in's counters or limits, and so is skipped on a GPU")
    config.addinivalue_line("markers", "two_devices: is skipped on a machine with one GPU")
    config.addinivalue_line("markers", "kernels: ci/test-cuda runs it without the allocator's cache, so overruns show")


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(pytest_report_header())


def pytest_report_header():
    if machine.IS_STANDIN:
        return "CUDA: the stand-in, which runs kernels on the CPU. This is not a result from a GPU."
    import oneflow as flow

    return f"CUDA: {flow.cuda.device_count()} x {flow.cuda.get_device_name()}"


def pytest_runtest_setup(item):
    if machine.IS_STANDIN:
        return
    import oneflow as flow

    if item.get_closest_marker("standin"):
        pytest.skip("needs the stand-in")
    if item.get_closest_marker("two_devices") and flow.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")


@pytest.fixture(autouse=True)
def no_violations():
    """Fails a test in which the stand-in saw a misuse, even one whose error the test caught."""
    if machine.IS_STANDIN:
        machine.driver.standin_reset_counters()
    yield
    if machine.IS_STANDIN and (violations := machine.take_violations()):
        pytest.fail("\n".join(violations), pytrace=False)


@pytest.fixture(autouse=True)
def seeded_and_without_tf32(monkeypatch):
    """The CPU, which is the oracle, has no TF32."""
    import oneflow as flow

    flow.manual_seed(0)
    monkeypatch.setattr(flow.backends.cudnn, "allow_tf32", False)
