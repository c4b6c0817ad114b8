"""Files to rows; parts and resume."""
