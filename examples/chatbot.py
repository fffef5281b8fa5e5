"""A chatbot that remembers across restarts. Tell it something, quit with Ctrl-D, start it again and ask.

    python examples/chatbot.py

memreattn only recalls here; `reply` is your own model. Settings come from MEMREATTN_* variables.
"""

import os
from contextlib import suppress

from transformers import logging, pipeline

from memreattn import Memory

INSTRUCTION = "You are a friendly assistant. Reply briefly. You remember this from earlier conversations:"

logging.set_verbosity_error()
logging.disable_progress_bar()
generate = pipeline(
    "text-generation", os.environ.get("MEMREATTN_ANSWERER", "HuggingFaceTB/SmolLM2-360M-Instruct"), dtype="float32"
)


def reply(memories: str, messages: list[dict[str, str]]) -> str:
    """Any chat model or API will do in place of this one."""
    system = {"role": "system", "content": f"{INSTRUCTION}\n\n{memories or 'Nothing yet.'}"}
    # The space keeps a typed <|im_end|> from being read as the model's own end of a turn.
    prompt = [turn | {"content": turn["content"].replace("<|", "< |")} for turn in [system, *messages]]
    written = generate(prompt, max_new_tokens=80, do_sample=False, return_full_text=False)
    return written[0]["generated_text"]


with Memory(os.environ.get("MEMREATTN_STORE", "chatbot.db")) as memory, suppress(EOFError, KeyboardInterrupt):
    recent: list[dict[str, str]] = []
    while True:
        if not (text := input("you: ").strip()):
            continue
        said = {"role": "user", "content": text}

        context = memory.context(text, history=recent)
        answered = {"role": "assistant", "content": reply(context.text, [*recent, said])}
        memory.add([said, answered])

        print("bot:", answered["content"])
        recent = [*recent, said, answered][-6:]
