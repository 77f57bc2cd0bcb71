"""Recognise what LLVM itself prints most often, so that reading it can wait until it is asked for.

Nothing here needs respelling for LLVM 22. Whatever these patterns do not match is parsed at once.
"""

import re

from ...regex import regex

_NAME = r"[-\w.$]++"
_WORDS = (
    "float|i\\d++|ptr|addrspace|x|half|bfloat|double|to|align|poison|undef|true|false|zeroinitializer|null"
    "|inbounds|nuw|nsw|nusw|disjoint|nneg|exact|samesign|volatile|contract|noundef|dereferenceable|splat"
    "|eq|ne|[su][lg][te]|[ou](?:eq|ne)|o[lg][te]"
)
_OPERANDS = rf"""(?: [ ,()<>\[\]{{}}]++ | (?:float,\ )++ | [%@\#]{_NAME} | !(?!mem\.){_NAME}
    | (?:{_WORDS})(?![-\w.$:])
                   | (?:-?\d++ | 0x[HR]?[0-9A-F]++ | [01]\.000000e\+00)(?![-\w.$:]) )*+"""
_RESULT_TYPE = rf"(?:[ ,()<>{{}}]++|-?\d++|(?:{_WORDS}|void|range)\b)*+"
_OPCODES = (
    "extractvalue|insertelement|phi|bitcast|getelementptr|extractelement|shufflevector|insertvalue|load|alloca"
    "|and|or|xor|add|sub|mul|shl|lshr|ashr|[su]div|[su]rem|icmp|fcmp|select|freeze"
    "|fadd|fsub|fmul|fdiv|fneg|[sz]ext|trunc|fpext|fptrunc|ptrtoint|inttoptr"
)
_NEXT_INSTRUCTION = rf"\r?\n\s*+(?:%{_NAME}\ =|(?:store|call|tail|br|ret)\ |\#dbg_)"

LINE = regex(
    rf"""\s*+(?P<whole>
        (?:(?P<name>%{_NAME})\ =\ |(?=store\ |(?:tail\ )?call\ void\ (?!@llvm\.nvvm\.)))(?:tail\ )?
        (?P<opcode>{_OPCODES}|store|(?P<is_call>call))[ ]
        (?(is_call)
            {_RESULT_TYPE}(?:(?P<callee>@{_NAME})|(?P<asm>asm\ (?:sideeffect\ )?"[^"]*+",\ "[^"]*+"))(?=\()
        )
        {_OPERANDS}
    )(?={_NEXT_INSTRUCTION})""",
    re.X | re.A,
)
"""One instruction that fills its line."""

CALL = regex(
    rf"""\s*+(?P<whole>
        (?:(?P<name>%{_NAME})\ =\ )?(?:tail\ )?(?P<opcode>call)\ (?P<type>[^@\r\n]+)
        \ (?P<callee>@llvm\.{_NAME})\((?P<arguments>[^\r\n]*)\)(?P<location>,\ !dbg\ !\d++)?
    )(?={_NEXT_INSTRUCTION})""",
    re.X | re.A,
)
"""A call of an intrinsic, which needs no parsing if its type and its arguments have been read before."""

_LABEL = rf"label\ %{_NAME}"
BRANCH = regex(
    rf"""\s*+(?P<whole>br\ (?:i1\ %{_NAME},\ {_LABEL},\ )?{_LABEL}(?:,\ !dbg\ !\d++)?)
        (?=\r?\n\s*+{_NAME}:)""",
    re.X | re.A,
)
"""One that the label of the next block follows."""

RECORD = regex(rf"\s*+\#dbg_\w++\({_OPERANDS}(?={_NEXT_INSTRUCTION})", re.X | re.A)

_SCALAR = r"(?:i(?:1|8|16|32|64)\b|ptr(?: addrspace\(\d\))?|float|half|double)"
_ATTRIBUTE = r"(?:noundef|immarg|readonly|writeonly|nocapture|captures\(none\)|range\(i32 \d++, \d++\))"
DECLARATION = regex(
    rf"declare (?:noundef )?(?:range\(i32 \d++, \d++\) )?(?:void|{_SCALAR}) (@llvm\.{_NAME})"
    rf"\((?:{_SCALAR}(?: {_ATTRIBUTE})*+(?:, (?!\))|(?=\))))*+\)(?: #\d++)?"
    r"(?=\s++(?:;[^\r\n]*+\s++)*+(?:declare|define|attributes) )",
    re.A,
)
"""Of an intrinsic with only the commonest types and attributes."""

_FIELDS = r'\((?:\w++: (?:!?-?\w++(?: \| \w++)*+|"[^"]*+")(?:, |(?=\))))*+\)'
_ITEMS = r'\{(?:(?:!\d++|!"[^"]*+"|i\d\d? -?\d++|null)(?:, |(?=\})))*+\}'
NODE = regex(rf"\s*+(!\d++) = (?:distinct )?!(\w*+)(?:{_FIELDS}|{_ITEMS})", re.A)
"""A node of metadata that holds only numbers, words, strings and references."""
