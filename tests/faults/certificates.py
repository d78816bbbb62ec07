"""A private certificate authority, with one certificate that serves for both ends of a loopback connection."""

import ssl
import subprocess
from pathlib import Path

from .processes import HOST


class Authority:
    def __init__(self, folder: Path):
        self.ca, self.cert, self.key = folder / "ca.pem", folder / "cert.pem", folder / "key.pem"
        _issue(self.ca, folder / "ca-key.pem", f"/CN={folder.name}")
        signer = ["-CA", self.ca, "-CAkey", folder / "ca-key.pem"]
        extensions = ["-addext", f"subjectAltName=IP:{HOST}", "-addext", "basicConstraints=CA:FALSE"]
        _issue(self.cert, self.key, "/CN=loopback", *signer, *extensions)

    @property
    def variables(self) -> dict[str, str]:
        files = {"CA": self.ca, "CERT": self.cert, "KEY": self.key}
        return {f"MOCKYARD_REDIS_{name}_FILE": str(path) for name, path in files.items()}

    def client_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.ca)
        context.load_cert_chain(self.cert, self.key)
        return context


def _issue(cert: Path, key: Path, subject: str, *options) -> None:
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    command = ["openssl", "req", "-x509", "-days", "2", "-subj", subject, "-out", cert, *new_key, *options]
    subprocess.run(command, check=True, capture_output=True)
