"""Random kernels of accesses and synchronisation, with the faults that the reference checker finds in them.

A kernel is one cluster of two CTAs of two warps. Each step is one line, which some threads run. Every wait is
for something on an earlier line, so the order of the lines is one in which the kernel could run.
"""

import random
import re
from collections import defaultdict

import numpy as np
from reference_checker import Checker, are_morally_strong, joined

from nvptx_isel.emulator import Device, KernelFault, run

THREADS = 64
WORDS = 8
BARRIERS = 40
ALL = [(cta, index) for cta in range(2) for index in range(THREADS)]
_ACTORS = 0, 1, 2, 32, 33
"""Few, so that they often meet."""
_CLUSTER_BARRIER = "barrier.cluster.arrive; barrier.cluster.wait;"
_HEAD = f""".version 9.0
.target sm_90a
.address_size 64
.shared .align 16 .b32 tile[{WORDS}]; .shared .align 8 .b64 bars[{BARRIERS}];
.entry k(.param .b64 data_, .param .b64 flags_, .param .b64 given_, .param .b64 out_) {{
.reg .pred p, q; .reg .b32 r, sum, id, peer; .reg .b64 d, data, flags, given, out;
ld.param.b64 data, [data_]; ld.param.b64 flags, [flags_];
ld.param.b64 given, [given_]; ld.param.b64 out, [out_];
mov.u32 id, %tid.x; mov.u32 r, %cluster_ctarank; setp.eq.u32 p, id, 0;
mad.lo.u32 id, r, {THREADS}, id; mov.u32 sum, 0;
xor.b32 r, r, 1; mov.u32 peer, tile; mapa.shared::cluster.u32 peer, peer, r;
"""
_LINES_BEFORE = _HEAD.count("\n") + 1


def _chosen(threads):
    """Sets `p` in just these."""
    tests = (f"setp.eq.or.u32 p, id, {cta * THREADS + index}, p;" for cta, index in threads)
    return f"setp.ne.u32 p, id, id; {' '.join(tests)}"


class Kernel:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.checker = Checker()
        self._lines = []
        self._counts = []
        self._copies = defaultdict(list)
        self._unawaited = []
        self._groups = {}
        self._flags = 0
        self._seen = defaultdict(list)
        self._fenced = defaultdict(list)
        self._last = (0, 0)
        accesses = [self._store, self._load, self._load, self._cp_async, self._bulk_store, self._bulk_load]
        orders = [self._cta_barrier, self._cluster_barrier, self._warp_barrier, self._arrival, self._phase]
        orders += [self._flag, self._flag, self._proxy_fence, self._wait_for_copies, self._wait_for_load]
        for _ in range(self.dice.randint(2, 5)):
            self.dice.choice(accesses)()
            for _ in range(self.dice.randint(0, 4)):
                self.dice.choice(orders)()
        while self._unawaited:
            self._wait_for_load()

    @property
    def _line(self):
        """The number of the next."""
        return _LINES_BEFORE + len(self._lines) + 1

    def _emit(self, threads, text):
        label = f"after{self._line}"
        self._lines.append(f"{_chosen(threads)} @!p bra {label}; {text} {label}:")

    def _thread(self, cta=None):
        """Often the one that was chosen last, so that chains of order form."""
        if self.dice.random() < 0.4 or cta not in (None, self._last[0]):
            self._last = self.dice.choice([0, 0, 0, 1]) if cta is None else cta, self.dice.choice(_ACTORS)
        return self._last

    def _some(self, cta=None):
        first = self._thread(cta)
        return sorted(
            {first, *((first[0], index) for index in self.dice.sample(_ACTORS, self.dice.randrange(3)))}
        )

    def _place(self, cta):
        """The state space, the operand, and the word."""
        index = self.dice.choice([0, 0, 1, 4])
        own = "shared::cta", f"[tile + {4 * index}]", (cta, index)
        peer = "shared::cluster", f"[peer + {4 * index}]", (1 - cta, index)
        return self.dice.choice([own, own, own, peer, ("global", f"[data + {4 * index}]", ("data", index))])

    def _new_barrier(self, count):
        self._counts.append(count)
        return f"[bars + {8 * (len(self._counts) - 1)}]"

    def _waiting(self, barrier, parity=0):
        return (
            f"again{self._line}: mbarrier.try_wait.parity.shared.b64 q, {barrier}, {parity}; "
            f"@!q bra again{self._line};"
        )

    # Accesses.

    def _store(self):
        thread = self._thread()
        space, operand, word = self._place(thread[0])
        self.checker.access(self._line, thread, word, writes=True)
        self._emit([thread], f"st.{space}.b32 {operand}, {self._line};")

    def _load(self):
        threads = self._some()
        space, operand, word = self._place(threads[0][0])
        for thread in threads:
            self.checker.access(self._line, thread, word, writes=False)
        self._emit(threads, f"ld.{space}.b32 r, {operand}; add.u32 sum, sum, r;")

    def _cp_async(self):
        thread = self._thread()
        index = self.dice.choice([0, 1, 4])
        copy = self.checker.start_copy(thread)
        self.checker.access(self._line, copy, (thread[0], index), writes=True)
        self._copies[thread, "cp.async"].append(copy)
        text = f"cp.async.ca.shared.global [tile + {4 * index}], [given + {16 * self._line}], 4;"
        self._emit([thread], f"{text} cp.async.commit_group;")

    def _bulk_copy(self, thread, writes):
        first = self.dice.choice([0, 0, 4])
        copy = self.checker.start_copy(thread)
        for index in range(first, first + 4):
            self.checker.access(self._line, copy, (thread[0], index), writes, is_bulk=True)
        return copy, f"[tile + {4 * first}]"

    def _bulk_store(self):
        thread = self._thread()
        copy, operand = self._bulk_copy(thread, writes=False)
        self._copies[thread, "cp.async.bulk"].append(copy)
        text = f"cp.async.bulk.global.shared::cta.bulk_group [out + {512 + 16 * self._line}], {operand}, 16;"
        self._emit([thread], f"{text} cp.async.bulk.commit_group;")

    def _bulk_load(self):
        thread = self._thread()
        copy, operand = self._bulk_copy(thread, writes=True)
        barrier = self._new_barrier(1)
        self._unawaited.append((thread[0], barrier, copy))
        text = (
            f"cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes {operand}, "
            f"[given + {16 * self._line}], 16,"
        )
        self._emit([thread], f"mbarrier.arrive.expect_tx.shared.b64 _, {barrier}, 16; {text} {barrier};")

    # Order.

    def _wait_for_copies(self):
        if self._copies:
            (thread, kind), copies = self.dice.choice(list(self._copies.items()))
            pending = self.dice.choice([0, 0, 1])
            self.checker.acquire(thread, self.checker.release(copies[: len(copies) - pending]))
            self._emit([thread], f"{kind}.wait_group {pending};")
            if kind == "cp.async.bulk":
                self._tell_the_warps([thread])

    def _wait_for_load(self):
        if self._unawaited:
            cta, barrier, copy = self._unawaited.pop()
            threads = self._some(cta)
            for thread in threads:
                self.checker.acquire(thread, self.checker.release([copy]))
            self._emit(threads, self._waiting(barrier))

    def _proxy_fence(self):
        threads = self._some()
        for thread in threads:
            self.checker.proxy_fence(thread)
        self._emit(threads, "fence.proxy.async;")
        self._tell_the_warps(threads)

    def _tell_the_warps(self, threads):
        """The emulator lets one lane's proxy fence or bulk wait stand for its warp, and may not say so."""
        for cta, warp in sorted({(cta, index // 32) for cta, index in threads}):
            self.checker.barrier([(cta, 32 * warp + lane) for lane in range(32)])
            self._lines.append(f"shr.u32 r, id, 5; setp.eq.u32 p, r, {2 * cta + warp}; @p bar.warp.sync -1;")

    def _cta_barrier(self):
        for cta in range(2):
            self.checker.barrier([thread for thread in ALL if thread[0] == cta])
        self._lines.append("barrier.sync 0;")

    def _cluster_barrier(self):
        self.checker.barrier(ALL)
        self._lines.append(_CLUSTER_BARRIER)

    def _warp_barrier(self):
        some = self._some()
        threads = [thread for thread in some if thread[1] // 32 == some[0][1] // 32]
        self.checker.barrier(threads)
        self._emit(threads, f"bar.warp.sync {sum(1 << index % 32 for _, index in threads)};")

    def _arrival(self):
        arriving = self._some()
        barrier = self._new_barrier(len(arriving))
        self._emit(arriving, f"mbarrier.arrive.shared.b64 _, {barrier};")
        passed = self.checker.release(arriving)
        waiting = self._some(arriving[0][0])
        for thread in waiting:
            self.checker.acquire(thread, passed)
        self._emit(waiting, self._waiting(barrier))

    def _phase(self):
        """A group has one mbarrier, for all the times that it synchronises."""
        threads = self.dice.choice([tuple(self._some()), *self._groups])
        barrier, phase = self._groups.get(threads) or (self._new_barrier(len(threads)), 0)
        self._groups[threads] = barrier, phase + 1
        self.checker.barrier(threads)
        self._emit(threads, f"mbarrier.arrive.shared.b64 _, {barrier}; {self._waiting(barrier, phase % 2)}")

    def _fence(self, thread, scope):
        """It acquires what earlier strong reads have seen, and later strong writes release what it knows."""
        for writer, passed in self._seen[thread]:
            if are_morally_strong(scope, thread, "gpu", writer):
                self.checker.acquire(thread, passed)
        self._fenced[thread].append((scope, self.checker.release([thread])))

    def _flag(self):
        self._flags += 1
        word = "flags", self._flags
        operand = f"[flags + {4 * self._flags}]"
        writer = self._thread()
        reader = self._thread()
        scopes = [self.dice.choice(["cta", "gpu", "gpu"]) for _ in range(2)]
        release, acquire = (self.dice.choice(["own", "own", "fence", "fence", "none"]) for _ in range(2))

        if release == "fence":
            self._fence(writer, scopes[0])
        passed = self.checker.release([writer])
        if release != "own":
            fenced = self._fenced[writer]
            passed = joined(
                *(known for scope, known in fenced if are_morally_strong(scope, writer, "gpu", reader))
            )
        self.checker.access(self._line, writer, word, writes=True, scope=scopes[0])
        fence = f"fence.acq_rel.{scopes[0]};" if release == "fence" else ""
        order = "release" if release == "own" else "relaxed"
        self._emit([writer], f"{fence} st.{order}.{scopes[0]}.global.b32 {operand}, 1;")

        self.checker.access(self._line, reader, word, writes=False, scope=scopes[1])
        if are_morally_strong(scopes[0], writer, scopes[1], reader):
            self._seen[reader].append((writer, passed))
            if acquire == "own":
                self.checker.acquire(reader, passed)
        if acquire == "fence":
            self._fence(reader, scopes[1])
        fence = f"fence.acq_rel.{scopes[1]};" if acquire == "fence" else ""
        order = "acquire" if acquire == "own" else "relaxed"
        load = f"ld.{order}.{scopes[1]}.global.b32 r, {operand}; setp.eq.u32 q, r, 0;"
        self._emit([reader], f"again{self._line}: {load} @q bra again{self._line}; {fence}")

    @property
    def ptx(self):
        clear = " ".join(f"@p st.shared.b32 [tile + {4 * index}], 0;" for index in range(WORDS))
        inits = " ".join(
            f"@p mbarrier.init.shared.b64 [bars + {8 * n}], {count};" for n, count in enumerate(self._counts)
        )
        start = f"{clear} {inits} fence.proxy.async; {_CLUSTER_BARRIER}"
        end = f"cp.async.wait_all; cp.async.bulk.wait_group 0; {_CLUSTER_BARRIER}"
        return _HEAD + "\n".join(
            [start, *self._lines, end, "mad.wide.u32 d, id, 4, out; st.global.b32 [d], sum; }"]
        )


def _reported(diagnostics):
    """With `strict`, a practice is told of too.

    The reference allows one: a copy may overwrite with no proxy fence.
    """
    found = set()
    for one in diagnostics:
        is_about_a_fence = "no proxy fence" in one.message
        if one.severity == "error" or not is_about_a_fence:
            found.add(frozenset([one.line, *map(int, re.findall(r"which line (\d+)", one.message))]))
    return found


def judged_kernel(seed):
    """The faults of a kernel, by the reference and by the emulator."""
    kernel = Kernel(seed)
    args = [
        np.zeros(WORDS, np.int32),
        np.zeros(64, np.int32),
        np.arange(1000, 1400, dtype=np.int32),
        np.zeros(600, np.int32),
    ]
    try:
        diagnostics = run(
            kernel.ptx, args, 2, block=THREADS, cluster=2, strict=True, seed=seed % 3
        ).diagnostics
    except KernelFault as fault:
        diagnostics = fault.diagnostics
    return kernel.checker.faults(), _reported(diagnostics)


def judged_streams(seed):
    """The same, for launches of one access each in three streams, with events and waits of the host."""
    dice = random.Random(seed)
    checker = Checker()
    device = Device()
    streams = [device.stream() for _ in range(3)]
    data = np.zeros(2, np.int32)
    events = []
    reported = set()
    for line in range(6, dice.randint(9, 18)):
        stream = dice.choice(streams)
        checker.acquire(stream, checker.known["host"])
        step = dice.choice(["launch", "launch", "launch", "record", "record", "wait", "wait", "host"])
        if step == "record":
            events.append((stream.record(), checker.release([stream])))
        elif step == "wait" and events:
            event, passed = dice.choice(events)
            stream.wait(event)
            checker.acquire(stream, passed)
        elif step == "host":
            stream.synchronise()
            checker.known["host"] = joined(checker.known["host"], checker.known[stream])
        elif step == "launch":
            word, writes = dice.randrange(2), dice.random() < 0.4
            checker.access(line, stream, word, writes)
            reported |= _launch(device, stream, line, data, word, writes)
    return checker.faults(), reported


def _launch(device, stream, line, data, word, writes):
    head = """.version 9.0
.target sm_90a
.address_size 64
.entry k(.param .b64 data_, .param .b64 out_) {
.reg .b32 r; .reg .b64 data, out; ld.param.b64 data, [data_]; ld.param.b64 out, [out_];"""
    load = f"ld.global.b32 r, [data + {4 * word}]; st.global.b32 [out], r;"
    access = f"st.global.b32 [data + {4 * word}], {line};" if writes else load
    try:
        device.load(head + "\n" * (line - 5) + access + "}").launch(
            [data, np.zeros(1, np.int32)], stream=stream
        )
    except KernelFault as fault:
        return _reported(fault.diagnostics)
    return set()


def check_agreement(expected, reported):
    """After a word's first race a later access may stand for an earlier one, so some pairs go untold."""
    assert reported <= expected
    assert bool(reported) == bool(expected)
