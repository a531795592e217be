"""Drawing a constraint's rows into a dataset folder, and reading and checking that folder."""
