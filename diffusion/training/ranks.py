"""Work shared between the processes that `torchrun` starts. One process is the plain case."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def world_size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


@contextmanager
def joined_ranks(device: torch.device) -> Iterator[None]:
    dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        yield
    finally:
        dist.destroy_process_group()


def sum_over_ranks(tensor: Tensor) -> Tensor:
    if world_size() > 1:
        dist.all_reduce(tensor)
    return tensor


def copy_from_first_rank(tensors: Iterable[Tensor]) -> None:
    if world_size() > 1:
        for tensor in tensors:
            shared = tensor.detach().contiguous()
            dist.broadcast(shared, src=0)
            tensor.detach().copy_(shared)


@contextmanager
def file_of_first_rank(path: Path) -> Iterator[Path]:
    """The file, or a copy of it, since other machines need not see it."""
    if world_size() == 1:
        yield path
        return
    content = torch.from_numpy(np.fromfile(path, np.uint8)) if rank() == 0 else torch.empty(0)
    size = torch.tensor(len(content))
    copy_from_first_rank([size])
    content = content.byte().resize_(int(size))
    copy_from_first_rank([content])
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        content.numpy().tofile(copy)
        yield copy
