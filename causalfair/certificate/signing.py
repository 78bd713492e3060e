"""Ed25519 keys and signatures."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from causalfair.errors import DataError
from causalfair.files import PathLike, read_bytes

PASSPHRASE_VARIABLE = "CAUSALFAIR_KEY_PASSPHRASE"
PrivateKey = PathLike | Ed25519PrivateKey
PublicKey = PathLike | Ed25519PublicKey


def generate_key(path: PathLike) -> Path:
    """Write a new private key to `path`, readable by its owner alone, and the public key beside it.

    The private key is encrypted if the environment variable CAUSALFAIR_KEY_PASSPHRASE is set. No file is
    ever overwritten.

    Returns
    -------
    Path
        The public key's: `path` with ".pub" added.

    Examples
    --------
    >>> import tempfile
    >>> generate_key(Path(tempfile.mkdtemp(), "auditor.key")).name
    'auditor.key.pub'
    """
    private, public, key = Path(path), Path(f"{Path(path)}.pub"), Ed25519PrivateKey.generate()
    if taken := [each for each in (private, public) if os.path.lexists(each)]:
        raise DataError(f"{taken[0]} exists, and a key is never overwritten. Choose another name.")
    secret, pem = _passphrase(), serialization.Encoding.PEM
    lock = serialization.BestAvailableEncryption(secret) if secret else serialization.NoEncryption()
    try:
        private.parent.mkdir(parents=True, exist_ok=True)
        # The mode is set as the file is made, so there is no moment at which others could open it.
        with open(private, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, lock))
        public.write_bytes(
            key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
        )
    except OSError as error:
        raise DataError(f"Cannot write {error.filename}: {error.strerror}. Choose another place.") from error
    return public


def private_key(key: PrivateKey) -> Ed25519PrivateKey:
    if isinstance(key, Ed25519PrivateKey):
        return key
    pem = _read(key)
    try:
        loaded = serialization.load_pem_private_key(pem, _passphrase() if b"ENCRYPTED" in pem else None)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        loaded = None
    if isinstance(loaded, Ed25519PrivateKey):
        return loaded
    if loaded is None and b"ENCRYPTED" in pem:
        raise DataError(f"{key} is encrypted. Put its passphrase in the variable {PASSPHRASE_VARIABLE}.")
    raise DataError(f"{key} is not an Ed25519 private key in PEM form. Make one with `causalfair keygen`.")


def public_key(key: PublicKey) -> Ed25519PublicKey:
    if isinstance(key, Ed25519PublicKey):
        return key
    pem = _read(key)
    try:
        loaded = serialization.load_pem_public_key(pem)
    except (ValueError, UnsupportedAlgorithm):
        loaded = None
    if not isinstance(loaded, Ed25519PublicKey):
        raise DataError(
            f"{key} is not an Ed25519 public key in PEM form. Ask the signer for their .pub file."
        )
    return loaded


def key_id(key: Ed25519PublicKey) -> str:
    """The SHA-256 of the key's 32 bytes."""
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()


def sign(message: bytes, key: Ed25519PrivateKey) -> dict[str, str]:
    return _record(key.public_key(), key.sign(message))


def is_signed_by(signature: Mapping[str, Any], message: bytes, key: Ed25519PublicKey) -> bool:
    try:
        key.verify(value := bytes.fromhex(signature["value"]), message)
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return signature == _record(key, value)  # the signature does not cover its own record


def _record(key: Ed25519PublicKey, value: bytes) -> dict[str, str]:
    return {"algorithm": "Ed25519", "key": key_id(key), "value": value.hex()}


def _read(path: PathLike) -> bytes:
    if not isinstance(path, os.PathLike) and (not isinstance(path, str) or "-----BEGIN" in path):
        raise DataError("Give the path of the key's file, and not the key itself.")  # never echo a secret
    return read_bytes(path, "key")


def _passphrase() -> bytes | None:
    return os.environ.get(PASSPHRASE_VARIABLE, "").encode() or None
