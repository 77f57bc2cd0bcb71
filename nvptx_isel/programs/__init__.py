"""`nvptx-isel --emulate TARGET -- PROGRAM`: stand in for CUDA's runtime and driver.

The program loads two thin libraries, which pass each call over a socket. For each process that connects, the
supervisor forks a server with a GPU of its own. The server reads and writes the caller's memory by asking it.

| File | Job |
| --- | --- |
| `supervisor.py` | Start the program and the servers, and show their reports |
| `library.py`, `loaded/` | What the program loads |
| `python_host.py` | What a Python program needs besides |
| `server.py`, `client.py` | Serve one process; the protocol |
| `api/` | The entry points |
| `context.py`, `memory.py`, `streams.py`, `kernels.py` | The state of one process |
| `images.py`, `elf.py` | Find the PTX in what a program loads |
"""
