"""The model with its LoRA adapter, and that adapter on disk."""

import os
import shutil
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model, load_peft_weights, set_peft_model_state_dict
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, set_seed

from boatyard.task.errors import BoatyardError
from boatyard.train.settings import TrainSettings

_HINT = "Give a chat model's Hugging Face name, or its folder."


def load_tokenizer(name: str) -> Any:
    """It also finds a wrong name or too many GPUs, before any weights are fetched."""
    if torch.cuda.device_count() > 1 or int(os.environ.get("WORLD_SIZE", "1")) > 1:
        raise BoatyardError(
            "--backend trl runs in one process, on one GPU.",
            "Choose one with CUDA_VISIBLE_DEVICES=0, or use --backend skyrl.",
        )
    try:
        AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise _unloadable(name, error) from None
    if not tokenizer.chat_template:
        raise BoatyardError(f"{name} has no chat template.", _HINT)
    return tokenizer


def load_model(name: str, training: TrainSettings) -> Any:
    device, precision = "cuda" if torch.cuda.is_available() else "cpu", training.precision
    if precision == "auto":
        is_fast = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        precision = "bfloat16" if is_fast else "float32"
    try:
        base = AutoModelForCausalLM.from_pretrained(
            name, dtype=getattr(torch, precision), trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise _unloadable(name, error) from None
    # cuDNN keeps a graph for each shape of attention, and here no two passes have the same.
    torch.backends.cuda.enable_cudnn_sdp(False)
    set_seed(training.seed)
    rank = training.lora_rank
    lora = LoraConfig(r=rank, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM")
    return get_peft_model(base, lora).to(device).eval()


def save_adapter(model: Any, folder: Path) -> None:
    """The folder appears only when it is whole."""
    pending = folder.with_name(f".{folder.name}.pending")
    shutil.rmtree(pending, ignore_errors=True)
    model.save_pretrained(pending, selected_adapters=["default"], save_embedding_layers=False)
    for weights in pending.glob("*.safetensors"):  # They are written for their owner alone.
        shutil.copymode(pending / "adapter_config.json", weights)
    shutil.rmtree(folder, ignore_errors=True)
    pending.rename(folder)


def load_adapter(model: Any, folder: Path) -> None:
    set_peft_model_state_dict(model, load_peft_weights(str(folder), device=model.device.type))


def _unloadable(name: str, error: Exception) -> BoatyardError:
    return BoatyardError(f"{name} cannot be loaded: {' '.join(str(error).split())[:300]}", _HINT)
