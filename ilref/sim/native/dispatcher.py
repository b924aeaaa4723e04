"""Native code that shares a launch out among threads, so that none of that costs time in Python.

A launch has a seat for each thread, and each seat a part of the work. A thread claims ranges from its own part, and
then from the others. Seat 0 is the caller's, or that of a helper who stands in for it. Helpers come in through a gate,
which the first to run out of work shuts, so nobody waits for a helper that is still waking up.

Sleeping and the clock are CPython's, which work on every system and without the GIL.
"""

from __future__ import annotations

import sys
from enum import IntEnum

from ilref.sim.native.layout import Shared

LINE = 16  # Words that keep two threads apart, as CPUs fetch cache lines in pairs.
CLOCK = "PyTime_MonotonicRaw" if sys.version_info >= (3, 13) else "_PyTime_GetMonotonicClock"
_AFTER_SHARED = (max(Shared) // LINE + 1) * LINE
_FAN_OUT = 4  # How many others each thread wakes.
_TURN = 100_000_000  # Nanoseconds after which the caller goes back to Python.
_OPEN = 1 << 32
_QUIET, _RUNG, _ASLEEP = range(3)


class Seat(IntEnum):
    """Follows the `Shared` table that the seat's thread gives to the kernel."""

    NEXT = _AFTER_SHARED  # The first unit of its part that nobody has claimed.
    BEGIN = NEXT + 1
    END = NEXT + 2
    OWN = NEXT + 3  # The address of its thread's own table.


class Task(IntEnum):
    """The seats follow."""

    KERNEL = 0
    SEATS = 1
    LARGEST_CLAIM = 2
    FIRST_HELPER = 3  # 0 if a helper stands in for the caller, or else 1.
    SPIN = 4  # Nanoseconds for which a helper looks for the next launch before it sleeps.
    CALLERS_SPIN = 5  # The same for the caller, when it waits for the others.


class Crew(IntEnum):
    """The caller's bell follows, and then that of each helper."""

    ACQUIRE = 0
    RELEASE = 1
    CLOCK = 2
    YIELD = 3
    HELPERS_END = 4  # The first seat that has no thread.
    TASK = LINE
    GATE = LINE + 1  # The threads inside, and a bit for whether more may come.
    PHASE = 2 * LINE  # The caller's.


class Bell(IntEnum):
    STATE = 0
    LOCK = 1  # Always taken, but for a moment to wake the sleeper.
    CREW = 2
    SEAT = 3


class Phase(IntEnum):
    DONE = 0
    WORKING = 1
    WAITING = 2


TASK_WORDS, SEAT_WORDS, CREW_WORDS, BELL_WORDS = LINE, _AFTER_SHARED + LINE, 3 * LINE, LINE


def _fields(table: str, *kinds: type[IntEnum]) -> str:
    """Names a pointer to each word, such as `%crew.gate`."""
    words = (word for kind in kinds for word in kind)
    return "\n".join(f"%{table}.{word.name.lower()} = getelementptr i64, ptr %{table}, i64 {word}" for word in words)


def _seat(name: str, number: str) -> str:
    return f"""%{name}.at = getelementptr [{SEAT_WORDS} x i64], ptr %task, i64 {number}
  %{name} = getelementptr i64, ptr %{name}.at, i64 {TASK_WORDS}
  {_fields(name, Shared, Seat)}"""


def _bell(number: str) -> str:
    """The caller's is number -1."""
    return f"""%bell.at = getelementptr [{BELL_WORDS} x i64], ptr %crew, i64 {number}
  %bell = getelementptr i64, ptr %bell.at, i64 {CREW_WORDS + BELL_WORDS}
  {_fields("bell", Bell)}"""


def _function(signature: str, body: str) -> str:
    # Unoptimised, it compiles several times as fast, and its time is all in cache misses anyway.
    return f"define {signature} noinline nounwind optnone {{\nentry:\n  {_fields('crew', Crew)}{body}\n}}\n"


def _now() -> str:
    if sys.version_info >= (3, 13):
        reading = "%slot = alloca i64\n  call i32 %read(ptr %slot)\n  %time = load i64, ptr %slot"
    else:
        reading = "%time = call i64 %read()"
    return f"""
  %read = load ptr, ptr %crew.clock
  {reading}
  ret i64 %time"""


_RING = f"""
  {_bell("%number")}
  %was = atomicrmw xchg ptr %bell.state, i64 {_RUNG} seq_cst
  %sleeps = icmp eq i64 %was, {_ASLEEP}
  br i1 %sleeps, label %wake, label %done
wake:
  %release = load ptr, ptr %crew.release
  %lock = load ptr, ptr %bell.lock
  call void %release(ptr %lock)
  br label %done
done:
  ret void"""


# Gives 0 if the microseconds pass first. One who `gives_way` spins only while its core has nothing else to do.
_AWAIT_BELL = f"""
  {_bell("%number")}
  %acquire = load ptr, ptr %crew.acquire
  %lock = load ptr, ptr %bell.lock
  %start = call i64 @now(ptr %crew)
  %until = add i64 %start, %spin
  br label %look
look:
  %state = load atomic i64, ptr %bell.state monotonic, align 8
  %is_rung = icmp eq i64 %state, {_RUNG}
  br i1 %is_rung, label %rung, label %linger
linger:
  br i1 %gives_way, label %give_way, label %check_clock
give_way:
  %yield = load ptr, ptr %crew.yield
  call i32 %yield()
  br label %check_clock
check_clock:
  %time = call i64 @now(ptr %crew)
  %early = icmp slt i64 %time, %until
  br i1 %early, label %look, label %lie_down
lie_down:
  %lying = cmpxchg ptr %bell.state, i64 {_QUIET}, i64 {_ASLEEP} seq_cst seq_cst
  %lies = extractvalue {{i64, i1}} %lying, 1
  br i1 %lies, label %sleep, label %rung
sleep:
  %got = call i32 %acquire(ptr %lock, i64 %microseconds, i32 0)
  %woken = icmp eq i32 %got, 1
  br i1 %woken, label %rung, label %get_up
get_up:
  %rising = cmpxchg ptr %bell.state, i64 {_ASLEEP}, i64 {_QUIET} seq_cst seq_cst
  %rose = extractvalue {{i64, i1}} %rising, 1
  br i1 %rose, label %timed_out, label %rung_meanwhile
timed_out:
  ret i64 0
rung_meanwhile:
  call i32 %acquire(ptr %lock, i64 -1, i32 0)
  br label %rung
rung:
  atomicrmw xchg ptr %bell.state, i64 {_QUIET} seq_cst
  ret i64 1"""


_RING_CHILDREN = f"""
  {_fields("task", Task)}
  %seats = load i64, ptr %task.seats
  %helpers = load i64, ptr %crew.helpers_end
  %before = mul i64 %number, {_FAN_OUT}
  br label %next
next:
  %previous = phi i64 [%before, %entry], [%child, %ring]
  %child = add i64 %previous, 1
  %rung = sub i64 %previous, %before
  %is_child = icmp ult i64 %rung, {_FAN_OUT}
  %is_seat = icmp ult i64 %child, %seats
  %is_helper = icmp ult i64 %child, %helpers
  %exists = and i1 %is_seat, %is_helper
  %wanted = and i1 %is_child, %exists
  br i1 %wanted, label %ring, label %done
ring:
  call void @ring(ptr %crew, i64 %child)
  br label %next
done:
  ret void"""

# Gives 0 at the deadline, unless that is 0. A claim is a quarter of what a part has left, so that all end together.
_WORK = f"""
  {_fields("task", Task)}
  {_seat("seat", "%number")}
  %kernel = load ptr, ptr %task.kernel
  %seats = load i64, ptr %task.seats
  %largest = load i64, ptr %task.largest_claim
  %own = load ptr, ptr %seat.own
  br label %choose
choose:
  %tried = phi i64 [0, %entry], [%now_tried, %exhausted]
  %unwrapped = add i64 %number, %tried
  %chosen = urem i64 %unwrapped, %seats
  {_seat("part", "%chosen")}
  %end = load i64, ptr %part.end
  br label %look
look:
  %stop = load atomic i64, ptr %seat.stop monotonic, align 8
  %stopped = icmp ne i64 %stop, 0
  br i1 %stopped, label %halt, label %measure
measure:
  %next = load atomic i64, ptr %part.next monotonic, align 8
  %has_more = icmp slt i64 %next, %end
  br i1 %has_more, label %claim, label %exhausted
claim:
  %left = sub i64 %end, %next
  %rounded = add i64 %left, 3
  %quarter = lshr i64 %rounded, 2
  %is_small = icmp ult i64 %quarter, %largest
  %size = select i1 %is_small, i64 %quarter, i64 %largest
  %first = atomicrmw add ptr %part.next, i64 %size monotonic
  %won = icmp slt i64 %first, %end
  br i1 %won, label %call, label %exhausted
call:
  %wanted = add i64 %first, %size
  %fits = icmp slt i64 %wanted, %end
  %last = select i1 %fits, i64 %wanted, i64 %end
  store i64 %first, ptr %seat.next_unit
  store i64 %last, ptr %seat.units
  call void %kernel(ptr %seat, ptr %own)
  %is_free = icmp eq i64 %deadline, 0
  br i1 %is_free, label %look, label %check_clock
check_clock:
  %time = call i64 @now(ptr %crew)
  %early = icmp slt i64 %time, %deadline
  br i1 %early, label %look, label %late
late:
  ret i64 0
exhausted:
  %now_tried = add i64 %tried, 1
  %has_others = icmp ult i64 %now_tried, %seats
  br i1 %has_others, label %choose, label %done
halt:
  %halted = phi i64 [0, %look], [%now_halted, %halt]
  {_seat("other", "%halted")}
  store atomic i64 1, ptr %other.stop monotonic, align 8
  %now_halted = add i64 %halted, 1
  %some_run = icmp ult i64 %now_halted, %seats
  br i1 %some_run, label %halt, label %done
done:
  atomicrmw and ptr %crew.gate, i64 {_OPEN - 1} seq_cst
  ret i64 1"""

_LEAVE = """
  %inside = atomicrmw sub ptr %crew.gate, i64 1 seq_cst
  %is_last = icmp eq i64 %inside, 1
  br i1 %is_last, label %tell, label %done
tell:
  call void @ring(ptr %crew, i64 -1)
  br label %done
done:
  ret void"""

# A helper that was rung for an earlier launch may come in to one that has no seat for it.
_HELP = f"""
  br label %wait
wait:
  %spin = phi i64 [0, %entry], [%spin, %knock], [%its_spin, %leave]
  call i64 @await_bell(ptr %crew, i64 %number, i64 %spin, i1 true, i64 -1)
  br label %knock
knock:
  %gate = load atomic i64, ptr %crew.gate seq_cst, align 8
  %is_open = icmp uge i64 %gate, {_OPEN}
  br i1 %is_open, label %enter, label %wait
enter:
  %with_one_more = add i64 %gate, 1
  %entering = cmpxchg ptr %crew.gate, i64 %gate, i64 %with_one_more seq_cst seq_cst
  %entered = extractvalue {{i64, i1}} %entering, 1
  br i1 %entered, label %inside, label %knock
inside:
  %task = load ptr, ptr %crew.task
  {_fields("task", Task)}
  %its_spin = load i64, ptr %task.spin
  %first = load i64, ptr %task.first_helper
  %seats = load i64, ptr %task.seats
  %not_before = icmp uge i64 %number, %first
  %not_after = icmp ult i64 %number, %seats
  %has_seat = and i1 %not_before, %not_after
  br i1 %has_seat, label %work, label %leave
work:
  call void @ring_children(ptr %crew, ptr %task, i64 %number)
  call i64 @work(ptr %crew, ptr %task, i64 %number, i64 0)
  br label %leave
leave:
  call void @leave(ptr %crew)
  br label %wait"""

_SERVE = f"""define void @serve(ptr %bell) noinline nounwind optnone {{
  {_fields("bell", Bell)}
  %crew = load ptr, ptr %bell.crew
  %number = load i64, ptr %bell.seat
  call void @help(ptr %crew, i64 %number)
  ret void
}}
"""

# The caller's one call. It starts the task if the crew has none, and comes back when that is done or its turn is over.
_RUN = f"""
  {_fields("task", Task)}
  %seats = load i64, ptr %task.seats
  %works = load i64, ptr %task.first_helper
  %hands_over = icmp eq i64 %works, 0
  %phase = load i64, ptr %crew.phase
  %is_new = icmp eq i64 %phase, {Phase.DONE}
  br i1 %is_new, label %reset, label %resume
resume:
  %is_working = icmp eq i64 %phase, {Phase.WORKING}
  br i1 %is_working, label %work, label %wait
reset:
  %number = phi i64 [0, %entry], [%following, %reset]
  {_seat("seat", "%number")}
  %begin = load i64, ptr %seat.begin
  store i64 %begin, ptr %seat.next
  %following = add i64 %number, 1
  %has_more = icmp ult i64 %following, %seats
  br i1 %has_more, label %reset, label %open
open:
  store ptr %task, ptr %crew.task
  %gate = add i64 %works, {_OPEN}
  store atomic i64 %gate, ptr %crew.gate seq_cst, align 8
  br i1 %hands_over, label %hand_over, label %take_seat
hand_over:
  call void @ring(ptr %crew, i64 0)
  br label %wait
take_seat:
  call void @ring_children(ptr %crew, ptr %task, i64 0)
  br label %work
work:
  store i64 {Phase.WORKING}, ptr %crew.phase
  %time = call i64 @now(ptr %crew)
  %deadline = add i64 %time, {_TURN}
  %finished = call i64 @work(ptr %crew, ptr %task, i64 0, i64 %deadline)
  %is_late = icmp eq i64 %finished, 0
  br i1 %is_late, label %back, label %leave
leave:
  call void @leave(ptr %crew)
  br label %wait
wait:
  store i64 {Phase.WAITING}, ptr %crew.phase
  %spin = load i64, ptr %task.callers_spin
  %rung = call i64 @await_bell(ptr %crew, i64 -1, i64 %spin, i1 %hands_over, i64 {_TURN // 1000})
  %timed_out = icmp eq i64 %rung, 0
  br i1 %timed_out, label %back, label %done
done:
  store i64 {Phase.DONE}, ptr %crew.phase
  br label %back
back:
  ret void"""


def text() -> str:
    """LLVM IR with `run(crew, task)` for the caller, and `serve(bell)` as the life of a helper."""
    bodies = {
        "internal i64 @now(ptr %crew)": _now(),
        "internal void @ring(ptr %crew, i64 %number)": _RING,
        "internal i64 @await_bell(ptr %crew, i64 %number, i64 %spin, i1 %gives_way, i64 %microseconds)": _AWAIT_BELL,
        "internal void @ring_children(ptr %crew, ptr %task, i64 %number)": _RING_CHILDREN,
        "internal i64 @work(ptr %crew, ptr %task, i64 %number, i64 %deadline)": _WORK,
        "internal void @leave(ptr %crew)": _LEAVE,
        "internal void @help(ptr %crew, i64 %number)": _HELP,
        "void @run(ptr %crew, ptr %task)": _RUN,
    }
    return "".join(_function(signature, body) for signature, body in bodies.items()) + _SERVE
