"""Whom a connection trusts, the certificate that it shows, and what its failure means."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gqlmcp.credentials.files import read_file
from gqlmcp.errors import SettingsError
from gqlmcp.settings.remote import RemoteSettings

# OpenSSL's X509_V_ERR codes.
_OUT_OF_DATE = (9, 10)
_OTHER_HOST = (62, 64)
_REFUSES_CLIENT = re.compile(r"ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA|ACCESS_DENIED|DECRYPT_ERROR)").search


def tls_context(
    settings: RemoteSettings, *, public_too: bool = False, anonymous: bool = False
) -> ssl.SSLContext:
    """`--upstream-ca` replaces the system's authorities, unless the host may be another than the service."""
    if settings.upstream_ca is None or public_too or (settings.upstream_proxy or "").startswith("https:"):
        context = ssl.create_default_context()
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["http/1.1"])
    if settings.upstream_ca is not None:
        # The file may hold an intermediate authority.
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        read_file("--upstream-ca", settings.upstream_ca)
        with _explained(f"--upstream-ca {settings.upstream_ca} must hold certificates in PEM form."):
            context.load_verify_locations(settings.upstream_ca)
    if settings.upstream_cert is not None and not anonymous:
        _load_certificate(context, settings.upstream_cert, settings.upstream_key)
    return context


def _load_certificate(context: ssl.SSLContext, certificate: Path, key: Path | None) -> None:
    def refuse_password() -> str:
        # OpenSSL would ask for it at the terminal.
        raise SettingsError(
            f"The key in {key or certificate} is encrypted. Give --upstream-key a decrypted copy."
        )

    read_file("--upstream-cert", certificate)
    if key is not None:
        read_file("--upstream-key", key)
    its_key = f"--upstream-key {key} its key" if key else "its key too, unless --upstream-key names that"
    with _explained(f"--upstream-cert {certificate} must hold a certificate in PEM form, and {its_key}."):
        context.load_cert_chain(certificate, key, refuse_password)


@contextmanager
def _explained(message: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        mismatch = "MISMATCH" in str(getattr(error, "reason", ""))
        raise SettingsError(message + " The two do not belong together." * mismatch) from None


def tls_problem(
    error: BaseException, settings: RemoteSettings, connecting: bool, peer: str = "the service"
) -> str | None:
    """If the error comes of a failed handshake, and so no request was taken: the cause and the fix."""
    cause = next((each for each in _causes(error) if getattr(each, "library", None) == "SSL"), None)
    reason = str(getattr(cause, "reason", ""))
    if isinstance(cause, ssl.SSLCertVerificationError):
        return f"the certificate of {peer} {_why_untrusted(cause, settings)}"
    if _REFUSES_CLIENT(reason) or "HANDSHAKE_FAILURE" in reason:
        words = reason.partition("ALERT_")[2].lower().replace("_", " ")
        return f"{peer} refused the TLS handshake ({words}). {_client_advice(settings)}"
    if connecting and reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
        return f"{peer} does not speak TLS at that port. Check the port, and whether its URL is http://"
    return None


def hung_up(settings: RemoteSettings) -> str:
    """For a service that has never answered. Many refuse a client's certificate without saying so."""
    return f"the service closed the TLS connection. {_client_advice(settings)}"


def _client_advice(settings: RemoteSettings) -> str:
    if settings.upstream_cert:
        return "Check that it trusts the client certificate in --upstream-cert, and that this is current"
    return "If it needs a client certificate, give one with --upstream-cert and --upstream-key"


def _why_untrusted(error: ssl.SSLCertVerificationError, settings: RemoteSettings) -> str:
    if error.verify_code in _OTHER_HOST:
        return "is for another host. Use a name that it lists, in the target's URL or --upstream"
    if error.verify_code in _OUT_OF_DATE:
        return f"is out of date ({error.verify_message}). Renew it, or the authority in --upstream-ca"
    fix = "Check that --upstream-ca holds" if settings.upstream_ca else "With --upstream-ca, name"
    return f"is not trusted ({error.verify_message}). {fix} its authority"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
