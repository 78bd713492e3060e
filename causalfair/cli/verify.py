"""`causalfair verify`."""

import functools
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Exit, Option

from causalfair.cli import options
from causalfair.cli.inputs import Source, reads_data
from causalfair.cli.model_options import takes_model
from causalfair.cli.parameters import parameter, parameters_of, refuse, set_parameters, typed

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


@takes_model
def _verify(
    source: Source | None,
    certificate: CertificatePath,
    public_key: PublicKey = None,
    model: Any = None,
    scores: options.Scores = None,
    jobs: options.Jobs = None,
) -> None:
    """Check a certificate against its key, its data and its model.

    With the data and the model, the figures are computed again from the SCM stored beside it. The exit
    status is 0 if nothing differs, whatever the certificate's verdict, 1 for a mismatch and 2 for bad input.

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


@functools.wraps(_with_data, assigned=["__doc__"])
def verify(data: str | None, context: Context, **given: Any) -> None:
    if data is not None:
        _with_data(data, **given)
    else:
        own = parameters_of(_verify)
        refuse(
            context,
            "it goes with --data",
            *(flag for name, flag in typed(context).items() if name not in own),
        )
        _verify(None, **{name: value for name, value in given.items() if name in own})


# Other commands take DATA as their argument. Here it is an option, which may be left out.
_, _certificate, *_others = parameters_of(_with_data).values()
set_parameters(verify, [_certificate, parameter("context", Context), parameter("data", Data, None), *_others])
