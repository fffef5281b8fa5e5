"""Finding which of a model's attention heads point at evidence."""

from memreattn.heads.detection import Criterion, Detection, detect_heads
from memreattn.heads.examples import Example, read_examples
from memreattn.heads.picture import draw_heads

__all__ = ["Criterion", "Detection", "Example", "detect_heads", "draw_heads", "read_examples"]
