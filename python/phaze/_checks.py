"""The steps that take more than triggers."""

from . import _native
from ._data import Columns, Events, PathLike, Rows, optional_source, source
from ._progress import Listener, Progress
from ._results import Result


def prove(
    model: PathLike,
    events: Events,
    *,
    tokens: int,
    out: PathLike,
    key: PathLike | None = None,
    progress: Progress = True,
) -> Result:
    """Certifies into `out` the next `tokens` that the language model in the folder `model` chooses.

    `events` is the prompt, as one row of token numbers. For a trigger, use its own `prove`.
    """
    with Listener(progress) as listener:
        return Result(_native.prove(listener, model, source(events), tokens, out, key))


def verify(
    certificate: PathLike,
    *,
    commitment: str | None = None,
    map: str | None = None,
    events: Events | None = None,
    trigger: PathLike | None = None,
    key: PathLike | None = None,
    no_simulation: bool = False,
    columns: Columns = (),
    labels: Rows | None = None,
    weights: Rows | None = None,
    raw: bool = False,
    check: bool = True,
    progress: Progress = True,
) -> Result:
    """Checks a certificate, or all of a trigger that has one.

    It must have the digests `commitment` and `map`, and be that of `events` and of `trigger`, if these are given. The
    trigger's full model is checked under the file `key`, or else under the key in its folder.
    """
    given = optional_source(events, columns, labels, weights, raw)
    with Listener(progress) as listener:
        shown = _native.verify(listener, certificate, commitment, map, given, trigger, key, no_simulation)
    return Result(shown)._checked(check)


def audit(
    model: PathLike,
    events: Events | None = None,
    *,
    extract: PathLike | None = None,
    share: float | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    ablate: bool = False,
    key: PathLike | None = None,
    columns: Columns = (),
    labels: Rows | None = None,
    weights: Rows | None = None,
    raw: bool = False,
    check: bool = True,
    progress: Progress = True,
) -> Result:
    """Looks for ghost weights in an ONNX file, a Hugging Face folder or a trigger.

    The check fails if less than `share` of the model's declared cost gives its logits within `tolerance`. `extract`
    receives the smallest model found. With `ablate`, random units are switched off in place of that search. `key` is
    the file of a trigger's key, if that is not in its folder.
    """
    if ablate and (extract, tolerance) != (None, None):
        raise TypeError("`ablate` takes neither `extract` nor `tolerance`")
    given = optional_source(events, columns, labels, weights, raw)
    with Listener(progress) as listener:
        if ablate:
            return Result(_native.ablate(listener, model, given, share, seed, key))._checked(check)
        return Result(_native.audit(listener, model, given, extract, share, tolerance, seed, key))._checked(check)
