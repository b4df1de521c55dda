"""Tells cffi how to compile the engine. The package's build runs this."""

import re
from pathlib import Path

from cffi import FFI

# setuptools wants paths relative to the project's root, from where it runs this file.
SOURCES = Path("pww/engine")


def _declarations() -> str:
    """The headers are the binding, so the two cannot drift apart."""
    text = "".join((SOURCES / name).read_text("utf-8") for name in ("pww.h", "pww_private.h"))
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.DOTALL)
    return re.sub(r"^#(.*\\\n)*.*", "", text, flags=re.MULTILINE)


builder = FFI()
builder.cdef(_declarations())
builder.set_source(
    "pww.engine._native",
    '#include "pww_private.h"',
    sources=sorted(str(path) for path in SOURCES.glob("*.c")),
    depends=sorted(str(path) for path in SOURCES.glob("*.h")),
    include_dirs=[str(SOURCES)],
    extra_compile_args=["-std=c99", "-O3", "-g0", "-Wall", "-Wextra"],
    py_limited_api=True,
)
