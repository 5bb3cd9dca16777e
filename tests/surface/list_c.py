"""Lists the C ABI as the compiler and the linker see it: list_c.py HEADER LIBRARY"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory


def output(*command: str | Path, source: str = "") -> str:
    return subprocess.check_output(command, input=source, text=True)


def declarations(header: Path) -> Iterator[str]:
    """Each of the header's own, on one line."""
    source = re.sub(r"(?m)^#include.*", "", header.read_text())
    text = " ".join(output("cc", "-E", "-P", "-", source=source).split())
    for declaration in re.findall(r"(?:[^;{]|\{.*?\})+", text):
        yield declaration.strip()


def printers(declaration: str) -> Iterator[str]:
    """C statements that print the declaration's lines."""
    if struct := re.fullmatch(r"typedef struct (\w+) \{ (.*); \} \1", declaration):
        name, fields = struct.groups()
        yield f'printf("struct {name}: size %zu\\n", sizeof({name}));'
        for field in fields.split("; "):
            offset = f"offsetof({name}, {re.findall(r'[a-z_][a-z_0-9]*', field)[-1]})"
            yield f'printf("struct {name}: offset %3zu: {field}\\n", {offset});'
    elif function := re.match(r"(?!typedef)(.*?) ?(\w+\(.*)", declaration):
        yield f'puts("function {function[2]} -> {function[1]}");'
    else:
        yield f'puts("{declaration}");'


def main(header: Path, library: Path) -> None:
    for line in output("nm", "--dynamic", "--defined-only", library).splitlines():
        print("symbol", line.split()[-1])
    for line in output("cc", "-E", "-dM", header).splitlines():
        if re.match(r"#define SLUICEGATE_\w+ \S", line):
            print(line)

    body = "\n".join(line for each in declarations(header) for line in printers(each))
    source = f"#include <stdio.h>\nint main(void) {{\n{body}\n}}\n"
    with TemporaryDirectory() as folder:
        program = Path(folder, "list")
        output("cc", "-include", header, "-x", "c", "-", "-o", program, source=source)
        print(output(program), end="")


main(*map(Path, sys.argv[1:]))
