"""How the server logs its own faults."""

import logging
import traceback


def log_fault(error: BaseException, place: str) -> None:
    """An exception's message can quote an upload, so only its type and its frames are logged."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logging.getLogger("conatlas").error("%s in %s\n%s", type(error).__name__, place, frames)
