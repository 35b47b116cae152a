"""Shows where credentials are sent, without showing them."""

from urllib.parse import urlsplit


def origin_of(url: str) -> str:
    """The scheme, host and port. Any other part of an address may hold a secret."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return "an invalid address"
    if not parts.netloc:
        return "an address with no https://"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
