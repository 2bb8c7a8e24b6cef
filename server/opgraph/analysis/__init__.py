"""What follows from a graph: types, order, bindings, schedules and receptive fields."""
