"""A certificate for servers on loopback."""

from support.tools import need, run


def make_certificate(folder):
    """Writes `ca`, which is signed by itself, and its `key`."""
    need("openssl")
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-addext",
        "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "ca", cwd=folder)
