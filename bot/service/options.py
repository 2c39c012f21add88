"""The released import path of the `[intake]` settings."""

from bot.settings.intake import IntakeOptions, TicketFields, TrackerOptions

__all__ = ["IntakeOptions", "TicketFields", "TrackerOptions"]
