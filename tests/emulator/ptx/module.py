"""A whole module of PTX: its functions, its variables and their statements."""

import re
from dataclasses import dataclass, field

from tests.emulator.ptx import arithmetic, control, movement
from tests.emulator.ptx.instruction import Instruction, UnknownInstruction, expression, identifier

TRANSLATIONS = arithmetic.TRANSLATIONS | movement.TRANSLATIONS | control.TRANSLATIONS

IGNORED = re.compile(
    r"//.*|^[ \t]*\.(version|target|address_size|file|loc|pragma|maxntid|minnctapersm|maxnreg)\b.*",
    re.MULTILINE,
)
STATEMENT = re.compile(
    r"(?P<function>(?:\.\w+\s+)*\.(?:entry|func)\b[^{;]*)"
    r"|(?P<label>[$\w]+):(?!:)"
    r"|(?P<punctuation>[{};])"
    r"|(?P<text>[^\s{};][^;]*);"
)
FUNCTION_NAME = re.compile(r"\.(?:entry|func)\s*(?:\([^)]*\))?\s*([\w$]+)")
PARAMETER = re.compile(r"\.param[^,)]*?([\w$]+)(?:\[\d+\])?\s*[,)]")
REGISTERS = re.compile(r"([%\w$]+)(?:<(\d+)>)?")
VARIABLE = re.compile(
    r"(?:\.\w+ )*?\.(?P<space>shared|local|param|global|const) .*?\.[usbf](?P<bits>\d+) "
    r"(?P<name>[\w$]+)(?:\[(?P<length>\d*)\])?(?: = (?P<values>.*))?"
)
GUARDED = re.compile(r"(?:@(\S+) )?(.*)")


@dataclass
class Translation:
    """In C++ a kernel `k` is `kernel_k`. `declare_variables` makes the module's own ones legal."""

    statements: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    shared_sizes: list[int] = field(default_factory=list)  # in bytes, of each static array
    cooperates: bool = False  # whether threads ever wait for each other
    barrier_lines: list[int] = field(default_factory=list)

    @property
    def source(self):
        declared = "".join(f"declare_variable({name}, sizeof {name}); " for name in self.variables)
        return "\n".join(
            [
                '#include "kernel.h"',
                "static u64 discarded, carry;",  # no thread waits while it holds a carry
                *self.statements,
                f'extern "C" void declare_variables() {{ {declared}}}',
            ]
        )


def translate(ptx):
    ptx, module = IGNORED.sub("", ptx), Translation()
    line, position, opening = 1, 0, ""
    for statement in STATEMENT.finditer(ptx):
        line += ptx.count("\n", position, statement.start())
        position = statement.start()
        if statement["function"]:
            code, opening = _function(statement["function"])
        elif statement["label"]:
            code = f"{identifier(statement['label'])}:;"
        elif statement["punctuation"]:
            code, opening = statement[0] + opening * (statement[0] == "{"), ""
        else:
            code = _statement(module, " ".join(statement["text"].split()), line, ptx)
        module.statements.append(code)
    return module


def _function(heading):
    """Return the heading in C++, and what its body starts with. A parameter is an address."""
    name = identifier(FUNCTION_NAME.search(heading)[1])
    parameters = list(map(identifier, PARAMETER.findall(heading)))
    if ".entry" in heading:
        opening = "".join(
            f"const u64 {p} = u64(arguments[{k}]); " for k, p in enumerate(parameters)
        )
        return f'extern "C" void kernel_{name}(const Place &at, void **arguments)', opening
    return f"static void {name}(const Place &at{''.join(f', u64 {p}' for p in parameters)})", ""


def _statement(module, text, line, ptx):
    if text.startswith(".reg"):
        return _registers(text)
    if variable := VARIABLE.fullmatch(text):
        # CuPy's headers leave dozens of constants that nothing uses.
        return _variable(module, variable) if ptx.count(variable["name"]) > 1 else ""
    guard, unguarded = GUARDED.fullmatch(text).groups()
    code = _instruction(module, unguarded, line)
    return f"if ({expression(guard)}) {code}" if guard else code


def _registers(text):
    """`%r<3>` stands for %r0, %r1 and %r2."""
    names = []
    for name, count in REGISTERS.findall(re.sub(r"^\.reg\s*\.\w+", "", text)):
        names += [f"{name}{k}" for k in range(int(count))] if count else [name]
    return f"u64 {', '.join(map(identifier, names))};"


def _variable(module, variable):
    """Declare a variable's storage, and its name as its address."""
    name, length = identifier(variable["name"]), int(variable["length"] or 1)
    if variable["space"] == "shared" and variable["length"] == "":
        return f"const u64 {name} = shared_start;"
    if variable["space"] == "shared":
        module.shared_sizes.append(length * int(variable["bits"]) // 8)
        return f"const u64 {name} = shared_start + {len(module.shared_sizes)} * SHARED_SLOT_BYTES;"
    kind = f"b{variable['bits']}"
    storage = f"{kind} {name}_storage alignas(16) [{length}]"
    if variable["space"] in ("global", "const"):
        values = re.findall(r"[-\w]+", variable["values"] or "")
        initial = ", ".join(f"{kind}({expression(value)})" for value in values)
        storage = f"static {storage} = {{{initial}}}"
        module.variables.append(f"{name}_storage")
    return f"{storage}; const u64 {name} = u64({name}_storage);"


def _instruction(module, text, line):
    instruction = Instruction.parse(text, line)
    try:
        code = TRANSLATIONS[instruction.opcode](instruction)
        if instruction.modifiers:
            raise UnknownInstruction
    except (LookupError, UnknownInstruction):
        raise UnknownInstruction(
            f"the emulator does not know `{text}`, at line {line}. Add it in tests/emulator/ptx."
        ) from None
    module.cooperates |= instruction.opcode in control.MEETINGS
    if "barrier(" in code:
        module.barrier_lines.append(line)
    return code
