"""The race checker: happens-before, with a vector clock for each thread.

The model is chapter 8 of the PTX ISA. Two accesses race if they overlap, one writes, they are not morally
strong to each other, and neither happens before the other. Order comes from synchronisation and never from
the schedule, so one run finds a race whichever access came first.

An *agent* is what makes accesses: a thread, or one kind of a thread's asynchronous work, or the copies that
complete on one mbarrier. Time is one counter, which ticks at every instruction that the checker hears of. A
clock says, for each agent, up to what time its accesses are known to have happened.

| File | Job |
| --- | --- |
| `accesses.py` | What an access is |
| `clocks.py` | Vector clocks, as immutable trees that share their parts |
| `state.py`, `collection.py` | What the checker keeps, and how its garbage is freed |
| `threads.py` | Release, acquire, fences and waits for asynchronous work |
| `barriers.py`, `flags.py` | Order through barriers and their phases; order through atomics |
| `accessors.py` | Who is making an access |
| `pages.py`, `histories.py` | For each word, the accesses that a later one may race with |
| `ranges.py`, `words.py` | The check of an access, and of each of its words |
| `copied_chunks.py` | One entry for all the lanes of a `cp.async` |
| `conflicts.py`, `spare_loads.py` | The verdict on two accesses |
| `lifetimes.py` | The start and the end of launches and CTAs |
| `host_accesses.py` | The copies that the host makes |
| `practices.py`, `wording.py`, `findings.py` | The levels and the words of reports |

Nothing is forgotten. As in FastTrack (Flanagan and Freund, 2009), an access leaves a word's history only when
a later one is ordered after it and stands for it: what races with the first then races with the second. The
tests compare this checker with `tests/emulator/reference_checker.py`, which keeps everything.

Where it departs from the ISA:

- Asynchronous work is done when it is issued. A thread is ordered after it only by a completion that the
  thread waits for, and the work of one agent completes in order.
- `fence.sc` orders no more than `fence.acq_rel`, since which of two comes first is the schedule's choice.
- The rows of `practices.py` lower the level of what working libraries do. Where one lane's proxy fence or
  wait for a bulk group stands for its warp, even `strict` may not tell.

What it can miss: paths that this run's inputs and schedule do not take, and a race that the order in which
threads won a lock or an atomic happens to hide.
"""
