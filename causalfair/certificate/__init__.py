"""Policies, verdicts, the JSON format, signing and verifying."""
