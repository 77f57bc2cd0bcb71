"""For each kind: a module, what LLVM 22 makes of it, and what we make. None is an abort, or a refusal."""

from typing import NamedTuple


class Trigger(NamedTuple):
    source: str
    wrong: str | None
    right: str | None
    cpu: str = "sm_90"
    short_ptr: bool = False


def function(parameters, returns, *lines, head="", attributes=""):
    body = "".join(f"  {line}\n" for line in lines)
    result = "void" if "void" in returns else f"{returns} %r"
    return f"{head}define {returns} @f({parameters}) {attributes}{{\n{body}  ret {result}\n}}\n"


TRIGGERS = {
    "atomic-order": Trigger(
        function("ptr %p", "i32", "%r = atomicrmw add ptr %p, i32 1 seq_cst"),
        r"\tatom\.add",
        r"fence\.sc\.sys;\s+atom\.acquire\.sys\.add",
    ),
    "stride": Trigger(
        function(
            "ptr %p, i32 %i",
            "ptr",
            "%j = add i32 %i, 1",
            "%q = getelementptr i32, ptr %p, i32 %i",
            "store i32 0, ptr %q",
            "%r = getelementptr i32, ptr %p, i32 %j",
        ),
        r"add\.s64\s+%rd\d, %rd\d, 4;",
        r"add\.s32\s+%r\d, %r\d, 1;",
    ),
    "offset": Trigger(
        function(
            "ptr %p, i8 %i",
            "ptr",
            "%j = add i8 %i, 100",
            "%k = sext i8 %j to i64",
            "%r = getelementptr inbounds i32, ptr %p, i64 %k",
        ),
        r", 400;",
        r"add\.s16\s+%rs\d, %rs\d, 100;",
    ),
    "zero-clamp": Trigger(
        function(
            "float %x", "float", "%c = fcmp olt float %x, 0.0", "%r = select i1 %c, float %x, float 0.0"
        ),
        r"min\.",
        r"selp\.f32",
    ),
    "shift-guard": Trigger(
        function(
            "i64 %x, i64 %n",
            "i64",
            "%c = icmp ugt i64 64, %n",
            "%s = shl i64 %x, %n",
            "%r = select i1 %c, i64 %s, i64 0",
        ),
        r"shl\.b64.*\n\tst\.param",
        r"selp\.b64",
    ),
    "padded-vector": Trigger(
        "@g = addrspace(1) global [2 x <3 x i8>] [<3 x i8> splat (i8 1), <3 x i8> <i8 4, i8 5, i8 6>]\n",
        r"\{1, 1, 1, 4",
        r"\{1, 1, 1, 0, 4, 5, 6",
    ),
    "local-alloca": Trigger(
        function(
            "i32 %i",
            "i32",
            "%a = alloca [4 x i32], addrspace(5)",
            "%p = getelementptr i32, ptr addrspace(5) %a, i32 %i",
            "%r = load volatile i32, ptr addrspace(5) %p",
        ),
        r"add\.u64\s+%rd\d, %SP, 0;",
        r"add\.u64\s+%rd\d, %SPL, 0;",
    ),
    "overlap": Trigger(
        function("ptr %p, ptr %q", "void", "%v = load [16 x i64], ptr %p", "store [16 x i64] %v, ptr %q"),
        r"ld\.b8",
        r"(?s)^(?!.*st\.b64.*ld\.b64).*st\.b64",
    ),
    "va-arg": Trigger(
        function("ptr %list", "i64", "%r = va_arg ptr %list, i64"),
        r"ld\.local",
        r"(?s)^(?!.*ld\.local).*, -8;",
    ),
    "float-to-i1": Trigger(
        function("float %x", "i1", "%r = fptoui float %x to i1"), r"setp\.eq", r"setp\.ge\.f32.*0f3F800000"
    ),
    "i1-to-bf16": Trigger(
        function("i1 %b", "bfloat", "%r = sitofp i1 %b to bfloat"), r"selp\S+\s+%r\d, 1, 0", "0xBF80"
    ),
    "shl-nsw": Trigger(
        function("i32 %x", "i64", "%n = add i32 30, 1", "%s = shl nsw i32 %x, %n", "%r = sext i32 %s to i64"),
        r"mul\.wide\.s32",
        r"shl\.b32",
    ),
    "odd-global": Trigger("@g = addrspace(1) global i24 -1\n", r"\.u24", r"\.u32 g = 16777215;"),
    "half-global": Trigger("@g = addrspace(1) global half 1.0\n", None, "g = 15360;"),
    "bf16-ftz": Trigger(
        function(
            "bfloat %a, bfloat %b",
            "i1",
            "%r = fcmp olt bfloat %a, %b",
            attributes='"denormal-fp-math-f32"="preserve-sign" ',
        ),
        r"setp\.lt\.ftz\.bf16",
        r"setp\.lt\.bf16",
    ),
    "odd-parameter": Trigger(function("i24 %x", "ptx_kernel void"), r"\.param \.u24", r"\.param \.b32"),
    "odd-signature": Trigger(
        function("<8 x i8> %x", "<8 x i1>", "%r = trunc <8 x i8> %x to <8 x i1>"),
        r"\[func_retval0\+7\]",
        r"st\.param\.b8\s+\[func_retval0\], [^;]+;\s+ret",
    ),
    "cluster-scope": Trigger(
        function(
            "ptr %p", "void", '%r = cmpxchg ptr %p, i32 0, i32 1 syncscope("cluster") monotonic monotonic'
        ),
        r"\.cluster",
        r"atom\.relaxed\.cta\.cas",
        cpu="sm_80",
    ),
    "singlethread": Trigger(
        function("", "void", 'fence syncscope("singlethread") seq_cst'), None, r"(?s)^(?!.*fence).*ret;"
    ),
    "byval-compare": Trigger(
        function(
            "ptr byval(i32) %p, ptr %q",
            "ptx_kernel void",
            "%c = icmp eq ptr %p, %q",
            "%v = load i32, ptr %p",
            "%s = select i1 %c, i32 0, i32 %v",
            "store i32 %s, ptr %q",
        ),
        None,
        r"setp\.eq\.b64",
    ),
    "rounding": Trigger(
        function("double %x", "i32", "%r = call i32 @llvm.lround.i32.f64(double %x)"),
        None,
        r"cvt\.rzi\.s32\.f64",
    ),
    "i128": Trigger(function("i128 %x", "float", "%r = uitofp i128 %x to float"), None, r"clz\.b64"),
    "empty-parameter": Trigger(
        function("{} %a, i32 %r, [0 x i8] %b", "i32"), None, r"f\(\n\t\.param \.b32 f_param_0\n\)"
    ),
    "packed-global": Trigger(
        "@g = addrspace(1) global <4 x i4> <i4 1, i4 2, i4 3, i4 -1>\n", None, r"\{33, 243\}"
    ),
    "short-byval": Trigger(
        function("ptr byval({ i32, i32 }) align 8 %p", "i32", "%r = load i32, ptr %p"),
        None,
        r"\.param \.align 8 \.b8 f_param_0\[8\]",
        short_ptr=True,
    ),
    "short-signature": Trigger(
        function(
            "ptr addrspace(3) %p", "ptr addrspace(3)", "%r = getelementptr i8, ptr addrspace(3) %p, i32 4"
        ),
        r"\.b64 func_retval0",
        r"\.b32 func_retval0",
        short_ptr=True,
    ),
    "packed-pair": Trigger(
        function("<2 x i32> %x", "<2 x i32>", "%r = call <2 x i32> @llvm.bswap.v2i32(<2 x i32> %x)"),
        None,
        r"prmt",
        cpu="sm_100a",
    ),
    "internal-kernel": Trigger(
        function("ptr %p", "internal ptx_kernel void", "store i8 0, ptr %p"), None, r"\n\.entry f"
    ),
    "alias": Trigger(
        "@g = internal addrspace(1) global i32 7\n@a = alias i32, ptr addrspace(1) @g\n", None, "a = 7;"
    ),
    "name": Trigger(
        function("", "i32", "%r = call i32 @c.d()", head="declare i32 @c.d()\n"), r"c\.d", r"_\$c\$2Ed\$"
    ),
    "narrow-address": Trigger(
        "@s = internal addrspace(4) constant i32 1\n"
        "@g = addrspace(1) global { ptr addrspace(4), i32 } { ptr addrspace(4) @s, i32 7 }\n",
        r"\.u64 g\[1\] = \{s\}",
        None,
        short_ptr=True,
    ),
    "wide-float-global": Trigger(
        "@g = addrspace(1) global [1 x fp128] [fp128 0xL00000000000000003FFF000000000000]\n", None, "255, 63"
    ),
    "odd-store": Trigger(
        function("ptr %p, <3 x i43> %x", "void", "store <3 x i43> %x, ptr %p"), None, r"st\.b"
    ),
    "atomic-vector": Trigger(
        function("ptr %p", "<2 x i32>", "%r = load atomic <2 x i32>, ptr %p monotonic, align 8"),
        None,
        r"ld\.relaxed\.sys\.b64",
    ),
    "canonicalize": Trigger(
        function("bfloat %x", "bfloat", "%r = call bfloat @llvm.canonicalize.bf16(bfloat %x)"),
        None,
        r"mul\.rn\.f64",
        cpu="sm_80",
    ),
    "computed-handle": Trigger(
        function("i64 %x", "i32", "%h = add i64 %x, 1", "%r = call i32 @llvm.nvvm.suq.width(i64 %h)"),
        None,
        r"suq\.width",
    ),
    "event-mask": Trigger(
        function("", "void", "call void @llvm.nvvm.pm.event.mask(i16 -1)"), r"mask\s+-1", "mask 0xffff"
    ),
    "stack-atomic": Trigger(
        function(
            "i32 %i",
            "i32",
            "%a = alloca [4 x i32]",
            "%p = getelementptr i32, ptr %a, i32 %i",
            "store volatile i32 1, ptr %a",
            "%pair = cmpxchg ptr %p, i32 1, i32 5 monotonic monotonic",
            "%r = extractvalue { i32, i1 } %pair, 0",
        ),
        r"\tatom\.",
        r"st\.local",
    ),
    "frem": Trigger(function("float %x, float %y", "float", "%r = frem float %x, %y"), r"div\.rn", "call"),
    "powi": Trigger(
        function(
            "float %x",
            "float",
            "%r = call float @llvm.powi.f32.i32(float %x, i32 1000)",
            attributes="optsize ",
        ),
        None,
        r"mul\.rn\.f32",
    ),
    "exponents": Trigger(
        function("half %x, i64 %n", "half", "%r = call half @llvm.ldexp.f16.i64(half %x, i64 %n)"),
        r"mul\.rn\.f16",
        r"min\.s64",
    ),
    "circular-global": Trigger(
        "@g = addrspace(1) global { ptr addrspace(1), i32 } { ptr addrspace(1) @g, i32 7 }\n",
        None,
        r"= \{g, 7\}",
    ),
    "denormal-input": Trigger(
        function(
            "float %x",
            "float",
            "%r = fmul float %x, 4.0",
            attributes='"denormal-fp-math"="preserve-sign,ieee" ',
        ),
        r"\.ftz",
        r"mul\.rn\.f32",
    ),
    "stray-ftz": Trigger(
        function(
            "float %x", "float", "%r = fneg float %x", attributes='"denormal-fp-math-f32"="preserve-sign" '
        ),
        r"neg\.ftz",
        r"xor\.b32",
    ),
    "odd-load": Trigger(
        function("ptr %p", "<5 x i8>", "%v = load <5 x i8>, ptr %p, align 2", "%r = freeze <5 x i8> %v"),
        None,
        r"ld\.b8",
        "sm_100a",
    ),
    "byval-use": Trigger(
        function(
            "ptr byval(i32) align 4 %a, ptr %q",
            "ptx_kernel void",
            "%b = freeze ptr %a",
            "%x = load i32, ptr %b",
            "store i32 %x, ptr %q",
        ),
        None,
        r"ld\.param",
    ),
    "atomic-loop": Trigger(
        function("ptr %p", "i32", "%r = atomicrmw nand ptr %p, i32 5 monotonic"),
        r"\tld\.b32",
        r"ld\.relaxed\.sys\.b32",
    ),
    "zero-widened": Trigger(
        function(
            "float %f",
            "double",
            "%x = fpext float %f to double",
            "%c = fcmp ogt double %x, 0.0",
            "store volatile i1 %c, ptr addrspace(3) null",
            "%r = select i1 %c, double 0.0, double %x",
        ),
        r"fcmp oge",
        r"setp\.gt\.f64",
    ),
}
