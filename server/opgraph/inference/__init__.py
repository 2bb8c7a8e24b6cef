"""The engine that infers the types of a whole model, and keeps them up to date through edits."""
