"""`causalfair verify`."""

import functools
import inspect
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from causalfair.cli.audit_options import Jobs
from causalfair.cli.inputs import Source, reads_data, set_parameters
from causalfair.cli.model_options import takes_model

MISMATCH = 1

CertificatePath = Annotated[
    Path, Argument(metavar="CERTIFICATE", help="A certificate.json, or its folder.", show_default=False)
]
PublicKey = Annotated[
    Path | None, Option("--public-key", metavar="FILE", help="The key that must have signed it.")
]
Data = Annotated[
    str | None, Option("--data", metavar="DATA", help="The audited table, read with the audit's options.")
]
Scores = Annotated[
    Path | None, Option("--scores", metavar="FILE", help="In place of --model: the audit's file of scores.")
]


@takes_model
def _verify(
    source: Source | None,
    certificate: CertificatePath,
    public_key: PublicKey = None,
    model: Any = None,
    scores: Scores = None,
    jobs: Jobs = None,
) -> None:
    """Check a certificate's signature, and its figures against the data and the model.

    With both, the figures are computed again from the SCM stored beside the certificate. The exit status
    is 0 if nothing differs, whatever the certificate's verdict, 1 for a mismatch and 2 for bad input.

    \b
    Examples:
      causalfair verify certificate --public-key auditor.key.pub
      causalfair verify certificate --public-key auditor.key.pub --data loans.csv --model model.skops
    """
    from causalfair.certificate import verifying
    from causalfair.work import showing_progress

    data = None if source is None else source.data
    with showing_progress(in_logs=True):
        found = verifying.verify(
            certificate, public_key=public_key, data=data, model=model, scores=scores, n_jobs=jobs
        )
    print(found)
    if not found.ok:
        raise Exit(MISMATCH)


_with_data = reads_data(streams=True)(_verify)


@functools.wraps(_with_data)
def verify(data: str | None, **given: Any) -> None:
    if data is not None:
        _with_data(data, **given)
    else:
        own = inspect.signature(_verify).parameters
        _verify(None, **{name: value for name, value in given.items() if name in own})


# Other commands take DATA as their argument. Here it is an option, which may be left out.
_data, _certificate, *_others = inspect.signature(_with_data).parameters.values()
set_parameters(verify, [_certificate, _data.replace(annotation=Data, default=None), *_others])
