"""Two ranks, with gloo and a simulator each, train to the same loss with and without `enable()`."""

import sys

import pytest
from processes import run_python

import tilegemm

torch = pytest.importorskip("torch")


def run_rank(rank, folder):
    store = f"file://{folder}/store"
    torch.distributed.init_process_group("gloo", store, rank=rank, world_size=2)
    mesh = torch.distributed.device_mesh.init_device_mesh("cpu", (2,))
    plan = {"0": parallel.ColwiseParallel(), "2": parallel.RowwiseParallel()}
    ways = {
        "DDP": torch.nn.parallel.DistributedDataParallel,
        "FSDP2": lambda model: [fully_shard(x, mesh=mesh) for x in (*model[::2], model)][-1],
        "tensor parallelism": lambda model: parallel.parallelize_module(model, mesh, plan),
    }

    def train(way):
        nn = torch.nn
        torch.manual_seed(0)
        model = ways[way](nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.Linear(16, 8)))
        optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.5), []
        x = torch.randn(2, 8, 8)[0 if way == "tensor parallelism" else rank]
        for _ in range(4):
            optimizer.zero_grad()
            losses.append((model(x) - x).square().mean())
            losses[-1].backward()
            optimizer.step()
        return [loss.item() for loss in losses]

    for way in ways:
        expected = train(way)
        with tilegemm.torch.enable(), tilegemm.Simulator(sms=2) as simulator:
            actual = train(way)
        print(rank, way, expected, actual)
        assert actual == pytest.approx(expected, rel=1e-5) and actual[-1] < 0.9 * actual[0]
        assert simulator.stats["kernel_launches"] >= 4 * 5
    torch.distributed.destroy_process_group()


def test_ranks_train_to_the_same_loss(tmp_path):
    run_python(__file__, tmp_path, GLOO_SOCKET_IFNAME="lo", CUDA_VISIBLE_DEVICES="")


if __name__ == "__main__":
    from torch.distributed.fsdp import fully_shard
    from torch.distributed.tensor import parallel

    # Forked ranks need not import everything again.
    torch.multiprocessing.start_processes(run_rank, (sys.argv[1],), nprocs=2, start_method="fork")
