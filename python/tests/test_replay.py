"""python/Replay.cpp, without a GPU. Tensors on the CPU pose as a GPU's, and a simulator runs what
is launched. test/Integration does the same on a GPU."""

import threading
from ctypes import CFUNCTYPE, POINTER, c_int32, c_int64, c_size_t, c_void_p
from types import SimpleNamespace

import pytest

import tilegemm
from tilegemm import _library, _matmul, _mirror, _plans, _request

torch = pytest.importorskip("torch")

from tilegemm.torch import _aten, _backend, _background, _replay, enable, report  # noqa: E402

if not _replay.IS_AVAILABLE:
    pytest.skip("it needs PyTorch 2.10 or later for CUDA", allow_module_level=True)

A = (torch.arange(16 * 256) % 5 - 2).view(16, 256).half()
B = (torch.arange(256 * 32) % 3 - 1).view(256, 32).half()
PRODUCT = A @ B
SMALL = "tile=64x32x16"


@pytest.fixture
def gpu(monkeypatch):
    """`streams` has that of each launch, and `plans` each call that Python has made."""
    gpu = SimpleNamespace(streams=[], plans=[], stream=0, status=0, is_capturing=False)
    device = tilegemm.Simulator()._device
    make_call = _request.Request.make_call

    @CFUNCTYPE(
        c_int32, c_void_p, c_void_p, POINTER(c_int64), c_size_t, c_void_p, c_size_t, c_void_p
    )
    def invoke(program, _device, words, count, workspace, size, stream):
        words = words[:count]

        def get_layout(call, words):
            return [word for index, word in enumerate(words) if index not in call.slots]

        call = next(
            call
            for call in gpu.plans
            if call.program.handle == program
            and get_layout(call, call.words) == get_layout(call, words)
        )
        if size == call.workspace_bytes and bool(workspace) == bool(size) and not gpu.status:
            _mirror.run_mirrored(call, [words[slot] for slot in call.slots])
            gpu.streams.append(stream)
        return gpu.status

    @CFUNCTYPE(c_int32, c_int32, POINTER(c_void_p))
    def get_stream(_ordinal, stream):
        stream[0] = gpu.stream
        return 0

    def plan(request, config):
        gpu.plans.append(make_call(request, config))
        return gpu.plans[-1]

    monkeypatch.setattr(_request.Request, "make_call", plan)
    monkeypatch.setattr(_matmul, "_plans", _plans.Plans())
    for module in ("_ops", "_routes"):
        name = f"tilegemm.torch.{module}.get_gpu_backend"
        monkeypatch.setattr(name, lambda _: _backend.SimulatedBackend(device))
    monkeypatch.setattr(_aten, "_GPU", "CPU")
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: gpu.is_capturing)
    _replay.start("cpu", invoke, get_stream)
    yield gpu
    _background.wait()
    _replay.start("cuda", _library.library().tgInvoke, _replay._get_stream)


@pytest.fixture
def waiting(gpu):
    """Under `enable()`, with each call waiting for its kernel."""
    gpu.is_capturing = True
    with enable():
        yield


def test_repeated_call_takes_new_addresses_numbers_and_streams(gpu):
    for gpu.stream, scale in ((0x10, 0.5), (0x20, 3)):
        a, out = A * scale, torch.empty(16, 32)
        tilegemm.matmul(a, B, scale_b=scale, bias=B[0], out=out, config=SMALL)
        assert torch.equal(out, PRODUCT.float() * scale**2 + B[0]) and out._version == 1
    assert gpu.streams == [0x10, 0x20] and len(gpu.plans) == 1


def test_call_gets_a_result_and_a_workspace(gpu):
    result = tilegemm.linear(A, B.T, config=f"{SMALL} split=2 reduce=kernel")
    assert torch.equal(result, PRODUCT) and gpu.plans[0].workspace_bytes and gpu.streams


@pytest.mark.parametrize(
    "change",
    [
        {"a": A[:8]},
        {"a": A.T.contiguous().T},
        {"a": torch.ones(16 * 256 + 1).half()[1:].view(16, 256)},
        {"a": A.bfloat16(), "b": B.bfloat16()},
        {"scale_a": None, "scale_b": 2},
        {"scale_a": torch.ones(())},
        {"activation": "relu"},
        {"out_dtype": torch.float32},
    ],
    ids=lambda change: "-".join(change),
)
def test_other_call_has_a_plan_of_its_own(gpu, change):
    arguments = {"a": A, "b": B, "scale_a": 2, "config": SMALL}
    for each in (arguments, arguments | change) * 2:
        tilegemm.matmul(**each)
    assert (len(gpu.plans), len(gpu.streams)) == (2, 4)


def test_new_tuning_file_is_heeded(gpu):
    for _ in range(2):
        tilegemm.matmul(A, B, config=SMALL)
        tilegemm.use_tuning(None)
    assert len(gpu.plans) == 2


def test_what_cannot_be_launched_goes_to_python(gpu):
    a, freed = A[:, :32].clone(), A.repeat(2, 1)[16:]
    with tilegemm.Simulator():
        tilegemm.matmul(a, B[:32], out=a.clone(), config=SMALL)
        tilegemm.matmul(freed, B, config=SMALL)
        assert torch.equal(tilegemm.matmul(a, B[:32], out=a, config=SMALL), A[:, :32] @ B[:32])
        freed.untyped_storage().resize_(2 * A.nbytes - 1)
        with pytest.raises(ValueError, match="a has no memory"):
            tilegemm.matmul(freed, B, config=SMALL)
    assert len(gpu.streams) == 2


def test_each_of_pytorchs_products_is_planned_once(gpu, waiting):
    bias, out = B[0], torch.empty_like(PRODUCT)
    assert torch.equal(torch.addmm(bias, A, B), PRODUCT + bias)
    for beta in (2, 3):
        for options, batched in (({}, {}), ({"out": out}, {"out": out[None]})):
            assert torch.equal(torch.mm(A, B, **options), PRODUCT)
            assert torch.equal(torch.bmm(A[None], B[None], **batched)[0], PRODUCT)
            result = torch.addmm(bias, A, B, alpha=-beta, beta=beta, **options)
            assert torch.equal(result, beta * (bias - PRODUCT))
            assert torch.equal(torch.baddbmm(bias, A[None], B[None], beta=0, **batched)[0], PRODUCT)
    assert (len(gpu.plans), len(gpu.streams)) == (9, 17)
    assert report().startswith("17 of 17 products ran in tilegemm")


def test_pytorch_serves_a_call_until_its_kernel_is_ready(gpu):
    release = threading.Event()
    with enable():
        for _ in range(_background._NUM_THREADS):
            started = threading.Event()
            _background.submit(lambda started=started: (started.set(), release.wait()))
            started.wait()
        results = [A @ B, A @ B]
        release.set()
        _background.wait()
        results.append(A @ B)
    assert all(torch.equal(result, PRODUCT) for result in results)
    assert len(gpu.plans) == len(gpu.streams) == 1
    assert "2      mm  float16  16x32x256  PyTorch: our kernel was not ready yet" in report()


def test_pytorch_serves_a_call_that_we_fail(gpu, waiting, monkeypatch):
    gpu.status = 1
    assert torch.equal(A @ B, PRODUCT)
    monkeypatch.setenv("TILEGEMM_CACHE_MIB", "many")
    monkeypatch.setattr("tilegemm._program._programs", {})
    assert torch.equal(torch.mm(A, B, out=torch.empty_like(PRODUCT)), PRODUCT)
    assert "could not be launched" in report() and "we have no kernel: " in report()


def test_pytorchs_errors_pass_through(waiting):
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        A @ A
    with pytest.raises(RuntimeError, match="Named tensors"):
        torch.mm(A.refine_names("row", "column"), B)
    assert (A.long() @ B.long() == PRODUCT).all()


def test_tf32_is_part_of_the_key(gpu, waiting):
    x, eye = torch.full((16, 16), 1 + 3 * 2**-12), torch.eye(16)
    for precision, expected in (("tf32", 1 + 2**-10), ("none", 1 + 3 * 2**-12)):
        torch.backends.cuda.matmul.fp32_precision = precision
        assert (x @ eye == expected).all()


def test_kernel_of_another_library_stays_beneath_ours(gpu):
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("mm", lambda a, b: a.new_zeros(1), "CPU")
        gpu.is_capturing = True
        with enable():
            assert torch.equal(A @ B, PRODUCT) and (A.double() @ B.double()).shape == (1,)


def test_calls_keep_no_tensor(gpu, waiting):
    a, out = A.clone(), torch.empty_like(PRODUCT)
    for gpu.status in (0, 1):
        results = [a @ B, torch.addmm(B[0], a, B)]
        torch.mm(a, B, out=out)
        assert [x._use_count() for x in (a, out, *results)] == [1] * 4
    with pytest.raises(RuntimeError):
        a @ a
    assert a._use_count() == 1
