"""Copy this file beside your handler, and put `@report_failures` above it.

An answer of 500 or more, or a failed item of a batch, is a success to Lambda. This logs each in the form of the
runtime's own record of an error, which lambda-release counts.
"""

import functools
import json
import logging
from collections.abc import Callable
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def report_failures(handler: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(handler)
    def reporting(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        result = handler(*args, **kwargs)
        if error_type := _failure_of(result):
            record = {"errorType": error_type, "errorMessage": "The handler's result reports a failure"}
            logging.getLogger(__name__).error(json.dumps(record))
        return result

    return reporting


def _failure_of(result: object) -> str | None:
    if not isinstance(result, dict):
        return None
    status = str(result.get("statusCode"))
    if status.isdecimal() and int(status) >= 500:
        return f"Status{int(status)}"
    if result.get("batchItemFailures"):
        return "BatchItemFailure"
    return None
