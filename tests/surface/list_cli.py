"""Lists the commands, flags and arguments in the command's own help: list_cli.py PROGRAM"""

import re
import subprocess
import sys

ITEM = r"(?m)^ +((?:-\w, )?--?\S+(?: \[?<\S+)*|[<\[]\S+)(.*)"
DETAIL = r"\[(?:default|env|alias|aliases|possible values): .*?\]"


def describe(program: str, *command: str) -> None:
    text = subprocess.check_output([program, *command, "-h"], text=True)
    name = " ".join(["sluicegate", *command])
    print(f"{name}: usage", re.findall(r"(?m)^Usage: (.*)", text)[0])
    for item, description in re.findall(ITEM, text):
        print(f"{name}:", item, *re.findall(DETAIL, description))
    for section in re.findall(r"(?m)^Commands:\n((?:.+\n)+)", text):
        for child in re.findall(r"(?m)^  (\S+)", section):
            if child == "help":
                print(f"{name} help")
            else:
                describe(program, *command, child)


describe(sys.argv[1])
