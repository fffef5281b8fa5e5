"""Loading models: once in a process, quietly, and with no network when they are on disk."""

import functools
import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from huggingface_hub import constants, snapshot_download
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel
from transformers.utils import logging

from memreattn.errors import MemreattnError, ModelError
from memreattn.models.hardware import Hardware
from memreattn.models.packed import Int8Linear, PackedLinear, replace_linear_layers

P = ParamSpec("P")
T = TypeVar("T")

_DESCRIPTION_FILES = ["*config*.json", "tokenizer.json", "special_tokens_map.json", "modules.json", "*.jinja"]
_WEIGHT_FILES = ["model*.safetensors", "model.safetensors.index.json"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "original/*"]

# transformers changes process-wide state while it loads, so loads take turns.
_loading = threading.RLock()


def once(load: Callable[P, T]) -> Callable[P, T]:
    """Remember what `load` returns for each set of arguments, however many threads ask at once."""
    remembered = functools.cache(load)

    @functools.wraps(load)
    def in_turn(*args: P.args, **kwargs: P.kwargs) -> T:
        with _loading:
            return remembered(*args, **kwargs)  # type: ignore[arg-type]

    return in_turn


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keep transformers' reports from users, and say what to do about whatever goes wrong."""
    with _loading:
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            yield
        except MemreattnError:
            raise
        except Exception as error:
            raise _cannot_load(name, error) from error
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()


def find_model(name: str, *, weights: bool = False) -> Path:
    """The folder with a model's configuration and tokenizer, and its `weights` if asked. Downloads what is missing."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    wanted: dict[str, Any] = {
        "allow_patterns": _DESCRIPTION_FILES + _WEIGHT_FILES * weights,
        "ignore_patterns": _OTHER_RUNTIMES,
    }
    with suppress(OSError, ValueError):
        if _is_complete(folder := Path(snapshot_download(name, local_files_only=True, **wanted)), weights):
            return folder
    try:
        return Path(snapshot_download(name, **wanted))
    except Exception as error:
        raise _cannot_load(name, error) from error


def load_config(name: str) -> PreTrainedConfig:
    folder = find_model(name)
    with loading(name):
        config: PreTrainedConfig = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    return config


def load_weights(auto_class: Any, name: str, hardware: Hardware, **overrides: Any) -> PreTrainedModel:
    folder = find_model(name, weights=True)
    with loading(name):
        model, report = auto_class.from_pretrained(
            folder,
            dtype=hardware.dtype,
            device_map=hardware.device_map,
            trust_remote_code=False,
            output_loading_info=True,
            **overrides,
        )
        # transformers fills missing weights with noise. An encoder's pooler is never used.
        if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
            raise ValueError(f"its files lack {min(missing)}, so it is another kind of model")
        loaded: PreTrainedModel = model if hardware.device_map else model.to(hardware.device)
    if hardware.int8 or hardware.packs_weights:
        replace_linear_layers(loaded.base_model, Int8Linear if hardware.int8 else PackedLinear)
    loaded.eval().requires_grad_(False)
    return loaded


@once
def load_generator(name: str, hardware: Hardware) -> PreTrainedModel:
    return load_weights(AutoModelForCausalLM, name, hardware)


def weights_fingerprint(name: str) -> str:
    """Changes when a model's files do. It takes their word for it, since reading gigabytes would take seconds."""
    folder = find_model(name, weights=True)
    files = [path.resolve() for path in (folder / "config.json", *sorted(folder.glob("*.safetensors")))]
    stamps = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()


def _is_complete(folder: Path, weights: bool) -> bool:
    needed = {"config.json", "tokenizer.json", "tokenizer_config.json"}
    if weights:
        shards = folder / "model.safetensors.index.json"
        needed |= (
            set(json.loads(shards.read_bytes())["weight_map"].values()) if shards.exists() else {"model.safetensors"}
        )
    return all((folder / file).exists() for file in needed)


def _cannot_load(name: str, error: Exception) -> ModelError:
    cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
    return ModelError(
        f"Cannot load the model {name!r}: {cause}. Give the name of a model on huggingface.co (a first use needs the "
        f"network, and a gated one `hf auth login`) or a folder that holds one. "
        f"Downloads are kept in {constants.HF_HUB_CACHE}."
    )
