"""Experiments on IBM Quantum, rehearsals of them on Aer, and the journals that both leave.

The public names are listed in ``__init__.pyi`` and imported on first use. Opening and analysing
a stored run imports no Qiskit.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
