"""From PTX back to the intrinsic."""

import random
import re

import pytest

from nvptx_isel import check_ir, describe_intrinsic
from nvptx_isel.tables.load import built_in

SIGNATURES = {}
for one in built_in().signatures():
    SIGNATURES.setdefault(f"{one.family.group}.{one.family.key}", []).append(one)


@pytest.mark.parametrize("family", SIGNATURES)
def test_an_instruction_leads_to_a_call_that_selects_it(family):
    dice = random.Random(family)
    signature = dice.choice(SIGNATURES[family])
    form = built_in().form(signature, dice.choice(list(signature.domain())))
    text = re.sub(r"(?<=\w)\[(\d+)\]", r"\1", form.text())
    (described,) = [one for one in describe_intrinsic(text) if one.intrinsic.name == signature.name]
    found = next(one for one in described.forms if one.text == form.text())
    parameters = re.findall(r"(?:\(|, )((?:[^,(]|\(\d+\))* %[\w.]+)", found.call.partition(signature.name)[2])
    source = f"define void @f({', '.join(parameters)}) {{\n  {found.call}\n  ret void\n}}\n"
    assert check_ir(source, list(found.targets)[-1]).cpu in found.targets


def test_qualifiers_come_in_any_order_and_operands_narrow_the_choice():
    (load,) = describe_intrinsic("cp.async.bulk.tensor.shared::cta.global.mbarrier::complete_tx::bytes.2d")[
        :1
    ]
    assert load.intrinsic.name.endswith("g2s.cta.tile.2d")
    (limit,) = describe_intrinsic("@%p1 setmaxnreg.inc.sync.aligned.u32 232; // more")
    assert [form.immediates for form in limit.forms] == [{"registers": 232}]
