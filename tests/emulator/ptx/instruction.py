"""One instruction, taken apart, with its operands as C++ expressions."""

import re
from dataclasses import dataclass

TYPE = re.compile(r"[usb](8|16|32|64)|f32|f64|pred")
OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s]+")
FLOAT_BITS = re.compile(r"0[fF]([0-9A-Fa-f]{8})|0[dD]([0-9A-Fa-f]{16})")
IN_THE_GRID = re.compile(r"%(n?tid|n?ctaid)\.([xyz])")
SPECIAL = {
    "%laneid": "u64(at.laneid)",
    "%warpid": "u64(at.warpid)",
    "%lanemask_eq": "(1ull << at.laneid)",
    "%lanemask_lt": "low_bits(at.laneid)",
    "%lanemask_le": "low_bits(at.laneid + 1)",
    "%lanemask_ge": "~low_bits(at.laneid)",
    "%lanemask_gt": "~low_bits(at.laneid + 1)",
    "WARP_SZ": "WARP",
    "_": "discarded",
}


class UnknownInstruction(Exception):
    pass


@dataclass
class Instruction:
    """`add.rn.f32 d, a, b` has the opcode add, the modifier rn, the type f32 and three operands.

    A vector or a list among the operands is a Python list. Whoever translates the instruction
    takes each modifier that it honours, so that one which is left over is known to be unknown.
    """

    opcode: str
    modifiers: list[str]
    types: list[str]
    operands: list
    line: int

    @classmethod
    def parse(cls, text, line):
        name, _, rest = text.partition(" ")
        opcode, *suffixes = name.split(".")
        types = [suffix for suffix in suffixes if TYPE.fullmatch(suffix)]
        modifiers = [suffix for suffix in suffixes if suffix not in types]
        return cls(opcode, modifiers, types, list(map(_operand, OPERAND.findall(rest))), line)

    @property
    def type(self):
        """The type of the sources."""
        return self.types[-1]

    @property
    def bits(self):
        return bits_of(self.type)

    @property
    def is_real(self):
        return self.type.startswith("f")

    def take(self, *choices):
        """Remove these modifiers, and return the first that was there, or None."""
        found = [modifier for modifier in self.modifiers if modifier in choices]
        self.modifiers = [modifier for modifier in self.modifiers if modifier not in choices]
        return found[0] if found else None

    def choose(self, meanings):
        """Take the modifier that must be one of these, and return its meaning."""
        if (modifier := self.take(*meanings)) is None:
            raise UnknownInstruction
        return meanings[modifier]


def bits_of(type_name):
    return 1 if type_name == "pred" else int(type_name[1:])


def identifier(name):
    return name.replace("%", "r_").replace("$", "S_")


def _operand(text):
    if text[0] in "{(":
        return [expression(part.strip()) for part in text[1:-1].split(",") if part.strip()]
    return expression(text)


def expression(text):
    """Return a register, a number or an address in brackets as a 64-bit word."""
    if number := FLOAT_BITS.fullmatch(text):
        return f"0x{number[1] or number[2]}ull"
    if place := IN_THE_GRID.fullmatch(text):
        return f"u64(at.{place[1]}[{'xyz'.index(place[2])}])"
    if text.startswith("!"):
        return "!" + expression(text[1:])
    return SPECIAL.get(text) or identifier(text.strip("[]")).replace("+-", "-")
