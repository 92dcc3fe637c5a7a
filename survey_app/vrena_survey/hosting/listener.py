"""Opening a server's port before it starts, so that a bad address is refused at once."""

import socket

from vrena_env.storage.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """A socket that is listening. Port 0 takes any free port."""
    if not 0 <= port <= 65535:
        raise InputError(f"--port is {port}. Give a number from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError) as error:  # A host that cannot be encoded is a TypeError.
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Give another --port or --host."
        ) from None
    # Connections inherit this. Without it, small messages wait to be sent together.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def authority(host: str, port: int) -> str:
    """The host and the port as a URL writes them."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
