"""Answers from vLLM's engine in this process."""

import atexit
import os
import random
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import count
from weakref import WeakValueDictionary

import numpy as np
import torch

from memreattn.answer.backend import CUT_OFF, check_fits
from memreattn.errors import AnswererError
from memreattn.models import find_model, load_tokenizer, once, pick_hardware
from memreattn.models.tokenizer import Turn
from memreattn.settings import Settings

# vLLM takes these from the environment alone. A variable that is already set wins.
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",  # Its workers would otherwise listen on the network.
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # A spawned engine would run the caller's script again.
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    "VLLM_LOGGING_LEVEL": "ERROR",
}


class VllmBackend:
    """Decodes greedily. Counting needs only the tokenizer, so the engine waits for the first answer."""

    def __init__(self, settings: Settings) -> None:
        if not find_spec("vllm"):
            raise AnswererError('Answering with vLLM needs the vllm extra: pip install ".[vllm]"')
        self._settings, self._name = settings, settings.answerer

    def count(self, text: str) -> int:
        return load_tokenizer(self._name).count(text)

    def generate(self, turns: Sequence[Turn], max_tokens: int) -> Iterator[str]:
        settings = self._settings
        engine = _start(self._name, pick_hardware(settings).dtype, settings.answerer_gpus, settings.answerer_gpu_share)
        # As ids: vLLM's own tokenizing would make a control token of a typed `<|im_start|>`.
        return engine.submit(load_tokenizer(self._name).chat(turns), max_tokens)


class _Engine:
    """Whoever waits for a piece steps the engine, which advances every open reply. Safe to share between threads."""

    def __init__(self, name: str, dtype: torch.dtype, gpus: int, gpu_share: float) -> None:
        folder = find_model(name, weights=True)
        os.environ.update(_ENVIRONMENT | os.environ)
        remedy = "Check answerer, answerer_gpus and answerer_gpu_share"
        with _failing_as(f"cannot start {name!r}", remedy), _keeping_random_state():
            from vllm import LLM

            self._engine = LLM(
                str(folder),
                dtype=dtype,
                tensor_parallel_size=gpus,
                gpu_memory_utilization=gpu_share,
                max_model_len=-1,  # The model's context, or as much of it as fits that share.
                enable_prefix_caching=False,  # It would keep prompts' KV state beyond the reach of `forget`.
                use_tqdm_on_load=False,
            ).llm_engine
        atexit.register(self._engine.engine_core.shutdown)  # Before its workers are ended, which it takes for a crash.
        self._name, self._ids, self._lock = name, count(), threading.Lock()
        self._unread: WeakValueDictionary[str, deque[str | None]] = WeakValueDictionary()

    def submit(self, prompt: list[int], max_tokens: int) -> Iterator[str]:
        from vllm.sampling_params import RequestOutputKind, SamplingParams

        check_fits(self._name, len(prompt), max_tokens, self._engine.model_config.max_model_len)
        greedily = SamplingParams(temperature=0, max_tokens=max_tokens, output_kind=RequestOutputKind.DELTA)
        with self._in_turn():
            request = str(next(self._ids))
            pieces = self._unread[request] = deque()
            [rendered] = self._engine.renderer.render_cmpl([{"prompt_token_ids": prompt}])
            self._engine.add_request(request, rendered, greedily)
        return iter(lambda: self._next_of(pieces), None)

    def _next_of(self, pieces: deque[str | None]) -> str | None:
        """None ends a reply."""
        while not pieces:
            with self._in_turn():
                if not pieces:
                    self._step()
        return pieces.popleft()

    def _step(self) -> None:
        if not self._engine.has_unfinished_requests():  # An interrupt in an earlier step lost a reply's end.
            raise RuntimeError("the reply was lost")
        for output in self._engine.step():
            if (pieces := self._unread.get(output.request_id)) is None:  # Its reader has gone.
                self._engine.abort_request([output.request_id])
                continue
            [written] = output.outputs
            pieces.extend(filter(None, [written.text, CUT_OFF * (written.finish_reason == "length")]))
            if output.finished:
                pieces.append(None)

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        with self._lock, _failing_as(f"failed to answer with {self._name!r}", "See its log"):
            yield


@once
def _start(name: str, dtype: torch.dtype, gpus: int, gpu_share: float) -> _Engine:
    return _Engine(name, dtype, gpus, gpu_share)


@contextmanager
def _keeping_random_state() -> Iterator[None]:
    """vLLM seeds the process's generators with 0, so the caller would draw the same numbers in every run."""
    pythons, numpys = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)


@contextmanager
def _failing_as(what: str, remedy: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise AnswererError(f"vLLM {what}: {cause}. {remedy}.") from error
