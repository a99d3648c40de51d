"""Instructions that move values. All state spaces lie in the host's one space of addresses."""

UNCHECKED_SPACES = "param", "local", "const"  # a thread's own, or never written
SPACES = "global", "shared", "shared::cta", *UNCHECKED_SPACES
# Threads run one at a time and there are no caches, so these change nothing.
HINTS = "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "volatile", "weak"
ORDERINGS = "relaxed", "acquire", "release", "acq_rel", "sc", "cta", "gpu", "gl", "sys"
UPDATES = {  # of the old value a by b
    "add": "a + b",
    "and": "a & b",
    "or": "a | b",
    "xor": "a ^ b",
    "min": "a < b ? a : b",
    "max": "a > b ? a : b",
    "inc": "a >= b ? 0 : a + 1",
    "dec": "a == 0 || a > b ? b : a - 1",
    "exch": "b",
    "cas": "a == b ? c : a",
}


def _pointer(instruction, address, count, access):
    """Declare `p`, which points at `count` values, and check the access."""
    space, kind = instruction.take(*SPACES), instruction.type
    instruction.take(*HINTS, *ORDERINGS, "v2", "v4")
    width = "u32" if space and space.startswith("shared") else "u64"
    code = f"{kind} *p = ({kind} *)u64({width}({address})); "
    if space in UNCHECKED_SPACES:
        return code
    return code + f"touch(u64(p), sizeof *p, {count}, {access}, {instruction.line}); "


def _as_list(operand):
    return operand if isinstance(operand, list) else [operand]


def load(instruction):
    targets, address = _as_list(instruction.operands[0]), instruction.operands[1]
    loads = "".join(f"{target} = word(p[{k}]); " for k, target in enumerate(targets))
    return f"{{ {_pointer(instruction, address, len(targets), 'READ')}{loads}}}"


def store(instruction):
    address, values = instruction.operands[0], _as_list(instruction.operands[1])
    stores = "".join(f"p[{k}] = as<{instruction.type}>({v}); " for k, v in enumerate(values))
    return f"{{ {_pointer(instruction, address, len(values), 'WRITE')}{stores}}}"


def atomic(instruction):
    """atom, and red, which does not return the old value."""
    returns = instruction.opcode == "atom"
    target, address, *operands = ["discarded"] * (not returns) + instruction.operands
    sources = "".join(f", {n} = as<T>({v})" for n, v in zip("bc", operands, strict=False))
    update = f"T a = *p{sources}; *p = {instruction.choose(UPDATES)}; {target} = word(a);"
    pointer = _pointer(instruction, address, 1, "ATOMIC")
    return f"{{ using T = {instruction.type}; {pointer}{update} }}"


def move(instruction):
    """mov, which also packs a vector into a register and unpacks one."""
    target, source = instruction.operands
    if isinstance(target, list):
        bits = instruction.bits // len(target)
        parts = "".join(f"{t} = b{bits}(whole >> {k * bits}); " for k, t in enumerate(target))
        return f"{{ const u64 whole = {source}; {parts}}}"
    if isinstance(source, list):
        bits = instruction.bits // len(source)
        source = " | ".join(f"u64(b{bits}({s})) << {k * bits}" for k, s in enumerate(source))
    return f"{target} = {'bool' if instruction.type == 'pred' else ''}({source});"


def convert_address(instruction):
    instruction.take("to", *SPACES)
    return move(instruction)


def no_effect(instruction):
    instruction.take(*ORDERINGS, *SPACES, "L1", "L2")
    return ";"


TRANSLATIONS = {
    **dict.fromkeys(["ld", "ldu"], load),
    **dict.fromkeys(["atom", "red"], atomic),
    **dict.fromkeys(["membar", "fence", "prefetch"], no_effect),
    "st": store,
    "mov": move,
    "cvta": convert_address,
}
