"""One optimiser step, on a CPU or a GPU, in one process or several."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn

from ..config import TrainConfig
from ..devices import can_compile, cpu_has_bf16, seed_generators
from ..errors import TrainerError
from ..kernels import quick_layers
from ..models.behaviour import works_in_bfloat16
from ..tasks import TASKS
from .averaging import Average
from .muon import Muon, inner_matrices

log = logging.getLogger(__package__)


class _Objective(nn.Module):
    """The loss as a module's `forward`, which is what DistributedDataParallel and `torch.compile` wrap."""

    def __init__(self, model: Any, loss: Callable[..., Tensor], bf16: bool) -> None:
        super().__init__()
        self.model, self.loss, self.bf16 = model, loss, bf16

    def forward(self, batch: Any) -> Tensor:
        device = self.model.device.type
        with torch.autocast(device, torch.bfloat16, enabled=self.bf16, cache_enabled=False):
            return self.loss(self.model, batch)


def learning_rate(config: TrainConfig, step: int, last_step: int | None) -> float:
    """The rate of update `step`, counted from 0. A scheduler object would step once per process."""
    factor = min(1.0, (step + 1) / config.warmup_steps) if config.warmup_steps else 1.0
    if last_step and config.decay_fraction:
        factor = min(factor, (last_step - step) / (config.decay_fraction * last_step))
    return config.learning_rate * factor


def _precision(config: TrainConfig, device: torch.device) -> str:
    """Of the matrix products. Weights and sums are always in float32."""
    if device.type == "cpu":
        if config.cpu_bf16 and not cpu_has_bf16():
            raise TrainerError(
                "cpu_bf16 needs a processor with the instructions AVX512-BF16 or AMX, and this one has "
                "neither. Without them it is slower on x86, and on ARM it is untested. Leave cpu_bf16 out."
            )
        return "bfloat16" if config.cpu_bf16 else "float32"
    if device.type == "mps":
        return "float32"
    if config.recurrent:  # cuDNN rounds by itself, from the Ampere generation on
        rounds = torch.backends.cudnn.rnn.fp32_precision == "tf32"  # type: ignore[attr-defined]
        return "tf32" if rounds and torch.cuda.get_device_capability(device) >= (8, 0) else "float32"
    return "bfloat16" if config.gpu_bf16 and torch.cuda.is_bf16_supported(False) else "float32"


def _gains_by_compiling(config: TrainConfig, device: torch.device) -> bool:
    """cuDNN's LSTM is a fused kernel already, and others' models would be compiled anew for every width."""
    return device.type == "cuda" and config.gpu_compile and config.own and not config.recurrent


class Updater:
    def __init__(self, model: Any, data: Any, config: TrainConfig, accelerator: Accelerator) -> None:
        self.model, self.data, self.config, self.accelerator = model, data, config, accelerator
        self.task = TASKS[config.objective]
        device = accelerator.device
        precision = _precision(config, device)
        model.to(device)
        masked = config.objective == "masked"
        if precision == "bfloat16" and not config.own and not works_in_bfloat16(model, masked):
            log.warning("Note: %s does not work in bfloat16, so it is trained in float32.", config.model)
            precision = "float32"
        objective = _Objective(model, self.task.summed_loss, precision == "bfloat16")
        self.compiled = _gains_by_compiling(config, device) and can_compile(device)
        place = f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type
        self.method = {"device": place, "precision": precision, "compiled": self.compiled}
        if self.compiled:
            torch.compiler.reset()  # a worker's earlier runs would use up the limit on compiled shapes
            torch._dynamo.config.recompile_limit = 32
            objective.compile(mode="reduce-overhead", dynamic=False)
        # Once glibc has freed a block of this size, it keeps smaller ones from step to step.
        torch.empty(31 << 20, dtype=torch.uint8)
        self.objective = accelerator.prepare_model(objective)
        self.parameters = list(model.parameters())
        matrices = inner_matrices(model) if config.muon else []
        self.muon = Muon(matrices, config.weight_decay)
        others = [each for each in self.parameters if not any(each is matrix for matrix in matrices)]
        # With no weight decay this is plain Adam.
        betas = (0.9, 0.99 if config.muon else 0.999)
        self.optimizer = torch.optim.AdamW(others, betas=betas, weight_decay=config.weight_decay, fused=True)
        self.average = Average(self.parameters if config.averaging else [])
        self.mean_units = self.task.units(data, np.arange(len(data))) / len(data)

    @property
    def running(self) -> list[Tensor]:
        """What a resume needs besides the weights and AdamW's state."""
        return [*self.muon.momenta, *self.average.means]

    def __call__(self, rows: np.ndarray, step: int, rate: float) -> Tensor:
        """Learn from `rows`, and return this process's part of their summed loss, still on the device."""
        config, rank, processes = self.config, self.accelerator.process_index, self.accelerator.num_processes
        # Dropout depends on the step and not on what ran before, so a resume needs no generator state.
        seed = int(np.random.SeedSequence([config.seed, step, rank, 1]).generate_state(1, np.uint64)[0])
        seed_generators(self.model.device, seed)
        if self.compiled:
            torch.compiler.cudagraph_mark_step_begin()

        # A process with no rows of a short last batch still has to join in the exchange of gradients.
        mine = rows[rank::processes]
        batch = self.task.prepare(self.model, self.data, mine if len(mine) else rows[:1], config)
        with quick_layers():
            loss = self.objective(batch) * min(1, len(mine))
        # Dividing a batch of short sentences by its own few tokens would give them too much weight.
        units = (
            self.task.units(self.data, rows) if config.batching == "random" else self.mean_units * len(rows)
        )
        self.accelerator.backward(loss * (processes / units))  # the processes' gradients are averaged
        if config.clip_value:
            nn.utils.clip_grad_value_(self.parameters, config.clip_value)
        if config.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters, config.clip_norm)
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        self.muon.step(rate)
        self.average.add(step)
        for parameter in self.parameters:
            parameter.grad = None
        return loss.detach()
