"""The child process: it parses, verifies, links, optimises and compiles with llvmlite.

It runs as a script and imports nothing from this package. Requests come on standard input and replies leave
on standard output, each a marshalled tuple. Whatever LLVM prints goes to standard error.
"""

import gc
import marshal
import os
import resource
import sys
import threading
import time
from typing import Any

gc.disable()  # The import makes many objects and no garbage, and a cold start waits for it.
from llvmlite import binding as llvm  # noqa: E402

gc.freeze()
gc.enable()

Machine = tuple[str, str, str, int]
"""A triple, a processor, its features and the -O level."""


class Refusal(Exception):
    """A status, and LLVM's message."""


def watch(parent: int) -> None:
    """End with the parent, even in the middle of a compilation."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


def _new_machine(machine: Machine) -> Any:
    triple, cpu, features, opt = machine
    return llvm.Target.from_triple(triple).create_target_machine(cpu, features, opt, codemodel="default")


class Compiler:
    def __init__(self) -> None:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        self._settings: dict[str, str] = {}
        self._owned: list[Any] = []
        self._last_machine: Machine | None = None
        self._spare_machines: dict[Machine, Any] = {}

    def serve(self, settings: dict[str, str], action: str, *arguments: object) -> tuple[str, str]:
        for name, value in settings.items():
            if self._settings.get(name) != value:
                self._settings[name] = value
                self._spare_machines.clear()  # A machine reads some options when it is made.
                llvm.set_option("nvptx-isel", f"--{name}={value}")
        # A context never frees its types and constants, so each request gets its own.
        self._context = self._own(llvm.create_context())
        try:
            return "ok", getattr(self, action)(*arguments)
        except Refusal as refusal:
            return refusal.args[0], refusal.args[1]

    def _own(self, thing: Any) -> Any:
        self._owned.append(thing)
        return thing

    def tidy(self) -> None:
        """Free what a request made, and get ready for one like it. The host does not wait for that."""
        while self._owned:
            self._owned.pop().close()
        if self._last_machine and self._last_machine not in self._spare_machines:
            self._spare_machines = {self._last_machine: _new_machine(self._last_machine)}

    def _parse(self, code: str | bytes) -> Any:
        parse = llvm.parse_assembly if isinstance(code, str) else llvm.parse_bitcode
        try:
            return self._own(parse(code, self._context))
        except RuntimeError as error:
            raise Refusal("parse", str(error)) from None

    def _read(self, text: str) -> Any:
        module = self._parse(text)
        try:
            module.verify()
        except RuntimeError as error:
            raise Refusal("verify", str(error)) from None
        return module

    def _machine(self, machine: Machine) -> Any:
        """A machine numbers call sites across modules, so each module gets its own."""
        self._last_machine = machine
        return self._own(self._spare_machines.pop(machine, None) or _new_machine(machine))

    def _pass_builder(self, machine: Machine) -> Any:
        tuning = self._own(llvm.create_pipeline_tuning_options(speed_level=machine[3]))
        return self._own(llvm.create_pass_builder(self._machine(machine), tuning))

    def disassemble(self, bitcode: bytes) -> str:
        return str(self._parse(bitcode))

    def verify(self, text: str) -> str:
        self._read(text)
        return ""

    def compile(self, text: str, machine: Machine) -> str:
        module, target = self._read(text), self._machine(machine)
        target.set_asm_verbosity(True)
        try:
            ptx: str = target.emit_assembly(module)
        except UnicodeDecodeError as error:  # Comments and file names hold whatever bytes the IR had.
            return error.object.decode(errors="replace")
        return ptx

    def link(self, text: str, libraries: list[str | bytes], machine: Machine, optimize: bool) -> str:
        module, builder = self._read(text), self._pass_builder(machine)
        if libraries:
            self._link(module, libraries)
            passes = self._own(llvm.create_new_module_pass_manager())
            passes.add_always_inliner_pass()
            passes.add_global_dead_code_eliminate_pass()
            passes.run(module, builder)
        if optimize:
            self._own(builder.getModulePassManager()).run(module, builder)
        return str(module)

    def _link(self, module: Any, libraries: list[str | bytes]) -> None:
        """The linker takes a linkonce definition only if it is used, and the first of several weak ones."""
        own = {function.name for function in module.functions if not function.is_declaration}
        first, *others = parsed = [self._parse(library) for library in libraries]
        for library in parsed:
            library.triple, library.data_layout = module.triple, module.data_layout
        try:
            for other in others:
                self._set_linkage(first, "weak_odr")
                self._set_linkage(other, "weak_odr")
                first.link_in(other)
            self._set_linkage(first, "linkonce_odr")
            module.link_in(first)
        except RuntimeError as error:
            raise Refusal("link", str(error)) from None
        for function in module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = "internal"
                if not any(b"noinline" in words.split() for words in function.attributes):
                    function.add_function_attribute("alwaysinline")

    def _set_linkage(self, library: Any, linkage: str) -> None:
        for value in *library.functions, *library.global_variables:
            if not value.is_declaration and value.linkage.name not in ("internal", "private", "appending"):
                value.linkage = linkage

    def flatten(self, text: str, machine: Machine) -> str:
        """Inline every call and promote every stack slot that can be."""
        module = self._read(text)
        for function in module.functions:
            if not function.is_declaration:
                function.add_function_attribute("alwaysinline")
        passes = self._own(llvm.create_new_module_pass_manager())
        passes.add_sroa_pass()
        for _ in range(2):  # A call through a pointer may become a direct one.
            passes.add_always_inliner_pass()
            passes.add_sroa_pass()
            passes.add_sccp_pass()
        passes.add_dead_code_elimination_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(module, self._pass_builder(machine))
        return str(module)


def main(parent: str, memory: str) -> None:
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and not 0 <= soft <= int(memory):
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), hard))
    threading.Thread(target=watch, args=[int(parent)], daemon=True).start()
    compiler = Compiler()
    while requests.peek():
        marshal.dump(compiler.serve(*marshal.load(requests)), replies)
        replies.flush()
        compiler.tidy()
    os._exit(0)  # Freeing LLVM piece by piece would be slow.


if __name__ == "__main__":
    main(*sys.argv[1:])
