"""Finding, loading and describing models."""

from memreattn.models.hardware import Hardware, pick_hardware
from memreattn.models.loading import find_model, load_config, load_generator, load_weights, once, weights_fingerprint
from memreattn.models.profile import Profile, load_profile
from memreattn.models.tokenizer import ChatTokenizer, load_tokenizer

__all__ = [
    "ChatTokenizer",
    "Hardware",
    "Profile",
    "find_model",
    "load_config",
    "load_generator",
    "load_profile",
    "load_tokenizer",
    "load_weights",
    "once",
    "pick_hardware",
    "weights_fingerprint",
]
