"""The files of local models: from a folder, else the per-user cache, else the Hugging Face hub."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from agent.core.errors import FootnoteError, UsageError
from agent.settings.search import DEFAULT_EMBEDDING_MODEL, DEFAULT_ENTAILMENT_MODEL, DEFAULT_RERANKER_MODEL

log = logging.getLogger(__name__)

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@dataclass(frozen=True, slots=True)
class Build:
    revision: str
    weights: str


MEASURED = {
    DEFAULT_EMBEDDING_MODEL: Build("751bff37182d3f1213fa05d7196b954e230abad9", "onnx/model_quantized.onnx"),
    DEFAULT_RERANKER_MODEL: Build("233902d25c440f23af6f7d6e94d2946bac0bee0a", "model.safetensors"),
    DEFAULT_ENTAILMENT_MODEL: Build("262ae02f29173eec1c250f90804dc7edc677dcff", "model.safetensors"),
}
"""The builds on which the thresholds and figures were measured. A repository holds others too, and can change."""


def fetch(model: str, filename: str, *alternatives: str) -> Path:
    """The first of these files that the model has. A file that was fetched once never needs the network again."""
    names = (filename, *alternatives)
    if _folder(model).is_dir():
        if path := stored(model, *names):
            return path
        raise UsageError(f"The model folder {model} holds no {' or '.join(names)}. Copy the whole model there.")
    if not (build := MEASURED.get(model)):
        return stored(model, *names) or _download(model, names)
    measured = (build.weights,) if build.weights in names else names
    try:
        return stored(model, *measured, revision=build.revision) or _download(model, measured, build.revision)
    except FootnoteError:  # offline with an earlier download, or behind a mirror that has only the main branch
        path = stored(model, *measured, *names) or _download(model, measured)
        log.warning("The tested build of %s cannot be downloaded, so %s is used.", model, path)
        return path


def stored(model: str, *names: str, revision: str | None = None) -> Path | None:
    """The first of these files that is on this machine already."""
    if (folder := _folder(model)).is_dir():
        return next((folder / name for name in names if (folder / name).is_file()), None)

    from huggingface_hub import try_to_load_from_cache

    try:
        paths = [try_to_load_from_cache(model, name, revision=revision) for name in names]
    except ValueError:
        raise UsageError(f'"{model}" is neither a folder nor a Hugging Face model. Correct that setting.') from None
    return next((Path(path) for path in paths if isinstance(path, str)), None)


def fetch_optional(model: str, filename: str) -> Path | None:
    """For a file that only some models have. A failure to ask is still an error: it would change the results."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    path = stored(model, filename)
    known_absent = _folder(model).is_dir() or try_to_load_from_cache(model, filename) is not None
    if path or known_absent:
        return path
    try:
        return Path(hf_hub_download(model, filename))
    except Exception as error:
        if isinstance(error, RemoteEntryNotFoundError) or _status(error) in (403, 404):
            return None
        raise _unavailable(model, error) from error


def _folder(model: str) -> Path:
    return Path(model).expanduser()


def _download(model: str, names: tuple[str, ...], revision: str | None = None) -> Path:
    from huggingface_hub import hf_hub_download

    failures: list[Exception] = []
    log.info("Downloading %s, once.", model)
    for name in names:
        try:
            return Path(hf_hub_download(model, name, revision=revision))
        except Exception as error:  # the client raises its own errors, its HTTP library's and the disk's
            failures.append(error)
            if _status(error) not in (403, 404):
                break
    raise _unavailable(model, failures[-1]) from failures[-1]


def _status(error: BaseException | None) -> int | None:
    while error is not None:
        if (response := getattr(error, "response", None)) is not None:
            return int(response.status_code)
        error = error.__cause__
    return None


def _unavailable(model: str, error: Exception) -> FootnoteError:
    status = _status(error)
    cause = f"the hub answered {status}" if status else getattr(error, "strerror", None) or "the hub cannot be reached"
    return FootnoteError(
        f"The model {model} cannot be downloaded ({cause}). "
        "Check its name and the network, or point its setting at a local folder that holds the model."
    )
