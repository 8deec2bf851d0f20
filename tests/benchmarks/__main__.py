"""`make bench`: runs `main()` of each module here, or of those named."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

# Idle BLAS threads spin, which would count as CPU time. NumPy reads this when it is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
print(importlib.import_module(f"{__package__}.measure").machine())
for name in sys.argv[1:] or [name for name in modules if name not in ("__main__", "measure")]:
    print(f"\n{name}")
    importlib.import_module(f"{__package__}.{name}").main()
