"""Text that every database and tokenizer can hold."""


def clean_text(text: str) -> str:
    """Drop NULs and turn lone surrogates into U+FFFD. All else is kept word for word."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
