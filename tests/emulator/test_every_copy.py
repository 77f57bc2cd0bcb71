"""Every tensor and bulk form of the tables runs, and moves the bytes that it should."""

import numpy as np
import pytest
from emulator_forms import forms_of, statement
from launching import MEET, loaded, ptx, stored

from nvptx_isel.emulator import TensorMap, run
from nvptx_isel.tables.load import built_in

FAMILIES = [key for key in built_in().main.families if key not in ("cp_async", "mbarrier_init")]
COMBINED = {"add": 8, "min": 3, "max": 5, "inc": 4, "dec": 2, "and": 1, "or": 7, "xor": 6}
"""What each reduction makes of 3 in global memory and 5 in shared memory."""
WAITED = "first: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra first;"
NUMBERS = {"size": 16, "mc": 3, "byte_mask": 0xFFFF, "strides": 4}


def operand(slot):
    name = slot.param.name
    if name in ("dst", "src"):
        return "other0" if slot.type == "ptr addrspace(1)" else "tile"
    if name == "sizes":
        return "15" if slot.label == "sizes[0]" else "0"
    return {"mbar": "bar", "tmap": "map", "addr": "other0"}.get(name) or str(NUMBERS.get(name, 0))


def tensor_of(form, fill):
    """An array whose first row is all that a copy finds, its map, and how many rows the copy moves."""
    rank, mode = int(form.facts.get("rank", 1)), form.facts.get("mode", "tile")
    array = np.full([1] * (rank - 1) + [16], fill, np.uint32)
    mapped = array if form.facts.get("override", "none") == "none" else np.zeros_like(array)
    if mode.startswith("tile"):
        return array, TensorMap(mapped, array.shape), 1 if mode == "tile" else 4
    corners, kind = [0] * (rank - 2 if mode == "im2col" else 1), mode.removeprefix("im2col.").replace(".", "")
    return (
        array,
        TensorMap.im2col(mapped, 1, 16, lower=corners, upper=corners, mode=kind, swizzle=64),
        128 if "128" in mode else 1,
    )


def check_load(form, text):
    array, tensor_map, rows = tensor_of(form, 5)
    size, ctas = 64 * rows if "tensor" in form.opcode else 16, 1 + ("multicast" in form.opcode)
    is_paired = ctas == 2 and "cta_group::2" in form.opcode
    if is_paired:  # Both copies signal the first CTA, which then tells the second.
        peer = "mov.u32 r, bar; mapa.shared::cluster.u32 r, r, 1;"
        text = f"mbarrier.expect_tx.shared.b64 [bar], {size}; {text} {WAITED} {peer}"
        text += " mbarrier.arrive.release.cluster.shared::cluster.b64 _, [r];"
    got, _ = loaded(text, tensor_map, size, ctas=ctas, others=[array], is_paired=is_paired)
    assert (got.view(np.uint32)[:, : min(size, 64) // 4] == 5).all(), text


def check_store(form, text):
    array, tensor_map, rows = tensor_of(form, 3)
    stored(text, tensor_map, np.full((rows, 16), 5, np.uint32), [array])
    wanted = next((COMBINED[word] for word in form.opcode.split(".") if word in COMBINED), 5)
    assert (array.reshape(-1)[: 16 if "tensor" in form.opcode else 4] == wanted).all(), text


def check_between_ctas(text):
    lines = [
        (
            "mov.u32 r, %cluster_ctarank; add.u32 r1, r, 7; st.shared.v4.b32 [tile], {r1, r1, r1, r1}; "
            "fence.proxy.async;"
        ),
        f"mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16; {MEET}",
        (
            "xor.b32 r1, r, 1; mov.u32 r2, bar; mapa.shared::cluster.u32 r2, r2, r1; "
            "mapa.shared::cluster.u32 r3, mine, r1;"
        ),
        text.replace("[tile]", "[r3 + 16]", 1).replace("[bar]", "[r2]"),
        (
            f"{WAITED} ld.shared.b32 r1, [tile + 28]; mad.wide.u32 out, r, 4, out; st.global.b32 [out], "
            f"r1; {MEET}"
        ),
    ]
    out = np.zeros(2, np.int32)
    run(ptx(*lines), [out], 2, cluster=2)
    assert out.tolist() == [8, 7]


@pytest.mark.parametrize("key", FAMILIES)
def test_each_form_of_a_family(key):
    model = built_in()
    texts = {statement(form, operand): form for form in forms_of(model, model.main.families[key])}
    assert texts
    for text, form in texts.items():
        if key == "bulk_cta_to_cluster":
            check_between_ctas(text)
        elif "mbarrier" in form.opcode:
            check_load(form, text)
        elif key in ("s2g", "reduce", "bulk_to_global"):
            check_store(form, text)
        else:
            array, tensor_map, _ = tensor_of(form, 3)
            assert run(ptx(text, pointers="map other0"), [tensor_map, array]).copied_bytes == 0
