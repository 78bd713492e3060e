"""`causalfair keygen`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def keygen(
    file: Annotated[
        Path, Argument(metavar="FILE", help="Where to write the private key.", show_default=False)
    ],
) -> None:
    """Make an Ed25519 key for signing certificates.

    FILE is readable by you alone, and FILE.pub is for those who verify. With the environment variable
    CAUSALFAIR_KEY_PASSPHRASE set, the private key is encrypted.

    \b
    Example:
      causalfair keygen auditor.key
    """
    from causalfair.certificate import signing

    public = signing.generate_key(file)
    print(f"Wrote the private key {file}. Keep it secret, and out of version control.")
    print(f"Wrote the public key {public}, with the id {signing.key_id(signing.public_key(public))[:16]}.")
