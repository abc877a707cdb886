"""Reading a certificate file and handing it to the kernel."""

import json
from pathlib import Path

from pchlogic import budget, limits
from pchlogic.kernel.frame import Rejected
from pchlogic.questions.evidence.certificates import verify


def rejection(certificate: object) -> str | None:
    """Why a certificate (parsed JSON, or the path of a file) is not accepted; None if it is."""
    try:
        if isinstance(certificate, Path):
            if certificate.stat().st_size > limits.CERTIFICATE_BYTES:
                return f"the file passes the limit of {limits.CERTIFICATE_BYTES:,} bytes"
            certificate = json.loads(certificate.read_bytes())
        verify(certificate)
    except OSError as error:
        return f"cannot read it: {error.strerror}"
    except json.JSONDecodeError as error:
        return f"it is not JSON: {error}"
    except (RecursionError, MemoryError):
        return "it is too large, or nested too deeply"
    except (ValueError, Rejected, budget.GaveUp) as error:
        return str(error)
    return None
