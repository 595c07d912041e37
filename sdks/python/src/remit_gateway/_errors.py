"""Every failure is a `RemitError`, whose `code` is the same as in the TypeScript SDK."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._model import Decision


class RemitError(Exception):
    code: str


class InvalidUsageError(RemitError, ValueError):
    """An option or a grant is bad, a token would be over 8 KiB, or this agent cannot use the method."""

    code = "invalid-usage"


class InvalidKeyError(RemitError, ValueError):
    """The key is not a private key of a supported kind."""

    code = "invalid-key"


class InvalidTokenError(RemitError):
    """The token is malformed or expired, or the gateway does not trust its signer."""

    code = "invalid-token"


class ConflictError(RemitError):
    """That agent id exists, with another type or other grants."""

    code = "conflict"


class NotFoundError(RemitError):
    """No approval of this agent or its descendants has that id."""

    code = "not-found"


class GatewayUnavailableError(RemitError):
    """No answer came in time, or the answer was not Remit's."""

    code = "gateway-unavailable"


class RefusedError(RemitError):
    """A rule refused or held the action. The message is fit to show to a model."""

    code = "refused"

    def __init__(self, decision: "Decision") -> None:
        # The decision is the one argument, so that the error survives pickling into another process.
        super().__init__(decision)
        self.decision = decision
        self.rule = decision.reasons[0].rule if decision.reasons else None
        self.approval = decision.approval

    def __str__(self) -> str:
        return self.decision.explain()
