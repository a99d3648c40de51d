"""Instructions that compute one register from others. Their sources are a, b, c and d in C++."""

from tests.emulator.ptx.instruction import UnknownInstruction

ROUNDING = {"rn": None, "rm": 0x400, "rp": 0x800, "rz": 0xC00}  # as fesetround has them on x86
TO_WHOLE = {"rni": "nearbyint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
LOGIC = {"and": "&", "or": "|", "xor": "^"}

# Where the arithmetic of C++ is that of PTX, given `PTX_SEMANTICS`.
ON_ANY_TYPE = {"add": "a + b", "sub": "a - b", "neg": "-a"}
ON_REALS = ON_ANY_TYPE | {
    "mul": "a * b",
    "div": "a / b",
    "fma": "sizeof a == 4 ? __builtin_fmaf(a, b, c) : __builtin_fma(a, b, c)",
    "abs": "__builtin_fabs(a)",
    "copysign": "__builtin_copysign(b, a)",
    "rcp": "1 / a",
    "sqrt": "__builtin_sqrt(a)",
    "rsqrt": "1 / __builtin_sqrt(a)",
    "ex2": "__builtin_exp2(a)",
    "lg2": "__builtin_log2(a)",
    "sin": "__builtin_sin(a)",
    "cos": "__builtin_cos(a)",
    "tanh": "__builtin_tanh(a)",
}
ON_INTEGERS = ON_ANY_TYPE | {
    # A card does not trap where the host would.
    "div": "b == 0 ? -1 : T(-1) < 0 && b == T(-1) ? -a : a / b",
    "rem": "b == 0 ? -1 : T(-1) < 0 && b == T(-1) ? 0 : a % b",
    "abs": "a < 0 ? -a : a",
    "sad": "(a < b ? b - a : a - b) + c",
    "not": "sizeof a == 1 ? !a : ~a",
    "cnot": "!a",
    "shl": "u32(b) < 8 * sizeof a ? a << b : 0",
    "shr": "u32(b) < 8 * sizeof a ? a >> b : -(a < 0)",
    "popc": "__builtin_popcountll(a)",
    "clz": "8 * sizeof a - 1 - highest_bit(a)",
    "brev": "reverse_bits(a)",
    "bfe": "extract_bits(a, b, c)",
    "bfi": "insert_bits(a, b, c, d)",
    "prmt": "permute_bytes(a, b, c)",
    **{name: f"a {sign} b" for name, sign in LOGIC.items()},
}
ORDERED = {"eq": "a == b", "ne": "a < b || a > b", "lt": "a < b", "le": "a <= b"}
ORDERED |= {"gt": "a > b", "ge": "a >= b"}
COMPARISONS = {
    **ORDERED,
    **{f"{name}u": f"{test} || a != a || b != b" for name, test in ORDERED.items()},
    **{"lo": "a < b", "ls": "a <= b", "hi": "a > b", "hs": "a >= b"},
    **{"num": "a == a && b == b", "nan": "a != a || b != b"},
}
CLASSES = {
    "finite": "__builtin_isfinite(a)",
    "infinite": "__builtin_isinf(a)",
    "number": "a == a",
    "notanumber": "a != a",
    "normal": "__builtin_isnormal(a) || a == 0",
    "subnormal": "__builtin_isfinite(a) && !__builtin_isnormal(a) && a != 0",
}


def compute(instruction, expression, result=None):
    """Set the first operand to an expression of the others, which is of the type `result`."""
    source, result = instruction.type, result or instruction.type
    target, *operands = instruction.operands
    flushes = instruction.take("ftz")
    flush_in, flush_out = ("ftz" if flushes and t == "f32" else "" for t in (source, result))
    sources = zip("abcd", operands, strict=False)
    declared = "".join(f"T {name} = {flush_in}(as<T>({operand})); " for name, operand in sources)
    if mode := ROUNDING[instruction.take(*ROUNDING) or "rn"]:
        expression = f"ROUNDED({mode}, {result}, {expression})"
    if result.startswith("f") and instruction.take("sat"):
        expression = f"unit_interval({expression})"
    value = f"{flush_out}({result}({expression}))"
    return f"{{ using T = {source}; {declared}{target} = word({value}); }}"


def with_carry(instruction):
    """add, sub and mad as parts of a longer number: .cc sets the carry, and a final c takes it."""
    takes, sets = instruction.opcode.endswith("c"), instruction.take("cc")
    if instruction.opcode.startswith("mad"):
        shift = instruction.choose({"lo": 0, "hi": instruction.bits})
        total = f"u128(T(u128(a) * b >> {shift})) + c" + " + carry" * takes
    else:
        sign = "+" if instruction.opcode.startswith("add") else "-"
        total = f"u128(a) {sign} b" + f" {sign} carry" * takes
    if instruction.opcode.startswith("mad") and instruction.type.startswith("s"):
        raise UnknownInstruction
    instruction.types = [f"u{instruction.bits}"]
    keep = f"carry = total >> {instruction.bits} & 1;" if sets else ""
    return compute(instruction, f"({{ const u128 total = {total}; {keep} total; }})")


def plain(instruction):
    if "cc" in instruction.modifiers:
        return with_carry(instruction)
    expression = (ON_REALS if instruction.is_real else ON_INTEGERS)[instruction.opcode]
    if instruction.take("approx", "full") and (bits := _good_bits(instruction)):
        expression = f"approximate<{bits}>(T({expression}))"
    return compute(instruction, expression)


def _good_bits(instruction):
    """Return how many bits of an approximation are right, or None if all are."""
    if instruction.type == "f64":
        return 20 if "ftz" in instruction.modifiers else None
    return {"tanh": 11, "sin": 20, "cos": 20}.get(instruction.opcode, 22)


def multiply(instruction):
    """mul and mad. Of integers they keep the low half of the product, the high half, or both."""
    adds = instruction.opcode.startswith("mad")
    if "cc" in instruction.modifiers:
        return with_carry(instruction)
    if instruction.is_real:
        return compute(instruction, ON_REALS["fma" if adds else "mul"])
    if instruction.opcode.endswith("24"):
        instruction.choose({"lo": None})
        product = "extract_bits(a, 0, 24) * extract_bits(b, 0, 24)"
        return compute(instruction, product + " + c" * adds)
    wide = f"{instruction.type[0]}{2 * instruction.bits}"
    product, result = instruction.choose(
        {
            "lo": ("a * b", None),
            "hi": (f"({wide}(a) * b >> {instruction.bits})", None),
            "wide": (f"{wide}(a) * b", wide),
        }
    )
    addend = f" + {instruction.operands[3]}" if adds else ""
    return compute(instruction, product + addend, result)


def extreme(instruction):
    """min and max, which pass over a NaN unless told not to. Zero is above minus zero."""
    first, second = ("a", "b") if instruction.opcode == "min" else ("b", "a")
    if len(instruction.operands) != 3:
        raise UnknownInstruction
    if not instruction.is_real:
        return compute(instruction, f"{first} < {second} ? a : b")
    choice = f"{first} < {second} || (a == b && __builtin_signbit({first})) ? a : b"
    nans = "a != a || b != b ? a + b" if instruction.take("NaN") else "a != a ? b : b != b ? a"
    return compute(instruction, f"{nans} : {choice}")


def compare(instruction):
    """setp and set, which may combine their test with a predicate."""
    test = instruction.choose(COMPARISONS)
    if logic := instruction.take(*LOGIC):
        test = f"bool({test}) {LOGIC[logic]} bool({instruction.operands[3]})"
    if "|" in instruction.operands[0]:  # a second result
        raise UnknownInstruction
    if instruction.opcode == "setp":
        return compute(instruction, test, "pred")
    result = instruction.types[0]
    return compute(instruction, f"({test}) ? {1 if result == 'f32' else -1} : 0", result)


def classify(instruction):
    return compute(instruction, instruction.choose(CLASSES), "pred")


def select(instruction):
    target, chosen, otherwise, condition = instruction.operands
    return f"{target} = {condition} ? u64({chosen}) : u64({otherwise});"


def convert(instruction):
    result, expression = instruction.types[0], "a"
    if whole := instruction.take(*TO_WHOLE):
        expression = f"__builtin_{TO_WHOLE[whole]}(a)"
    if instruction.is_real and not result.startswith("f"):
        instruction.take("sat")  # which such a conversion always is
        expression = f"saturate<{result}>({expression})"
    return compute(instruction, expression, result)


def funnel_shift(instruction):
    count = instruction.choose({"clamp": "(c > 32 ? 32 : c)", "wrap": "(c & 31)"})
    shift = instruction.choose({"l": f"<< {count} >> 32", "r": f">> {count}"})
    return compute(instruction, f"(u64(b) << 32 | a) {shift}")


def find_bit(instruction):
    if instruction.take("shiftamt"):
        shift = "highest_bit(a) < 0 ? -1 : 8 * sizeof a - 1 - highest_bit(a)"
        return compute(instruction, shift, "u32")
    return compute(instruction, "highest_bit(a)", "u32")


def look_up_logic(instruction):
    """lop3, whose last operand is the truth table of a function of three bits."""
    table = int(instruction.operands[4], 0)
    rows = [row for row in range(8) if table >> row & 1]
    terms = [
        " & ".join("~" * (not row & bit) + name for name, bit in (("a", 4), ("b", 2), ("c", 1)))
        for row in rows
    ]
    return compute(instruction, " | ".join(f"({term})" for term in terms) or "0")


TRANSLATIONS = {
    **dict.fromkeys([*ON_REALS, *ON_INTEGERS], plain),
    **dict.fromkeys(["mul", "mad", "mul24", "mad24"], multiply),
    **dict.fromkeys(["min", "max"], extreme),
    **dict.fromkeys(["setp", "set"], compare),
    **dict.fromkeys(["addc", "subc", "madc"], with_carry),
    "testp": classify,
    "selp": select,
    "cvt": convert,
    "shf": funnel_shift,
    "bfind": find_bit,
    "lop3": look_up_logic,
}
