"""Supervised warm-up, by TRL's SFT trainer, on the assistant's tokens only."""

import json
from typing import Any

from datasets import Dataset
from transformers import PrinterCallback
from trl import SFTTrainer
from trl.chat_template_utils import get_training_chat_template

from boatyard.llm.completion import Json
from boatyard.task.errors import BoatyardError
from boatyard.train.embedded.config import sft_config
from boatyard.train.job import Job
from boatyard.train.policy.chat import Chat


def warm_up(job: Job, model: Any, tokenizer: Any, chat: Chat, rows: list[Json]) -> None:
    """The conversations are rendered as the policy's server renders them."""
    try:
        get_training_chat_template(tokenizer, require_prefix_preservation=False)
        has_masks = True
    except ValueError:  # TRL cannot find the replies in this template, so each becomes a row.
        has_masks = False
    examples = []
    for row in rows:
        given = row["messages"], row.get("tools") or []
        messages, tools = chat.for_template(*given)
        replies = [i for i, m in enumerate(messages) if i and m["role"] == "assistant"]
        if len(chat.prompt(messages[: replies[0]], tools)) >= job.training.max_context:
            continue
        turns = [{"prompt": messages[:i], "completion": [messages[i]]} for i in replies]
        parts = [{"messages": messages}] if has_masks else turns
        examples += [{**part, "tools": json.dumps(tools or None)} for part in parts]
    if not examples:
        raise BoatyardError("No reply of the warm-up fits in the context.", "Raise --max-context.")
    trainer = SFTTrainer(
        model,
        sft_config(job, has_masks=has_masks),
        train_dataset=Dataset.from_list(examples, on_mixed_types="use_json"),
        processing_class=tokenizer,
    )
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    model.eval()
