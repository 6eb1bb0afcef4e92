"""Runs two steps of TRL's GRPOTrainer with each reward, on a tiny model with random weights.

This shows the wiring, and nothing about learning. Each of the model's tokens is a whole answer, so
that chance alone gives a mix of rewards. It needs `pip install trl`, and downloads nothing.
"""

import tempfile
from pathlib import Path
from typing import Any

import veriharness
from datasets import Dataset
from tokenizers import Tokenizer, models
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, set_seed
from trl import GRPOConfig, GRPOTrainer

EXAMPLES = Path(__file__).parents[1] / "examples"
STEPS = 2


def train(reward: Any, name: str, answers: list[str], row: dict[str, Any]) -> None:
    set_seed(1)
    vocabulary = {text: number for number, text in enumerate(["<end>", "Go.", *answers])}
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer(models.WordLevel(vocabulary, unk_token="Go.")),
        eos_token="<end>",
        pad_token="<end>",
        chat_template="{{ messages[0].content }}",
    )
    shape = {"n_layer": 1, "n_head": 1, "n_embd": 8, "bos_token_id": 0, "eos_token_id": 0}
    with tempfile.TemporaryDirectory() as folder:
        trainer = GRPOTrainer(
            model=GPT2LMHeadModel(GPT2Config(vocab_size=len(vocabulary), **shape)),
            processing_class=tokenizer,
            reward_funcs=reward,
            train_dataset=Dataset.from_list([row] * STEPS),
            args=GRPOConfig(
                output_dir=folder,
                max_steps=STEPS,
                num_generations=6,
                per_device_train_batch_size=6,
                max_completion_length=1,
                logging_steps=1,
                save_strategy="no",
                report_to=[],
                use_cpu=True,
                bf16=False,
            ),
        )
        trainer.train()
    key = f"rewards/{name}/mean"
    means = [it[key] for it in trainer.state.log_history if key in it]
    print(f"{key}: {means}")
    assert len(means) == STEPS and 0 < sum(means) < STEPS, means


def main() -> None:
    wrong = (EXAMPLES / "code/durations.py").read_text()
    right = wrong.replace("360", "3600")
    train(
        veriharness.CodeReward(["python3 -m unittest"], "durations.py", strict=True),
        "code_reward",
        [f"```python\n{it}```" for it in (wrong, right)],
        {"prompt": "Go.", "project": str(EXAMPLES / "code")},
    )
    page = (EXAMPLES / "pages/.reference/form/answer.html").read_text()
    # With messages for strings, and the async form.
    train(
        veriharness.PageReward(strict=True).acall,
        "acall",
        [f"```html\n{it}\n```" for it in (page, "<h1>Hello</h1>")],
        {
            "prompt": [{"role": "user", "content": "Go."}],
            "screenshot": str(EXAMPLES / "pages/form.png"),
        },
    )


if __name__ == "__main__":
    main()
