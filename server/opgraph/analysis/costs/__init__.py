"""What a model costs: parameters, multiply-adds and activation memory. `docs/summary.md` says what is counted."""
