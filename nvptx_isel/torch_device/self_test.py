"""Try a new build of the library.

A torch that it does not suit may crash, so this runs in a child process.
"""

import sys
from pathlib import Path

from .library import load_file


def main() -> None:
    library = load_file(Path(sys.argv[1]))
    import torch

    from .cuda_api import install

    install(library)
    x = torch.arange(6.0, device="cuda").view(2, 3).requires_grad_()
    (x @ x.T).sum().backward()
    if not x.grad.is_cuda or x.grad.tolist() != [[6, 10, 14]] * 2:
        sys.exit(f"a gradient is {x.grad}")


if __name__ == "__main__":
    main()
