"""Each workaround mends its fault, in other spellings too, and costs other modules nothing."""

import re
from itertools import product

import pytest
from support import KERNELS, assemble, bodies, diagnose, needs_ptxas, options_of, recorded
from triggers import TRIGGERS, function

from nvptx_isel import compile_ir, explain_ir, lower_ir, upgrade_ir
from nvptx_isel.compiler.errata.kinds import KINDS_OF_THE_OPTIMISER

pytestmark = needs_ptxas
OF_EVERY_MODULE = "stride", "offset"
each_kind = pytest.mark.parametrize("kind", [kind for kind in TRIGGERS if TRIGGERS[kind].right])


def options(kind):
    return {
        "cpu": TRIGGERS[kind].cpu,
        "short_ptr": TRIGGERS[kind].short_ptr,
        "optimize": kind in KINDS_OF_THE_OPTIMISER,
    }


@each_kind
def test_the_fault_is_gone_and_is_listed_with_its_line(kind, tmp_path):
    source, wrong, right, *_ = TRIGGERS[kind]
    ptx = compile_ir(source, **options(kind)).ptx
    assert re.search(right, ptx), ptx
    assert not re.search(wrong or "nvptx-isel", ptx)
    assemble(ptx, tmp_path)
    lines = [one.line for one in explain_ir(source, **options(kind)).workarounds if one.kind == kind]
    assert lines or kind in OF_EVERY_MODULE
    assert set(lines) <= set(range(1, source.count("\n") + 1))
    assert upgrade_ir(source) == source


@each_kind
def test_it_holds_at_every_level_with_the_optimiser_and_with_line_breaks(kind, tmp_path):
    source = TRIGGERS[kind].source.replace(", ", " , ; a comment\n\t")
    for opt, optimize in product([0, 3], [False, True]):
        assemble(compile_ir(source, **options(kind) | {"opt": opt, "optimize": optimize}).ptx, tmp_path)
    assert kind in [*OF_EVERY_MODULE, *(one.kind for one in explain_ir(source, **options(kind)).workarounds)]


@pytest.mark.parametrize("kind", ["atomic-order", "zero-clamp", "shift-guard", "float-to-i1"])
def test_it_holds_in_linked_code(kind):
    library = TRIGGERS[kind].source
    head = library.partition(" {\n")[0]
    caller = f"{head.replace('define', 'declare')}\n@used = addrspace(1) global ptr @f\n"
    assert re.search(TRIGGERS[kind].right, compile_ir(caller, "sm_90", link=[library.encode()]).ptx)


def test_a_short_address_is_never_written_over_the_next_field():
    (error,) = diagnose(TRIGGERS["narrow-address"].source, function=compile_ir, short_ptr=True)
    assert (error.code, error.line) == ("unsupported", 2)


def test_a_trigger_that_the_optimiser_makes():
    source = function("i1 %b", "bfloat", "%wide = sext i1 %b to i32", "%r = sitofp i32 %wide to bfloat")
    assert "0xBF80" in compile_ir(source, "sm_90", optimize=True).ptx


@pytest.mark.parametrize(
    "source",
    [
        function(
            "<2 x double> %x",
            "void",
            "%a = fptosi <2 x double> %x to <2 x i1>",
            "store <2 x i1> %a, ptr null",
        ),
        function(
            "<2 x i1> %x",
            "void",
            "%a = sitofp <2 x i1> %x to <2 x bfloat>",
            "store <2 x bfloat> %a, ptr null",
        ),
        function(
            "<2 x half> %x",
            "void",
            "%a = call <2 x i64> @llvm.llrint.v2i64.v2f16(<2 x half> %x)",
            "store <2 x i64> %a, ptr null",
        ),
        function(
            "<2 x float> %x",
            "void",
            "%a = call { <2 x float>, <2 x float> } @llvm.modf.v2f32(<2 x float> %x)",
            "store { <2 x float>, <2 x float> } %a, ptr null",
        ),
        function(
            "<2 x double> %x",
            "void",
            "%a = fptosi <2 x double> %x to <2 x i96>",
            "store <2 x i96> %a, ptr null",
        ),
        function(
            "ptr %p, ptr %q",
            "void",
            "%v = load [4000 x i8], ptr %p",
            "store i8 0, ptr %p",
            "store [4000 x i8] %v, ptr %q",
        ),
        function(
            "",
            "void",
            "%a = alloca i8, addrspace(5)",
            "call void @llvm.lifetime.start.p5(ptr addrspace(5) %a)",
            "store volatile i8 0, ptr addrspace(5) %a",
        ),
        function(
            "ptr %p",
            "void",
            "%a = load atomic i128, ptr %p seq_cst, align 16",
            "store atomic i128 %a, ptr %p seq_cst, align 16",
        ),
        function("ptr %p", "void", '%a = atomicrmw nand ptr %p, i8 1 syncscope("singlethread") acquire'),
        "%e = type { {}, [0 x i32] }\ndeclare void @g(%e, i32, ...)\n"
        + function(
            "%e %0, i32 %1", "void", "%3 = add i32 %1, 1", "call void (%e, i32, ...) @g(%e %0, i32 %3)"
        ),
        "%t = type <{ i8, [2 x { <3 x i5>, i33 }] }>\n@g = addrspace(1) global %t <{ i8 1, [2 x { "
        "<3 x i5>, i33 }] [{ <3 x i5>, i33 } { <3 x i5> splat (i5 -1), i33 -1 }, { <3 x i5>, i33 } "
        "zeroinitializer] }>",
        "@g = external addrspace(3) global i24\n@h = addrspace(3) global i48 undef, align 8\n"
        + function("", "void", "store i48 1, ptr addrspace(3) @h", "store i24 1, ptr addrspace(3) @g"),
    ],
)
def test_other_spellings_compile_and_assemble(source, tmp_path):
    assemble(compile_ir(source, "sm_90").ptx, tmp_path)


def test_a_call_passes_a_byval_parameter_as_its_callee_takes_it(tmp_path):
    callee = TRIGGERS["short-byval"].source.replace("define", "define internal")
    caller = "define i32 @g(ptr %p) { %r = call i32 @f(ptr byval({ i32, i32 }) align 8 %p) ret i32 %r }"
    ptx = compile_ir(callee + caller, "sm_90", short_ptr=True).ptx
    assert "callprototype" not in ptx
    assert re.findall(r"\.align (\d+) \.b8\s+(?:f_param_0|param0)\[8\]", ptx) == ["8", "8"]
    assemble(ptx, tmp_path)


@pytest.mark.parametrize(
    "call",
    [
        "%r = tail call nonnull align 4 dereferenceable(4) P @same(P returned align 4 %a) #0 ret P %r",
        "call P @same(P null) ret P %1",
        "%r = call noalias P @outside(P %a) ret P %r",
        "%r = call P (P, ...) @many(P %a, P %a) ret P %r",
        "%r = musttail call P %p(P noundef nonnull %a, ptr %p) ret P %r",
        "%r = call P (P, ...) %p(P %a, P %a) ret P %r",
        "call void %p(i8 0, P %a) call i32 %p(P %a) ret P %a",
    ],
)
@pytest.mark.parametrize("space", [3, 6])
def test_a_call_passes_a_short_pointer_as_its_callee_takes_it(call, space):
    source = f"""
        define nonnull align 4 P @same(P returned align 4 %a) noinline {{ ret P %a }}
        declare noalias P @outside(P returned)
        declare P @many(P, ...)
        define P @f(P %a, ptr %p) {{ {call} }}
        attributes #0 = {{ nounwind }}
    """.replace("P", f"ptr addrspace({space})")
    assert compile_ir(source, "sm_90", short_ptr=True).assemble(["-c"])


@pytest.mark.parametrize(
    "source",
    [
        "@a = global i8 0\n@g = global { i24, i8 } { i24 ptrtoint (ptr @a to i24), i8 1 }",
    ],
)
def test_what_cannot_be_mended_is_refused_on_its_line(source):
    assert [(d.code, d.line) for d in diagnose(source, "sm_90", compile_ir)] == [("unsupported", 2)]


@pytest.mark.parametrize(
    ("compare", "arms", "is_fenced"),
    [
        ("ogt float %x, 0.0", "float %x, float 0.0", False),
        ("ogt float 0.0, %x", "float %x, float 0.0", True),
        ("ult float %x, 0.0", "float 0.0, float %x", True),
        ("ogt float %x, -0.0", "float %x, float -0.0", True),
        ("olt float %x, 0.0", "float %x, float -0.0", False),
        ("olt float %x, 1.0", "float %x, float 1.0", False),
    ],
)
def test_only_a_clamp_that_could_change_a_zero_is_fenced(compare, arms, is_fenced):
    source = function("float %x", "float", f"%c = fcmp {compare}", f"%r = select i1 %c, {arms}")
    assert ("arithmetic.fence" in lower_ir(source, "sm_90").ir) == is_fenced


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_a_module_without_a_trigger_is_not_rewritten(path):
    assert explain_ir(path, **options_of(path)).workarounds == ()


def test_a_native_atomic_has_the_order_and_scope_of_llvm_24():
    def ordering(text):
        return re.findall(
            r"\b(?:atom|fence)\.(?:relaxed|acquire|release|acq_rel|sc)\.(?:cta|cluster|gpu|sys)", text
        )

    rows = [
        row
        for row in recorded("atomics.tsv")
        if row["target"] == "sm_90"
        and row["operation"] not in ("fence", "load", "store", "cmpxchg")
        and "cas" not in row["llvm24"]
        and row["type"] not in ("i8", "i16")
    ]
    text = ""
    for n, row in enumerate(rows):
        scope = "" if row["syncscope"] == "-" else f'syncscope("{row["syncscope"]}")'
        pointer, value = f"ptr addrspace({row['addrspace']}) %p", f"{row['type']} %v"
        text += (
            f"define void @f{n}({pointer}, {value}) {{ atomicrmw {row['operation']} {pointer}, {value} "
            f"{scope} {row['ordering']} ret void }}\n"
        )
    assert len(rows) > 50
    for row, body in zip(rows, bodies(compile_ir(text, "sm_90").ptx), strict=True):
        assert (ordering(body) or ["atom.relaxed.gpu"]) == ordering(row["llvm24"]), row


def test_below_sm_70_an_order_is_a_membar():
    ptx = compile_ir(TRIGGERS["atomic-order"].source, "sm_60").ptx
    assert re.findall(r"membar\S+|atom\S+", ptx) == ["membar.sys;", "atom.sys.add.u32", "membar.sys;"]


def kinds_in(source, cpu="sm_90", **options):
    return {one.kind for one in explain_ir(source, cpu, **options).workarounds}


@pytest.mark.parametrize(
    ("width", "size"), [(1, 1), (4, 1), (8, 1), (9, 2), (24, 4), (33, 8), (64, 8), (96, 16)]
)
@pytest.mark.parametrize("opt", [0, 2])
def test_a_kernels_odd_parameter_is_read_within_its_bytes(width, size, opt, tmp_path):
    source = function(f"i{width}, ptr %p", "ptx_kernel void", f"store i{width} %0, ptr %p")
    result = compile_ir(source, "sm_90", opt=opt)
    assert result.launches["f"].parameters[0].size == size
    assert all(int(offset) < size for offset in re.findall(r"f_param_0\+(\d+)", result.ptx))
    assert ("odd-parameter" in kinds_in(source)) == (width not in (1, 8, 64))
    assemble(result.ptx, tmp_path)


@pytest.mark.parametrize(
    ("lines", "is_masked"),
    [
        (["%c = icmp ult i64 %n, 16", "%m = trunc i64 %n to i16", "%s = lshr i16 1, %m"], True),
        (["%c = icmp uge i64 %n, 32", "%m = trunc i64 %n to i32", "%s = ashr i32 7, %m"], True),
        (["%w = add i64 60, 3", "%c = icmp ugt i64 %n, %w", "%s = shl i64 1, %n"], True),
        (["%c = icmp ult i64 %n, 100", "%s = shl i64 1, %n"], False),
        (["%m = trunc i64 %n to i32", "%c = icmp ult i32 %m, 32", "%s = shl i32 1, %m"], False),
    ],
)
def test_a_shift_is_masked_if_a_wide_amount_is_compared_with_a_width(lines, is_masked):
    assert ("shift-guard" in kinds_in(function("i64 %n", "void", *lines))) == is_masked


@pytest.mark.parametrize(
    ("lines", "is_dropped"),
    [
        (["%s = shl nuw nsw <2 x i16> zeroinitializer, <i16 1, i16 15>"], True),
        (["%a = or i32 %n, 31", "%b = and i32 %a, 31", "%s = shl nsw i32 1, %b"], True),
        (["%a = trunc i32 %n to i16", "%s = shl nsw i16 1, %a"], False),
        (["%s = shl nsw i32 %n, 15", "%t = shl nsw i32 1, %n", "%u = shl nsw i64 1, 63"], False),
    ],
)
def test_nsw_is_dropped_if_the_amount_may_be_the_last_bit(lines, is_dropped):
    assert ("shl-nsw" in kinds_in(function("i32 %n", "void", *lines))) == is_dropped


@pytest.mark.parametrize(
    ("lines", "is_hidden"),
    [
        (["%i = add i32 %a, %a"], True),
        (["%i = xor i32 %a, 2147483648"], True),
        (["%i = xor i32 %a, 4"], False),
        (["%j = add nsw i32 %a, 1", "%i = mul i32 %j, 3"], True),
        (["%j = add nsw i32 %a, 1", "%i = mul nsw i32 %j, 3"], False),
        (["%j = add nuw nsw i64 %w, 1", "%i = trunc i64 %j to i32"], True),
        (
            ["%h = trunc i32 %a to i8", "%j = add nsw i8 %h, 1", "%i = zext i8 %j to i32"],
            True,
        ),
        (["%h = trunc i32 %a to i8", "%j = add nuw i8 %h, 1", "%i = zext i8 %j to i32"], False),
        (["%h = trunc i32 %a to i1", "%j = xor i1 %h, true", "%i = sext i1 %j to i32"], True),
    ],
)
def test_an_index_that_may_wrap_is_hidden_from_a_callers_own_llvm(lines, is_hidden):
    addresses = "%q = getelementptr i8, ptr %p, i32 %a", "%r = getelementptr i8, ptr %p, i32 %i"
    source = function("ptr %p, i32 %a, i64 %w", "ptr", *lines, *addresses)
    assert ('asm ""' in lower_ir(source, "sm_90").ir) == is_hidden


@pytest.mark.parametrize(
    ("lines", "is_fenced"),
    [
        (["%d = fcmp ole float %x, 0.0", "%c = xor i1 %d, true", "%y = fneg float %f"], False),
        (["%d = fcmp oge float %x, 0.0", "%c = xor i1 %d, true", "%y = fneg float %f"], True),
        (["%d = fcmp olt float %x, 0.0", "%c = freeze i1 %d", "%y = fneg float %f"], True),
        (["%c = fcmp olt float %x, 0.0", "%y = fneg float %g"], False),
        (["%c = icmp slt i32 0, 1", "%y = fneg float %f"], False),
    ],
)
def test_a_clamp_is_found_through_negations_and_repeated_values(lines, is_fenced):
    source = function(
        "float %f, float %g", "float", "%x = fneg float %f", *lines, "%r = select i1 %c, float %y, float 0.0"
    )
    assert ("zero-clamp" in kinds_in(source)) == is_fenced


@pytest.mark.parametrize("empty", ["{}", "[0 x i32]", "<{ [0 x i8] }>", "ptr byval({})"])
def test_each_spelling_of_an_empty_parameter_is_removed(empty, tmp_path):
    source = function(f"i32 %r, {empty} %e", "i32")
    ptx = compile_ir(source, "sm_90").ptx
    assert "f_param_1" not in ptx
    assemble(ptx, tmp_path)


def test_a_vector_that_stands_alone_has_no_padding_to_lose():
    assert kinds_in("@g = addrspace(1) global <3 x i32> <i32 1, i32 2, i32 3>") == set()


def test_each_compare_of_bf16_is_listed():
    compares = "%c = fcmp olt bfloat %a, %b", "%r = fcmp ogt bfloat %a, %b"
    source = function(
        "bfloat %a, bfloat %b", "i1", *compares, attributes='"denormal-fp-math"="preserve-sign" '
    )
    assert [one.line for one in explain_ir(source, "sm_90").workarounds if one.kind == "bf16-ftz"] == [2, 3]


@pytest.mark.parametrize(
    ("lines", "is_fenced"),
    [
        (["%c = fcmp olt double 0.0, %d"], True),
        (["%c = fcmp olt double %d, 1.0"], False),
        (["%x = fadd double %d, %d", "%c = fcmp olt double %x, 0.0"], False),
        (["%x = call double @other()", "%c = fcmp olt double %x, 0.0"], True),
        (["%x = call double @llvm.sqrt.f64(double %d)", "%c = fcmp olt double %x, 0.0"], False),
        (["%slot = alloca double", "%x = load double, ptr %slot", "%c = fcmp olt double %x, 0.0"], True),
        (["%x = load double, ptr %p", "%c = fcmp olt double %x, 0.0"], False),
    ],
)
def test_a_compare_is_fenced_if_the_optimiser_may_find_its_operand_widened(lines, is_fenced):
    other = "define double @other() {\n  %wide = fpext float -0.0 to double\n  ret double %wide\n}\n"
    source = function("double %d, ptr %p", "i1", *lines, "%r = freeze i1 %c", head=other)
    kinds = [one.kind for one in explain_ir(source, "sm_90", optimize=True).workarounds]
    assert ("zero-widened" in kinds) == is_fenced
