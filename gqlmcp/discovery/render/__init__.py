"""The text of discovery answers, within their budgets."""
