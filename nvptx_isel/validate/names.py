"""Names that are used and not declared, or declared twice, and words that are no instruction."""

import re
from collections import Counter
from collections.abc import Iterator

from ..ptx.body import Statement
from ..ptx.module import Function, Module

_MNEMONICS = """
    abs activemask add addc alloca and applypriority atom bar barrier bfe bfi bfind bmsk bra brev brkpt brx
    call clmad clusterlaunchcontrol clz cnot copysign cos cp createpolicy cvt cvta discard div dp2a dp4a
    elect ex2 exit fabric fence fma fns getctarank griddepcontrol isspacep istypep ld ldmatrix ldu lg2 lop3
    mad mad24 madc mapa match max mbarrier membar min mma mov movmatrix mul mul24 multimem nanosleep neg not
    or pmevent popc prefetch prefetchu prmt rcp red redux rem ret rsqrt sad selp set setmaxnreg setp shf
    shfl shl shr sin slct spcompress spdecompress sqrt st stackrestore stacksave stmatrix sub subc suld suq
    sured sust szext tanh tcgen05 tensormap testp tex tld4 trap txq vabsdiff vabsdiff2 vabsdiff4 vadd vadd2
    vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vote vset vset2 vset4 vshl vshr vsub vsub2
    vsub4 wgmma wmma xor
"""
MNEMONICS = frozenset(_MNEMONICS.split())
_PREDEFINED = re.compile(
    r"""_ | WARP_SZ | %(?: n?tid | n?ctaid | laneid | n?warpid | n?smid | gridid | n?clusterid | cluster_\w+
      | is_explicit_cluster | lanemask_\w+ | clock\w* | pm\d(?:_64)? | envreg\d+ | globaltimer\w*
      | \w+_smem_\w+ | current_graph_exec | locality_domain\w* | perctamemory\w* )""",
    re.X,
)


def name_mistakes(module: Module, function: Function, statement: Statement) -> Iterator[str]:
    if not statement.opcode:
        yield "this is not an instruction"
        return
    if statement.words[0] not in MNEMONICS:
        yield f"PTX has no instruction {statement.words[0][:80]}"
    if statement.guard:
        guard = function.declaration(statement.scope, statement.guard)
        if not guard or guard.type != "pred":
            yield f"{statement.guard[:80]} is not declared as a predicate"
    for name in statement.operands.identifiers():
        if not _is_declared(module, function, statement.scope, name):
            yield f"{name[:80]} is not declared"


def _is_declared(module: Module, function: Function, scope: int, name: str) -> bool:
    if function.declaration(scope, name) or name in module.symbols or _PREDEFINED.fullmatch(name):
        return True
    return function.body.label(scope, name) is not None


def duplicates(function: Function) -> Iterator[str]:
    counts = Counter((one.scope, one.name, one.copies is None) for one in function.body.declarations)
    for (_, name, _), count in counts.items():
        if count > 1:
            yield f"{function.name[:80]} declares {name[:80]} twice in one scope"
