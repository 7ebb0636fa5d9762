"""The subcommands of ``sparsebook``.

Each module has ``register(commands)``, which adds its parsers and sets ``run`` on each. Heavy
imports wait inside ``run``, so that ``--help`` answers at once.
"""
