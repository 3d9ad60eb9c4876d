"""A Whisper model in CTranslate2's form, from a folder or the hub. Others are converted once."""

import logging
import os
from pathlib import Path

from spkseg.errors import SpksegError
from spkseg.io.store.atomic import atomic_directory
from spkseg.io.store.pretrained import HUB_ID, download, import_extra
from spkseg.io.store.stamp import files_fingerprint

log = logging.getLogger(__name__)

CONVERTED = "model.bin"
# Weights as pickles are left out: loading one could run its code.
WANTED = ("*.json", "*.txt", "model*.safetensors", CONVERTED)
WEIGHTS = "model*.[bs][ia][nf]*"  # .bin or .safetensors
COPIED = ("tokenizer.json", "preprocessor_config.json")


def find_whisper(name: str) -> Path:
    folder = Path(name).expanduser()
    if not folder.is_dir():
        if not HUB_ID.fullmatch(name):
            raise SpksegError(f"{name}: no such folder, and not a hub name like OWNER/MODEL")
        folder = download(name, WANTED, WEIGHTS, "transcribe")
    if (folder / CONVERTED).is_file():
        return folder.absolute()
    if not (weights := sorted(folder.resolve().glob("*.safetensors"))):
        raise SpksegError(
            f"{name}: not a Whisper model: it has no {CONVERTED} or .safetensors file"
        )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    converted = cache / "spkseg" / f"whisper-int8-{files_fingerprint(weights)}"
    if not converted.is_dir():
        _convert(name, folder, converted)
    return converted


def _convert(name: str, folder: Path, converted: Path) -> None:
    for module in ("ctranslate2", "torch", "transformers"):
        import_extra(module, "convert", f"converting {name}")
    from ctranslate2.converters import TransformersConverter

    log.info("converting %s, once, into %s", name, converted)
    copied = [file for file in COPIED if (folder / file).exists()]
    with atomic_directory(converted) as staging:
        try:
            converter = TransformersConverter(str(folder), copy_files=copied)
            converter.convert(str(staging), quantization="int8", force=True)
        except Exception as error:  # transformers has errors of many kinds
            cause = " ".join(str(error).split())
            raise SpksegError(f"{name}: cannot be converted: {cause}") from None
