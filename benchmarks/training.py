"""A few PyTorch training steps, in a process of their own, on one allocator. Prints JSON."""

import json
import random
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

STEPS = 24
Workload = tuple[nn.Module, Callable[[], torch.Tensor]]


def transformer() -> Workload:
    """Each batch has another length, which is what fragments a cache."""
    layer = nn.TransformerEncoderLayer(512, 8, 2048, dropout=0.0, batch_first=True)
    model = nn.Sequential(
        nn.Embedding(16000, 512), nn.TransformerEncoder(layer, 6), nn.Linear(512, 16000)
    )
    return model, lambda: torch.randint(16000, (32, random.randrange(64, 512)))


def convolutions() -> Workload:
    layers: list[nn.Module] = []
    for before, after in ((3, 64), (64, 128), (128, 256), (256, 512)):
        for width, stride in ((before, 2), (after, 1), (after, 1)):
            layers += [nn.Conv2d(width, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU()]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))
    return model, lambda: torch.randn(64, 3, 224, 224)


def train(workload: Callable[[], Workload], device: str) -> dict[str, float]:
    random.seed(0)
    torch.manual_seed(0)
    with torch.device(device):
        model, batch = workload()
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
        for step in range(STEPS):
            if step == STEPS // 2:
                torch.cuda.synchronize()
                start = time.perf_counter()
            optimizer.zero_grad()
            loss = model(batch()).logsumexp(-1).mean()
            loss.backward()
            optimizer.step()
    return {"loss": loss.item(), "step": (time.perf_counter() - start) / (STEPS - STEPS // 2)}


def on_pytorch(workload: Callable[[], Workload], record: bool) -> dict[str, Any]:
    if record:
        torch.cuda.memory._record_memory_history(context=None, max_entries=10**7)
    result: dict[str, Any] = train(workload, "cuda")
    result["live"] = torch.cuda.memory_stats()["requested_bytes.all.peak"]
    result["reserved"] = torch.cuda.max_memory_reserved()
    if record:
        result["trace"] = [
            (event["action"] == "alloc", event["addr"], event["size"])
            for event in torch.cuda.memory._snapshot()["device_traces"][0]
            if event["action"] in ("alloc", "free_completed")
        ]
    return result


def on_headrace(workload: Callable[[], Workload]) -> dict[str, Any]:
    import headrace as hr

    hr.integrations.torch.use_allocator()
    result = train(workload, "cuda")
    device = hr.Device("cuda")
    result["live"] = device.memory_stats().peak_bytes
    result["reserved"] = device.memory_resource.peak_pool_size()
    return result


if __name__ == "__main__":
    name, allocator = sys.argv[1:]
    chosen = {"transformer": transformer, "convolutions": convolutions}[name]
    ours = allocator == "headrace"
    print(json.dumps(on_headrace(chosen) if ours else on_pytorch(chosen, allocator == "record")))
