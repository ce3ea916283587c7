"""Text from elsewhere, made safe to print."""


def printable(text: str) -> str:
    """A scan's text or a device's garbled reply must not drive the terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else "?" for character in text)
