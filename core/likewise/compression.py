"""Reads a request body that its client has compressed."""

import sys
import zlib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# RFC 9659 allows HTTP a window of 8 MiB. A frame may ask for far more memory.
_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}


def decompressed(body: bytes, encoding: str, most: int) -> bytes | None:
    """Stops one byte past `most`. None if the body is not one whole stream in a known encoding."""
    reader: zlib._Decompress | zstd.ZstdDecompressor
    match encoding.lower():
        case "identity":
            return body
        case "gzip" | "x-gzip" | "deflate":
            reader = zlib.decompressobj(zlib.MAX_WBITS | 32)
        case "zstd":
            reader = zstd.ZstdDecompressor(options=_WINDOW)
        case _:
            return None
    try:
        plain = reader.decompress(body, most + 1)
    except (zlib.error, zstd.ZstdError):
        return None
    return plain if len(plain) > most or (reader.eof and not reader.unused_data) else None
