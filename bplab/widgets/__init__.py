"""The explorer, the microscope and the forms. They compute through `Network`, `train` and `verify` alone."""
