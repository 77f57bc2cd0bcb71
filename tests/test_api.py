"""The library's inputs, and its promises to the process that hosts it."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from llvmlite import binding
from support import RUBIN, TESTS, codes, copies, kernel, store

import nvptx_isel
from nvptx_isel import CompileError, UsageError, builder, compile_ir
from nvptx_isel.compiler.backend import ptxas
from nvptx_isel.compiler.options import Keywords, Options

SOURCE = kernel(store("%s"))
FATAL = kernel('call void asm sideeffect "", "y"(i32 %x)')


def test_the_public_names(snapshot):
    public = [getattr(home, name) for home in (nvptx_isel, builder) for name in home.__all__]
    public += [method for name, method in vars(builder.TensorCopies).items() if name[0] != "_"]
    signatures = {
        item.__name__: " ".join(inspect.signature(item).parameters)
        for item in public
        if item is not UsageError and item is not builder.TENSOR_MAP
    }
    assert signatures == snapshot


def test_every_kind_of_source(tmp_path):
    (tmp_path / "k.ll").write_text(SOURCE)
    parsed = binding.parse_assembly(SOURCE)
    sources = [SOURCE.encode(), tmp_path / "k.ll", parsed, parsed.as_bitcode(), bytearray(SOURCE.encode())]
    assert {compile_ir(source, "sm_90").ptx for source in sources} == {compile_ir(SOURCE, "sm_90").ptx}
    with pytest.raises(TypeError, match="not int"):
        compile_ir(3, "sm_90")


def test_the_result():
    result = compile_ir(RUBIN, cpu="sm_107a")
    assert (result.cpu, result.ptx_version, result.kernels) == ("sm_107a", "9.4", ("broadcast",))
    assert [(s.function, s.line) for s in result.selections] == [("broadcast", 18), ("broadcast", 32)]
    assert copies(result.ptx)[0].startswith(result.selections[1].opcode + " ")


def test_the_version_rises_for_llvms_own_instructions_unless_it_is_given():
    source = kernel("call void @llvm.nvvm.fence.proxy.tensormap_generic.release.gpu()")
    assert compile_ir(source, "sm_90").ptx_version == "8.3"
    with pytest.raises(CompileError, match=r"help: pass -mattr=\+ptx83"):
        compile_ir(source, "sm_90", ptx=80)


def test_a_module_does_not_depend_on_the_one_before():
    path = TESTS / "kernels" / "clang22_noinline_reduce.ll"
    first = compile_ir(path, "sm_90a").ptx
    assert "callseq 0" in first
    assert compile_ir(path, "sm_90a").ptx == first


def test_nothing_is_printed_when_llvm_aborts(capfd):
    assert codes(FATAL, function=compile_ir) == ["llvm"]
    assert copies(compile_ir(SOURCE, "sm_90").ptx)
    assert capfd.readouterr() == ("", "")


def test_threads_with_different_options_get_their_own_answers():
    def work(job):
        source, cpu, short_ptr = job
        try:
            return compile_ir(source, cpu, short_ptr=short_ptr).ptx
        except CompileError as error:
            return str(error)

    jobs = list(product([SOURCE, SOURCE, SOURCE, FATAL], ["sm_90a", "sm_107f"], [False, True]))
    wanted = list(map(work, jobs))
    assert len(set(wanted)) == 5
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, jobs * 3)) == wanted * 3


def test_the_hosts_llvm_keeps_its_options():
    compile_ir(SOURCE, "sm_90", short_ptr=True)
    binding.initialize_all_targets()
    machine = binding.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine()
    assert "p3:32" not in str(machine.target_data)


def test_an_error_crosses_a_process_boundary():
    with pytest.raises(CompileError) as raised:
        compile_ir("nonsense", "sm_90")
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics == raised.value.diagnostics


def test_a_diagnostic_is_found_under_the_name_that_older_pickles_have():
    assert pickle.loads(b"cnvptx_isel.diagnostics\nDiagnostic\n.") is nvptx_isel.Diagnostic


def test_a_missing_ptxas_says_what_to_install(monkeypatch):
    monkeypatch.setattr(ptxas, "find_ptxas", lambda: None)
    with pytest.raises(CompileError, match=r"none was found(?s:.*)nvidia-cuda-nvcc"):
        compile_ir(SOURCE, "sm_90").cubin()


def test_the_keywords_are_the_options():
    others = {"cpu", "ptx", "short_ptr", "opt", "triple", "verify_machineinstrs"}
    assert {*Keywords.__annotations__, *others} == set(Options._fields)
