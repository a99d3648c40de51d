"""Instructions that branch and call, and those at which threads meet."""

from tests.emulator.ptx.instruction import UnknownInstruction
from tests.emulator.ptx.movement import UPDATES

BLOCK_SIZE = "at.ntid[0] * at.ntid[1] * at.ntid[2]"
BLOCK_VOTES = {"popc": "votes", "or": "votes > 0", "and": f"votes == {BLOCK_SIZE}"}
WARP_VOTES = {"ballot": "ayes", "any": "ayes != 0", "all": "noes == 0", "uni": "!ayes || !noes"}
SHUFFLES = {kind: kind.upper() for kind in ("up", "down", "bfly", "idx")}


def branch(instruction):
    instruction.take("uni")
    return f"goto {instruction.operands[0]};"


def call(instruction):
    """A function takes the addresses of its results and of its arguments."""
    instruction.take("uni")
    (callee,) = (operand for operand in instruction.operands if isinstance(operand, str))
    if callee == "__assertfail":
        return f'fault("an assertion failed", {instruction.line});'
    lists = (operand for operand in instruction.operands if isinstance(operand, list))
    return f"{callee}({', '.join(['at', *(name for names in lists for name in names)])});"


def leave(instruction):
    instruction.take("uni")
    return "return;"


def trap(instruction):
    return f'fault("trap", {instruction.line});'


def barrier(instruction):
    """Barriers of a warp, and barrier 0 of the whole block, which is that of __syncthreads."""
    operands, line = instruction.operands, instruction.line
    instruction.take("sync", "aligned", "cta")
    if instruction.take("warp"):
        return f"sync_warp({operands[0]}, {line});"
    if operands == ["0"]:
        return f"barrier(false, {line});"
    if not instruction.take("red") or operands[1:-1] != ["0"]:
        raise UnknownInstruction
    outcome = f"{operands[0]} = {instruction.choose(BLOCK_VOTES)};"
    return f"{{ const u32 votes = barrier({operands[2]}, {line}); {outcome} }}"


def _with_warp(instruction, value, code):
    """Run `code` once `values` holds what each lane of `mask`, the last operand, has given."""
    instruction.take("sync")
    mask = f"const u32 mask = {instruction.operands[-1]};"
    return f"{{ {mask} const u64 *values = exchange(mask, {value}, {instruction.line}); {code} }}"


def shuffle(instruction):
    targets, value, offset, bounds, _ = instruction.operands
    target, _, in_range = targets.partition("|")
    kind = instruction.choose(SHUFFLES)
    code = (
        f"const int lane = source_lane({kind}, at.laneid, {offset}, {bounds}); "
        f"{target} = values[lane < 0 ? at.laneid : lane]; {in_range or 'discarded'} = lane >= 0;"
    )
    return _with_warp(instruction, value, code)


def vote(instruction):
    target, predicate, _ = instruction.operands
    count = "const u32 ayes = lanes_with(values, mask, 1), noes = lanes_with(values, mask, 0);"
    code = f"{count} {target} = {instruction.choose(WARP_VOTES)};"
    return _with_warp(instruction, f"bool({predicate})", code)


def match(instruction):
    instruction.choose({"any": None})
    target, value, _ = instruction.operands
    code = f"{target} = lanes_with(values, mask, values[at.laneid]);"
    return _with_warp(instruction, f"{instruction.type}({value})", code)


def reduce_warp(instruction):
    target, value, _ = instruction.operands
    code = (
        f"using T = {instruction.type}; T a = as<T>({value}); "
        "for (int lane = 0; lane < WARP; lane++) if (lane != at.laneid && mask >> lane & 1) "
        f"{{ const T b = as<T>(values[lane]); a = {instruction.choose(UPDATES)}; }} "
        f"{target} = word(a);"
    )
    return _with_warp(instruction, value, code)


def active_mask(instruction):
    """Lanes run one at a time, as a card is free to run them."""
    return f"{instruction.operands[0]} = 1u << at.laneid;"


MEETINGS = {
    **dict.fromkeys(["bar", "barrier"], barrier),
    "shfl": shuffle,
    "vote": vote,
    "match": match,
    "redux": reduce_warp,
}
TRANSLATIONS = {
    **MEETINGS,
    **dict.fromkeys(["ret", "exit"], leave),
    "bra": branch,
    "call": call,
    "trap": trap,
    "activemask": active_mask,
}
