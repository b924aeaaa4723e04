"""What one request may cost. The server reads this without loading the compiler."""

import json

from ilref.errors import Error

REQUEST_BYTES = 8 << 20
SECONDS = 15
MEMORY_BYTES = 2 << 30


def refusal(fault: Error) -> str:
    """The reply to a request that failed as a whole."""
    return json.dumps({"diagnostics": [diagnostic.as_dict() for diagnostic in fault.diagnostics]})
