from enum import StrEnum


class Method(StrEnum):
    PAPER = "paper"
    """Discriminant analysis of the nine features, or of the 19 where there are no ratings."""
    EXTENDED = "extended"
    """Logistic regression on the features of both ultrasound papers, and five more."""
    DINOV2 = "dinov2"
    """`EXTENDED`, averaged with a logistic regression on what a pretrained network sees."""


DEFAULT_NETWORK = "facebook/dinov2-small"
