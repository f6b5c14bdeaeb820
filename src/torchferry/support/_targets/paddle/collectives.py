"""Several processes, on `paddle.distributed`. `_core/launchers.py` has the contract."""

import os
from typing import Any, Callable, Dict, List

import paddle
import paddle.distributed as dist

from .runtime import accelerator_count
from .tensors import clone

_FROM_LAUNCHER = {
    "RANK": "PADDLE_GLOBAL_RANK",
    "WORLD_SIZE": "PADDLE_GLOBAL_SIZE",
    "LOCAL_RANK": "PADDLE_LOCAL_RANK",
    "LOCAL_WORLD_SIZE": "PADDLE_LOCAL_SIZE",
}


def launcher_variables() -> Dict[str, str]:
    if not all(name in os.environ for name in _FROM_LAUNCHER.values()):
        return {}
    master = os.environ.get("PADDLE_MASTER") or os.environ["PADDLE_TRAINER_ENDPOINTS"]
    host, _, port = master.split(",")[0].rpartition(":")
    found = {ours: os.environ[theirs] for ours, theirs in _FROM_LAUNCHER.items()}
    return {**found, "MASTER_ADDR": host, "MASTER_PORT": port}


def connect(rank: int, size: int, host: str, port: int, seconds: int) -> None:
    os.environ.update(
        PADDLE_TRAINER_ID=str(rank),
        PADDLE_TRAINERS_NUM=str(size),
        PADDLE_MASTER=f"{host}:{port}",
        MASTER_ADDR=host,
        MASTER_PORT=str(port),
        FLAGS_stop_check_timeout=str(seconds),
    )
    # Paddle insists on these, and connects only to the master.
    endpoints = [f"{host}:{port + each}" for each in range(size)]
    os.environ.setdefault("PADDLE_TRAINER_ENDPOINTS", ",".join(endpoints))
    os.environ.setdefault("PADDLE_CURRENT_ENDPOINT", endpoints[rank])
    if accelerator_count():
        kind = paddle.get_device().partition(":")[0]
        local = os.environ.get("LOCAL_RANK", str(rank % accelerator_count()))
        os.environ.setdefault(f"FLAGS_selected_{kind}s", local)
    else:
        os.environ["PADDLE_DISTRI_BACKEND"] = "gloo"
        if host in ("127.0.0.1", "localhost"):
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    dist.init_parallel_env()


def new_group(ranks: List[int]) -> Any:
    return dist.new_group(ranks)


def all_gather(x: Any, handle: Any) -> Any:
    parts: List[Any] = []
    dist.all_gather(parts, clone(x), handle)
    return paddle.concat(parts)


def all_sum(x: Any, handle: Any) -> Any:
    total = clone(x)
    dist.all_reduce(total, group=handle)
    return total


def broadcast(x: Any, source: int, handle: Any) -> Any:
    result = clone(x)
    dist.broadcast(result, source, handle)
    return result


def send(x: Any, peer: int) -> None:
    dist.send(clone(x), peer)


def receive(like: Any, peer: int) -> Any:
    result = clone(like)
    dist.recv(result, peer)
    return result


def after_backward(callback: Callable[[], None]) -> None:
    paddle.base.core.eager._add_backward_final_hook(callback)
