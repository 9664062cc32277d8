"""What the operator's settings expose, withhold, rename and forward."""
