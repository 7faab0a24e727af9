"""A test that takes `machine` runs in the simulator, and on the GPU if there is one."""

import faulthandler
import os

import pytest

# Tests run side by side, so NumPy's own threads would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
pytest.register_assert_rewrite("exact", "harness")

from machines import Gpu, Simulated  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--sweep-seed", type=int, default=0, help="draw other cases for the sweep")
    parser.addoption(
        "--gpu-timeout", type=float, default=60, help="seconds after which a GPU test has hung"
    )
    parser.addoption(
        "--thorough", action="store_true", help="all of PyTorch's samples, and pretrained models"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "sim: runs in the simulator")
    config.addinivalue_line("markers", "gpu: runs on the GPU")
    config.addinivalue_line("markers", "sanitizer: a small sample for compute-sanitizer")


def pytest_itemcollected(item):
    fixtures = getattr(item, "fixturenames", ())
    for name in ("sim", "gpu"):
        if name in fixtures:
            item.add_marker(name)


@pytest.fixture
def thorough(request):
    return request.config.getoption("thorough", False)


@pytest.fixture
def sweep_seed(request):
    return request.config.getoption("sweep_seed", 0)


@pytest.fixture
def sim():
    return Simulated()


@pytest.fixture
def gpu(request):
    torch = pytest.importorskip("torch", reason="the GPU tests need PyTorch")
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    gpu = Gpu(torch, request.config.getoption("gpu_timeout", 60))
    gpu.restart_watchdog()
    yield gpu
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        # After a fault every later test would fail too, but xdist replaces a worker that exits.
        if hasattr(request.config, "workerinput"):
            os._exit(1)
        raise
    finally:
        faulthandler.cancel_dump_traceback_later()


@pytest.fixture(
    params=[pytest.param("sim", marks=pytest.mark.sim), pytest.param("gpu", marks=pytest.mark.gpu)]
)
def machine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def device(machine):
    """Where PyTorch's tensors must be to run on the machine."""
    pytest.importorskip("torch").manual_seed(0)
    if isinstance(machine, Gpu):
        yield "cuda"
    else:
        with machine.simulator:
            yield "cpu"
