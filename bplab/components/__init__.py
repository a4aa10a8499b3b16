"""The interchangeable parts of BP: activations, losses, optimizers, schedules and initializers."""
