"""The child process: it parses, verifies and compiles with llvmlite.

It runs as a script and imports nothing from this package. Requests come on standard input and
replies leave on standard output, each a length and a marshalled tuple. Whatever LLVM prints goes
to standard error, which the parent reads.
"""

from __future__ import annotations

import _thread
import marshal
import os
import resource
import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def watch(parent: int) -> None:
    """End with the parent, even in the middle of a compilation."""
    hang_up = select.poll()
    hang_up.register(0, 0)
    while not hang_up.poll(500) and os.getppid() == parent:
        pass
    os._exit(0)


class Compiler:
    def __init__(self) -> None:
        from llvmlite import binding

        binding.initialize_all_targets()
        binding.initialize_all_asmprinters()
        self.llvm = binding

    def disassemble(self, bitcode: bytes) -> tuple[str, str]:
        with self.llvm.create_context() as context:
            try:
                module = self.llvm.parse_bitcode(bitcode, context)
            except RuntimeError as error:
                return "parse", str(error)
            with module:
                return "ok", str(module)

    def compile(self, text: str, machine: tuple[str, str, str, int, bool, bool] | None) -> tuple[str, str]:
        """Without a machine, stop after the verifier."""
        # A context never frees its types and constants, so each module gets its own.
        with self.llvm.create_context() as context:
            try:
                module = self.llvm.parse_assembly(text, context)
            except RuntimeError as error:
                return "parse", str(error)
            with module:
                try:
                    module.verify()
                except RuntimeError as error:
                    return "verify", str(error)
                if machine is None:
                    return "ok", ""
                # A machine numbers call sites across modules, so each module gets its own too.
                with self._create(*machine) as target:
                    ptx: bytes = target._emit_to_memory(module, use_object=False)
                return "ok", ptx.decode(errors="replace")

    def _create(self, triple: str, cpu: str, features: str, opt: int, short_ptr: bool, verify: bool) -> Any:
        self._set("verify-machineinstrs", verify)
        self._set("nvptx-short-ptr", short_ptr)  # A machine reads this once, when it is created.
        target = self.llvm.Target.from_triple(triple)
        machine = target.create_target_machine(cpu, features, opt, codemodel="default")
        machine.set_asm_verbosity(True)
        return machine

    def _set(self, option: str, value: bool) -> None:
        self.llvm.set_option("nvptx-isel", f"--{option}={str(value).lower()}")


def main(parent: str, memory: str, *paths: str) -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and not 0 <= soft <= int(memory):
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), hard))
    _thread.start_new_thread(watch, (int(parent),))
    sys.path += paths
    compiler = Compiler()
    while size := int.from_bytes(requests.read(8)):
        action, *arguments = marshal.loads(requests.read(size))
        reply = marshal.dumps(getattr(compiler, action)(*arguments))
        replies.write(len(reply).to_bytes(8) + reply)
        replies.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
