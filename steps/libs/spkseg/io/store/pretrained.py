"""Finding a pretrained model: a file or folder of the user's, or one on the Hugging Face hub."""

import importlib
import re
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from spkseg.errors import SpksegError

HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+))?", re.ASCII)


def import_extra(module: str, extra: str, wanted_by: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise SpksegError(
            f"{wanted_by} needs {module}: pip install '.[{extra}]' in the checkout"
        ) from None


def find_onnx(name: str) -> Path:
    """`name` is a file, a folder with one model, OWNER/MODEL, or OWNER/MODEL:FILE."""
    path, hub_id = Path(name).expanduser(), HUB_ID.fullmatch(name)
    wanted = (hub_id and hub_id[2]) or "*.onnx"
    if path.is_file():
        return path.absolute()
    if not path.is_dir():
        if not hub_id or hub_id[1].lower().endswith(".onnx"):
            raise SpksegError(f"{name}: no such file, and not a hub name like OWNER/MODEL")
        path = download(hub_id[1], [wanted], wanted, "embeddings")
    models = sorted(path.rglob(wanted))
    if len(models) != 1:
        found = ", ".join(str(model.relative_to(path)) for model in models)
        raise SpksegError(f"{name}: " + (f"name one of {found}" if found else "no .onnx file"))
    return models[0].absolute()


def download(repository: str, patterns: Sequence[str], weights: str, extra: str) -> Path:
    """The folder of a hub model. The hub is asked only if its cache lacks the `weights`."""
    hub = import_extra("huggingface_hub", extra, f"the hub model {repository}")
    for is_offline in (True, False):
        try:
            options = {"allow_patterns": list(patterns), "local_files_only": is_offline}
            folder = Path(hub.snapshot_download(repository, **options))
            if not is_offline or any(folder.rglob(weights)):
                break
        except Exception as error:  # the hub's client raises those of several HTTP libraries
            if not is_offline:
                cause = str(error).strip().partition("\n")[0]
                raise SpksegError(
                    f"{repository}: not a file here, and the hub does not give it: {cause}"
                ) from None
    return folder
